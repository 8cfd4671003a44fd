"""Answering a question in plain words from the notes that a connection shares."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from arp_desktop.notes.passages import excerpt
from arp_desktop.notes.source import PermittedNotes, fulfilled
from arp_desktop.policy.access import Answer
from arp_desktop.policy.obligations import NEED_FIELDS, Summarize, fulfil, of_kind
from arp_desktop.policy.requests import Question
from arp_desktop.protocol.encoding import Json
from arp_desktop.wording import counted, with_addresses_below

NOTHING_ANSWERS = (
    "Nothing that is shared with you answers that. Your message was kept for this agent's owner."
)

# A passage that had to be cut shorter than this would say too little.
_FEWEST_WORDS = 10


class Quote(NamedTuple):
    """What may leave of a passage, once the obligations are met."""

    # Its title and heading, either of which may have been redacted.
    source: str
    text: str


class Quoted(NamedTuple):
    answer: Answer
    # The passages as they stand in the answer, which is all that a model may be shown.
    quotes: Sequence[Quote] = ()


async def answer_question(question: Question, notes: PermittedNotes) -> Quoted:
    """Answers with the best passages under their titles, as readable text. Raises Unmeetable.

    The passages first meet the obligations as data, so that chat gives no more than a search or query would.
    """
    access = notes.access
    passages = await notes.find(question)
    found = msgspec.json.decode(fulfilled(question, passages, access))
    by_place = _quotes(found)
    quotes = list(by_place.values())
    if quotes:
        limits = (each.max_words for each in of_kind(access.obligations, Summarize))
        quotes = _fitted(quotes, question.query, min(limits, default=2**31))
        notes.keep_only([passages[place] for place in by_place][: len(quotes)])
        text = "\n\n".join(_opening(each.source) + each.text for each in quotes)
    elif found.get("count"):
        text = f"Found {counted(found['count'], 'matching passage')}. Only the count is shared."
    else:
        return Quoted(Answer(NOTHING_ANSWERS, withheld=notes.answer("").withheld))
    on_text = [each for each in access.obligations if not isinstance(each, NEED_FIELDS)]
    sent = fulfil(text, on_text, access.peer)
    # A pattern may match only once the passages are joined.
    whole = [each for each in quotes if _opening(each.source) + each.text in sent]
    return Quoted(notes.answer(sent), whole)


def source_words(title: str | None, heading: str | None) -> str:
    return " > ".join(dict.fromkeys(filter(None, (title, heading))))


def _quotes(found: Json) -> dict[int, Quote]:
    """What the obligations have left of each passage in both of its forms, by its place among them."""
    quotes = {}
    both_forms = zip(found.get("items", ()), found.get("sources", ()), strict=False)
    for place, (item, source) in enumerate(both_forms):
        title, heading, text = (
            item.get(name) and source.get(name) for name in ("title", "heading", "content")
        )
        if text:
            quotes[place] = Quote(source_words(title, heading), with_addresses_below(text))
    return quotes


def _fitted(quotes: Sequence[Quote], question: str, most_words: int) -> list[Quote]:
    """Cuts the quotes to a word limit that holds for all of them together, with their openings."""
    fitted: list[Quote] = []
    for source, text in quotes:
        room = most_words - len(_opening(source).split())
        if fitted and room < min(_FEWEST_WORDS, len(text.split())):
            break
        quote = Quote(source, excerpt(text, question, max_words=room)) if room > 0 else Quote("", text)
        fitted.append(quote)
        most_words = room - len(quote.text.split())
    return fitted


def _opening(source: str) -> str:
    return f"From “{source}”:\n" if source else ""
