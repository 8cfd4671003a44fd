"""Asking what a command would open or erase, before running it."""

from typing import Any, Self, TypeVar

import msgspec

from arp_desktop.control.command import Command

C = TypeVar("C", bound=Command[Any])


class Question(msgspec.Struct, frozen=True):
    """A `Confirmation` in a form that can be sent to another process."""

    question: str
    details: tuple[str, ...]
    verb: str
    # The fields of `Confirmation.settled`.
    settled: dict[str, Any]

    def agreed_to(self, command: C) -> C:
        """Returns the command to run after a yes: the one asked about, narrowed to what was shown."""
        settled: C = msgspec.convert(self.settled, type(command))
        return settled


class GetQuestion(Command[Question | None], frozen=True):
    """What to ask the owner before a command, or None if it needs no asking. It changes nothing."""

    name: str
    fields: dict[str, Any]

    @classmethod
    def about(cls, command: Command[Any]) -> Self:
        return cls(type(command).__name__, msgspec.to_builtins(command))
