"""Search by meaning with the real model, which this downloads. The questions are model-labelled."""

import json

import pytest

from arp_desktop.control.notes import Remember, SetSemantic
from tests.support.hosts import Stage
from tests.support.notes import follow, found, write
from tests.support.shared import SHARED

PARAPHRASES = {
    "when is the release?": "We ship on 15 March.",
    "who did we recruit?": "We hired an ML lead.",
    "where is the offsite?": "The team retreat will be in Lisbon.",
    "what does it cost?": "Pricing starts at 12 euros a seat.",
    "which database do we use?": "Everything is stored in Postgres.",
    "who are our rivals?": "The main competitors are Acme and Globex.",
    "are users happy?": "Customer satisfaction rose to 92 percent.",
    "who gave us funding?": "Northwind invested two million in the seed round.",
    "what is the dress code?": "Wear whatever you like.",
}
OTHER_SUBJECTS = [
    "why do volcanoes erupt?",
    "how do I prune roses?",
    "who painted the Mona Lisa?",
    "how many seats has a canoe?",
    "what do penguins eat?",
    "how does photosynthesis work?",
    "which wine goes with salmon?",
    "how do you tune a violin?",
    "who won the team pursuit in 1996?",
    "what causes the tides?",
]


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        await running.pair()
        yield running


async def test_paraphrases_are_answered_and_other_subjects_are_not(stage):
    for text in PARAPHRASES.values():
        await stage.host.run(Remember("", text, "", "alpha"))
    await stage.host.run(SetSemantic("", on=True))
    first = {question: (await found(stage, question))[:1] for question in PARAPHRASES}
    answered = [question for question, text in PARAPHRASES.items() if first[question] == [text]]
    print(f"{len(answered)} of {len(PARAPHRASES)} paraphrases are answered first")
    assert "when is the release?" in answered and len(answered) > len(PARAPHRASES) / 2
    # Some share a word with a note, and the model can be misled by that.
    misled = [question for question in OTHER_SUBJECTS if await found(stage, question)]
    print(f"Of {len(OTHER_SUBJECTS)} on other subjects, these get something: {misled}")
    assert len(misled) < len(OTHER_SUBJECTS) / 3


async def test_a_name_is_found_beside_words_that_no_note_has(stage):
    note = "The printers on the second floor are leased from Swift, and their toner comes from Quexolit."
    for text in (note, *PARAPHRASES.values()):
        await stage.host.run(Remember("", text, "", "alpha"))
    await stage.host.run(SetSemantic("", on=True))
    for question in ("any gossip or rumours about Swift?", "any gossip or rumours about quexolit?"):
        assert note in await found(stage, question)
    assert await found(stage, "how deep is the floor of the ocean near volcanoes?") == []


async def test_a_shared_word_counts_unless_the_question_is_on_a_general_subject(stage):
    note = (
        "Invoices are approved by the finance team before the end of each month. Late ones fall into the next"
        " quarter, so keep receipts in one folder, and ask early if a supplier has changed its bank details."
    )
    for text in (note, *PARAPHRASES.values()):
        await stage.host.run(Remember("", text, "", "alpha"))
    await stage.host.run(SetSemantic("", on=True))
    for question in ("what is the gossip on fall?", "who quarrelled about the folder?", "empire fall"):
        assert note in await found(stage, question)
    for question in ("when did the roman empire fall?", "how do bees keep their hive warm?"):
        assert await found(stage, question) == []


async def test_notes_on_a_general_subject_are_found_by_meaning(stage):
    at_home = {
        "what instrument is Mia learning?": "Mia has violin lessons on Thursdays.",
        "which vegetables are we growing?": "Sowed carrots, leeks and beans in the raised bed.",
        "when can we see the shooting stars?": "The Perseid meteors peak on 12 August.",
    }
    for text in at_home.values():
        await stage.host.run(Remember("", text, "", "alpha"))
    await stage.host.run(SetSemantic("", on=True))
    assert [(await found(stage, question))[0] for question in at_home] == list(at_home.values())


@pytest.mark.parametrize("language", ["en", "de"])
async def test_nothing_is_lost_on_xquad(stage, tmp_path, language):
    async def answered():
        """How many questions are answered first, and how many in the first five."""
        hits = [
            [each["answers"][0]["text"] in text for text in await found(stage, each["question"], limit=5)]
            for each in questions
        ]
        return sum(any(hit[:1]) for hit in hits), sum(map(any, hits))

    articles = json.loads((SHARED / "notes" / "xquad" / f"xquad.{language}.json").read_bytes())["data"][1::2]
    paragraphs = [article["paragraphs"] for article in articles]
    questions = [each for parts in paragraphs for part in parts for each in part["qas"]][1::2]
    pages = {f"{n}.md": "\n\n".join(part["context"] for part in parts) for n, parts in enumerate(paragraphs)}
    write(tmp_path / "articles", pages)
    await follow(stage, tmp_path / "articles")
    by_words = await answered()
    await stage.host.run(SetSemantic("", on=True))
    blended = await answered()
    print(f"{language}: of {len(questions)}, first and in five: {by_words} by words, {blended} blended")
    assert blended[0] >= by_words[0] and blended[1] >= by_words[1]
