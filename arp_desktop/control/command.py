"""An owner's action as data, so that the tray and the CLI share one handler for it."""

from typing import Any, Generic, TypeVar, get_args

import msgspec

R = TypeVar("R")


class Command(msgspec.Struct, Generic[R], frozen=True):
    """`R` is its result. A field named `agent` or `peer` takes a name or a DID; an empty `agent` means
    the only one. Paths are absolute, since the host has a working folder of its own.
    """


def result_type(command: Command[Any]) -> Any:
    return get_args(vars(type(command))["__orig_bases__"][0])[0]


class Confirmation(msgspec.Struct, frozen=True):
    """What the owner is asked before a command that widens access or erases something."""

    question: str
    details: tuple[str, ...] = ()
    # The label of the button that lets it happen.
    verb: str = "Allow"
    # A command of the same type, which runs in place of the one that was sent. That one's names and links
    # could come to mean something else while the owner reads.
    settled: Command[Any] | None = None
