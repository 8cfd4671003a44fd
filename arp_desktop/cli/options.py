"""The options that several commands share."""

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from arp_desktop.cli.session import Session
from arp_desktop.config.agent_folder import find_handoff
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import is_agent_did
from arp_desktop.system.files import read_text

LARGEST_NUMBER = 2**31
_MOST_PIPED_BYTES = 2 * 2**20
# As long as the gateway keeps a message for an agent that is offline.
_LONGEST_WAIT_S = 7 * 86400

# Returns the exit code; None is 0.
Action = Callable[[Namespace, Session], int | None]


def runs(parser: ArgumentParser, action: Action, *examples: str) -> None:
    parser.set_defaults(action_=action)
    parser.allow_abbrev = False
    parser.formatter_class = RawDescriptionHelpFormatter
    if examples:
        parser.epilog = "\n  ".join(["examples:", *examples])


def subcommands(parser: ArgumentParser) -> Callable[..., ArgumentParser]:
    """Returns `add(name, action, help, *aliases)`. Without a subcommand, the parser's own action runs."""
    group = parser.add_subparsers(metavar="COMMAND", title="commands")

    def add(name: str, action: Action, summary: str, *aliases: str) -> ArgumentParser:
        child = group.add_parser(name, help=summary, description=summary, aliases=aliases)
        runs(child, action)
        return child

    return add


# --json and --as get their defaults in main: a subcommand's would overwrite what was typed before it.
def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")


def add_yes(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")


def add_timeout(parser: ArgumentParser) -> None:
    parser.add_argument("--timeout", type=_seconds, default=30, metavar="SEC", help="default: 30")


def _seconds(typed: str) -> float:
    with suppress(ValueError):
        if 0 <= float(typed) <= _LONGEST_WAIT_S:
            return float(typed)
    raise ArgumentTypeError(f"give a number of seconds from 0 to {_LONGEST_WAIT_S}")


def add_as(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--as",
        dest="agent",
        metavar="AGENT",
        default=SUPPRESS,
        help="your agent's name or DID (default: this folder's agent, else your only one)",
    )


def add_as_and_json(*parsers: ArgumentParser) -> None:
    for parser in parsers:
        add_as(parser)
        add_json(parser)


def chosen_agent(arguments: Namespace) -> str:
    """Returns the agent that was meant: --as, else the current folder's, else "" for the only one."""
    if arguments.agent is not None:
        if not arguments.agent.strip():
            raise Problem("--as is empty.", "Give your agent's name.", code="usage")
        return str(arguments.agent)
    try:
        return _agent_in(find_handoff(Path.cwd()))
    except FileNotFoundError:  # The current folder was deleted.
        return ""
    except Problem as problem:
        if problem.code == "no_handoff":
            return ""
        raise Problem(problem.cause, f"{problem.remedy} Or name your agent with --as.") from None


def absolute(typed: str) -> str:
    """An argument type for paths, since the host has a working folder of its own."""
    return os.path.abspath(os.path.expanduser(typed))  # noqa: PTH100, PTH111


def filled(typed: str) -> str:
    """An argument type that refuses an empty argument, which is usually a script's unset variable."""
    if not typed.strip():
        raise ArgumentTypeError("it is empty")
    return typed


def filled_path(typed: str) -> str:
    """An argument type for a path that must not be empty."""
    return absolute(filled(typed))


def text_or_piped(typed: str) -> str:
    """An argument type: a dash stands for standard input."""
    if typed != "-":
        return typed
    if sys.stdin is None or sys.stdin.closed:
        raise ArgumentTypeError("standard input is closed, or another dash has read it: only one can")
    with sys.stdin:
        piped = sys.stdin.buffer.read(_MOST_PIPED_BYTES + 1)
    if len(piped) > _MOST_PIPED_BYTES:
        raise ArgumentTypeError(f"standard input holds more than {_MOST_PIPED_BYTES // 2**20} MiB")
    try:
        text = piped.decode(json.detect_encoding(piped))
    except UnicodeDecodeError:
        raise ArgumentTypeError("standard input is not UTF-8 or UTF-16 text") from None
    if not text.strip():
        raise ArgumentTypeError("standard input is empty")
    return text.replace("\r\n", "\n").rstrip("\n")


def read_secret(what: str, prompt: str) -> str:
    """From a hidden prompt or standard input. Never from an argument, which other programs can see."""
    import getpass

    try:
        secret = getpass.getpass(prompt) if at_terminal() else text_or_piped("-")
        secret.encode()
    except (ArgumentTypeError, EOFError, UnicodeError):
        cause = f"No {what} could be read."
        raise Problem(cause, "Type it at the prompt, or pipe it in as UTF-8.", code="usage") from None
    if len(secret.strip().splitlines()) > 1:
        cause = f"Standard input has several lines, and a {what} is one."
        raise Problem(cause, f"Pipe in only the {what}.", code="usage")
    return secret


def at_terminal() -> bool:
    return bool(sys.stdin and not sys.stdin.closed and sys.stdin.isatty())


def whole_number(typed: str, least: int = 0) -> int:
    if not (typed.isdecimal() and len(typed) < 20 and least <= int(typed) <= LARGEST_NUMBER):
        raise ArgumentTypeError(f"{typed[:40]!r} is not a whole number from {least} to {LARGEST_NUMBER}")
    return int(typed)


def count(typed: str) -> int:
    return whole_number(typed, least=1)


def _agent_in(handoff: Path) -> str:
    """Reads the DID in a handoff. The full reader loads the cryptography library, which is slow to import."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if is_agent_did(did := json.loads(read_text(handoff))["agent_did"]):
            return str(did)
    from arp_desktop.config.handoff_file import read_handoff

    return read_handoff(handoff).identity.did


def add_limit(parser: ArgumentParser, default: int, what: str) -> None:
    summary = f"show {what} (default: {default}; 0 for all)"
    parser.add_argument("--limit", metavar="N", type=whole_number, default=default, help=summary)
