"""What a peer finds in a followed folder, through a real host and under the usual 100-word limit."""

import json
import statistics

import pytest

from arp_desktop.control.notes import FollowFolder
from tests.support.hosts import Stage
from tests.support.notes import found, write
from tests.support.shared import SHARED

NOTES = SHARED / "notes"


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        await running.pair()
        yield running


@pytest.mark.parametrize(
    ("language", "least_first", "least_in_five"),
    [("en", 0.86, 0.97), ("de", 0.855, 0.96), ("zh", 0.94, 0.98), ("th", 0.91, 0.98)],
)
async def test_xquad_questions_get_their_answers(stage, tmp_path, language, least_first, least_in_five):
    articles = json.loads((NOTES / "xquad" / f"xquad.{language}.json").read_bytes())["data"]
    pages = {
        f"{number}.md": "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        for number, article in enumerate(articles)
    }
    write(tmp_path / "articles", pages)
    await stage.host.run(FollowFolder("", str(tmp_path / "articles"), "alpha"))
    questions = [each for article in articles for part in article["paragraphs"] for each in part["qas"]]
    outcomes = []
    for question in questions[::3]:
        passages = await found(stage, question["question"], limit=5)
        assert all(len(text.split()) <= 100 for text in passages)
        has_answer = [question["answers"][0]["text"] in text for text in passages]
        outcomes.append((any(has_answer[:1]), any(has_answer), sum(map(len, passages))))
    first, in_five, characters = map(statistics.fmean, zip(*outcomes, strict=True))
    print(f"{language}: {first:.3f} first, {in_five:.3f} in the first five, of {characters:,.0f} characters")
    assert first >= least_first
    assert in_five >= least_in_five
    assert characters < 4_500


async def test_words_are_found_in_other_forms_and_without_spaces(stage):
    folder = NOTES / "cases" / "search"
    await stage.host.run(FollowFolder("", str(folder), "alpha"))
    for language, words in {
        "chinese": ["猫", "茶"],
        "korean": ["회의록"],
        "khmer": ["សៀវភៅ"],
        "arabic": ["ميزانية"],
        "german": ["Reisekosten", "Entwicklerin"],
    }.items():
        text = (folder / f"{language}.md").read_text(encoding="utf-8").strip()
        assert [await found(stage, word) for word in words] == [[text]] * len(words)


async def test_a_note_is_found_by_its_name_and_its_alias(stage):
    await stage.host.run(FollowFolder("", str(NOTES / "cases" / "file-name"), "alpha"))
    for words, passages in {
        ("greenhouse",): ["Water on Mondays and Fridays."],
        ("orchard", "appletrees"): ["Prune in February."],
        ("teapot", "crockery"): ["Teapot supplier"],
        ("555-0100", "rating"): [],
    }.items():
        assert [await found(stage, word) for word in words] == [passages] * len(words)
