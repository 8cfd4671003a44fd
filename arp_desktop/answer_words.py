"""The questions and answers that agents send, as text for a person to read.

A peer may have written a question or an answer, so it may have any shape or size.
"""

import re
from collections.abc import Iterable

import msgspec

from arp_desktop.control.connections import ConnectionView
from arp_desktop.control.messages import Thread
from arp_desktop.control.questions import Passage, Reply
from arp_desktop.protocol.names import display_name

WAITS_FOR_GATEWAY = "The question waits on this computer, and goes when the gateway is back."

_TYPED_REQUEST = re.compile(r"\[arp:[\w.]+\] ")


class Answer(msgspec.Struct, frozen=True):
    notes: tuple[Passage, ...] = ()
    # What a knowledge query made of its notes.
    summary: str = ""
    # Set when the question was not answered.
    refusal: str = ""
    denied: bool = False
    # The action that a refusal says would be allowed.
    instead: str = ""

    @property
    def own_words(self) -> str:
        """Its summary, if a model wrote that. With none it is the notes joined, perhaps cut short."""
        joined = "\n\n".join(note.content for note in self.notes)
        return "" if joined.startswith(self.summary.removesuffix("…").rstrip()) else self.summary


class _Typed(msgspec.Struct):
    ok: bool
    error: str = ""
    count: int | None = None
    reason: str = ""
    instead: str = ""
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
        denied = typed.error == "denied_by_arp"
        opening = "Denied." if denied else "No answer."
        return Answer(
            refusal=f"{opening} {typed.reason or typed.error}", denied=denied, instead=typed.instead
        )
    notes = (typed.item,) if typed.item else typed.sources if typed.items is None else typed.items
    return None if notes is None and typed.answer is None else Answer(notes or (), typed.answer or "")


def found_nothing(text: str) -> bool:
    """Whether it is the answer to a notes request that was allowed, and that no note fitted."""
    try:
        typed = msgspec.json.decode(text, type=_Typed)
    except (ValueError, RecursionError):
        return False
    if not typed.ok:
        return typed.error == "not_found"
    found = [
        each
        for each in (typed.item, typed.items, typed.sources, typed.answer, typed.count)
        if each is not None
    ]
    return bool(found) and not any(found)


def notes_in(text: str) -> str:
    """Formats the answer to a notes request as a list of its notes. Any other text is returned as it is."""
    if (answer := read_answer(text)) is None:
        return text
    listed = "\n\n".join("• " + f"{note.place()}\n{note.content}".lstrip("\n") for note in answer.notes)
    return listed or answer.summary or answer.refusal or "No notes."


def reply_in(thread: Thread) -> Reply:
    unsent = thread.unsent_body is not None
    if thread.answer is None:
        return Reply(project=thread.project, waiting=True, unsent=unsent)
    answer = read_answer(thread.answer) or Answer(summary=thread.answer)
    return Reply(
        project=thread.project,
        text=answer.own_words,
        sources=answer.notes,
        refusal=answer.refusal,
        denied=answer.denied,
        unsent=unsent,
    )


def replies_in(threads: Iterable[Thread]) -> tuple[Reply, ...]:
    """Reads a question's threads, given oldest first. Of several about one project, the last counts."""
    last = {thread.project or "": thread for thread in threads}
    return tuple(reply_in(last[project]) for project in sorted(last))


def allowed_words(peer: str, views: Iterable[ConnectionView]) -> str:
    """Says what may be asked of a peer, over all the active connections with it."""
    name = display_name(peer)
    active = [view for view in views if view.peer == peer and view.state == "active"]
    allowed = dict.fromkeys(ability.words for view in active for ability in view.outbound.abilities)
    listed = dict.fromkeys(words for view in active for words in view.undirected)
    if allowed:
        known = f"You may ask {name} to: {'; '.join(allowed)}."
    elif listed:
        known = f"The connection lists, without saying who may ask whom: {'; '.join(listed)}."
    elif not active:
        return f"You have no active connection with {name}. `arpc connections` says why."
    elif all(view.outbound.known for view in active):
        known = f"You may ask {name} nothing."
    else:
        known = f"What {name} allows you is not known on this computer."
    return f"{known} Only its owner can allow more."
