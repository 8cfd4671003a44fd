"""Times, and the questions and answers that agents send, as text for the owner to read.

A peer may have written a question or an answer, so it may have any shape or size.
"""

import re

import msgspec
from PySide6.QtCore import QDateTime, QLocale

_TYPED_REQUEST = re.compile(r"\[arp:[\w.]+\] ")


def day(at: float) -> str:
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)), "d MMM yyyy")


def clock(at: float) -> str:
    """Formats the time of day in the owner's zone and style."""
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)).time(), QLocale.FormatType.ShortFormat)


def exact(at: float) -> str:
    return f"{day(at)}, {clock(at)}"


class Passage(msgspec.Struct, frozen=True):
    content: str
    source_path: str = ""
    title: str | None = None
    heading: str | None = None

    def place(self) -> str:
        """Returns its note's title and its heading, as far as they are given."""
        return " / ".join(filter(None, dict.fromkeys((self.title, self.heading))))


class Answer(msgspec.Struct, frozen=True):
    notes: tuple[Passage, ...] = ()
    # What a knowledge query made of its notes.
    summary: str = ""
    # Set when the question was not answered.
    refusal: str = ""


class _Typed(msgspec.Struct):
    ok: bool
    error: str = ""
    reason: str = ""
    answer: str | None = None
    item: Passage | None = None
    items: tuple[Passage, ...] | None = None
    sources: tuple[Passage, ...] | None = None


class _Params(msgspec.Struct):
    query: str = ""
    source_path: str = ""


def question_in(asked: str) -> str:
    """Returns the query or path inside a notes request. Any other text is returned as it is."""
    if not (head := _TYPED_REQUEST.match(asked)):
        return asked
    try:
        params = msgspec.json.decode(asked[head.end() :], type=_Params)
    except (ValueError, RecursionError):
        return asked
    return params.query or params.source_path or asked


def read_answer(text: str) -> Answer | None:
    """Parses the JSON answer to a notes request. Returns None for any other text, such as chat."""
    try:
        typed = msgspec.json.decode(text, type=_Typed)
    except (ValueError, RecursionError):
        return None
    if not typed.ok:
        opening = "Denied." if typed.error == "denied_by_arp" else "No answer."
        return Answer(refusal=f"{opening} {typed.reason or typed.error}")
    notes = (typed.item,) if typed.item else typed.sources if typed.items is None else typed.items
    return None if notes is None and typed.answer is None else Answer(notes or (), typed.answer or "")


def notes_in(text: str) -> str:
    """Formats the answer to a notes request as a list of its notes. Any other text is returned as it is."""
    if (answer := read_answer(text)) is None:
        return text
    listed = "\n\n".join("• " + f"{note.place()}\n{note.content}".lstrip("\n") for note in answer.notes)
    return listed or answer.summary or answer.refusal or "No notes."
