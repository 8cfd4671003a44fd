"""Printing and asking. Whatever a peer wrote stays text: it moves no cursor and starts no line."""

import io
import json
import re
import sys
from collections.abc import Mapping

import msgspec

from arp_desktop.errors import Problem

# Control characters, those that reorder or break a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_said_json = False


def prepare_streams() -> None:
    """Programs get UTF-8, as from the official arpc. A terminal gets what it can show."""
    global _said_json
    _said_json = False
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def say(*lines: str) -> None:
    """Each argument is exactly one line."""
    print("\n".join(map(_one_line, lines)), flush=True)


def say_text(text: str, indent: str = "") -> None:
    """Text of several lines, such as a note or an answer."""
    say(*(indent + line for line in re.split(r"\r?\n", text)))


def say_json(value: object) -> None:
    global _said_json
    _said_json = True
    print(json.dumps(msgspec.to_builtins(value), indent=2), flush=True)


def say_problem_json(problem: Problem, result: Mapping[str, object] | None = None) -> None:
    """Prints nothing if JSON was printed already, since a program expects one document."""
    if not _said_json:
        say_json({**(result or {}), "error": problem.code, "cause": problem.cause, "remedy": problem.remedy})


def warn(*lines: str) -> None:
    print("\n".join(map(_one_line, lines)), file=sys.stderr, flush=True)


def ask(question: str, instead: str, *, piped: bool = False) -> str:
    """`instead` tells a script, which cannot be asked, what to do: "Add --yes.". `piped` lets it answer."""
    print(_one_line(question), end=" ", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin and (piped or sys.stdin.isatty()) else ""
    if not answer:
        warn("")
        raise Problem("There is no terminal to answer from.", instead, code="usage")
    return answer.strip()


def _one_line(text: str) -> str:
    # JSON's own escape, so that an answer which is JSON still parses to the same value.
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\n", " "))
