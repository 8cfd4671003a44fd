"""A thread in words. The peer wrote the answer, so it may have any shape or size."""

import msgspec

from arp_desktop.control.messages import Thread
from arp_desktop.policy.requests import Chat


class Passage(msgspec.Struct, frozen=True):
    content: str
    source_path: str = ""


class Answer(msgspec.Struct, frozen=True):
    passages: tuple[Passage, ...] = ()
    # Set when the peer did not answer the question.
    refusal: str = ""


class _Typed(msgspec.Struct):
    ok: bool
    error: str = ""
    reason: str = ""
    answer: str | None = None
    item: Passage | None = None
    items: tuple[Passage, ...] | None = None


class _Params(msgspec.Struct):
    query: str = ""
    source_path: str = ""


def question_of(thread: Thread) -> str:
    """What was looked for, out of a typed request's text."""
    try:
        params = msgspec.json.decode(thread.asked.removeprefix(f"[arp:{thread.action}] "), type=_Params)
    except ValueError:
        return thread.asked
    return (
        thread.asked if thread.action == Chat.action else params.query or params.source_path or thread.asked
    )


def read_answer(text: str) -> Answer:
    """Whatever is not a typed answer is shown as it came."""
    try:
        typed = msgspec.json.decode(text, type=_Typed)
    except (ValueError, RecursionError):
        return Answer((Passage(text),))
    if not typed.ok:
        opening = "Denied." if typed.error == "denied_by_arp" else "No answer."
        return Answer(refusal=f"{opening} {typed.reason or typed.error}")
    if typed.items is not None:
        return Answer(typed.items)
    if typed.answer is not None:
        return Answer((Passage(typed.answer),) if typed.answer else ())
    return Answer((typed.item or Passage(text),))
