import random

import pytest

from arp_desktop.notes.passages import MAX_CHARACTERS, MAX_WORDS, Passage, excerpt, split

PIECES = [
    "word",
    "Dr.",
    "end.",
    "Next",
    "a",
    "\n",
    "\n\n",
    "- ",
    "|",
    "，",
    "猫喜欢茶。",
    "ที่นี่",
    "x" * 900,
    " " * 800,
]
FILLER = "Nothing much happened on that day. "


def messy(dice):
    pieces = dice.sample(PIECES, dice.randint(1, len(PIECES)))
    return dice.choice(["", " "]).join(dice.choices(pieces, k=dice.randint(0, 300)))


def test_passages_fit_the_limits_and_lose_nothing():
    dice = random.Random(1)
    for text in (messy(dice) for _ in range(150)):
        texts = [passage.text for passage in split(text)]
        assert all(0 < len(each.split()) <= MAX_WORDS and len(each) <= MAX_CHARACTERS for each in texts)
        assert all(each in text for each in texts)
        assert "".join("".join(texts).split()) == "".join(text.split())


def test_a_passage_knows_the_headings_above_it():
    text = "Hello.\n# Benefits\n## Leave ##\nTwenty days.\n\nAsk first.\n### Sick\nNo limit.\n## C#\nTaught."
    assert split(text) == [
        Passage((), "Hello."),
        Passage(("Benefits", "Leave"), "Twenty days.\n\nAsk first."),
        Passage(("Benefits", "Leave", "Sick"), "No limit."),
        Passage(("Benefits", "C#"), "Taught."),
    ]


def test_a_heading_with_nothing_under_it_is_a_passage():
    assert [each.text for each in split("# Launch on Monday\n# Party on Friday")] == [
        "Launch on Monday",
        "Party on Friday",
    ]


def test_a_comment_in_code_and_a_tag_are_no_headings():
    code = "```sh\n# install\nmake\n```\n#todo"
    assert split(f"# Setup\n{code}\n# Use\nRun it.") == [
        Passage(("Setup",), code),
        Passage(("Use",), "Run it."),
    ]


@pytest.mark.parametrize(
    "sentence",
    [
        "Ask Dr. Jones or J. Smith about the 3.5 days, e.g. by mail. ",
        "This line was wrapped\nby an editor, as many are. ",
        "我们下周一在北京开会，然后去上海。",
        "यह बैठक सोमवार को होगी। ",
        "- an item in a list. With two sentences\n",
        "| a row | of a table. Yes | 3 |\n",
    ],
)
def test_a_long_text_is_cut_between_sentences_items_and_rows(sentence):
    passages = split(sentence * 100)
    assert len(passages) > 1
    assert all(not f"{each.text} ".replace(sentence.strip(), "").strip() for each in passages)


def test_an_excerpt_starts_at_the_sentence_that_matched():
    text = f"{FILLER * 30}The launches are on Monday. {FILLER * 30}"
    assert excerpt(text, "When is the launch?", max_words=5) == "…The launches are on Monday.…"
    assert excerpt(text, "launch", max_characters=60).startswith("…The launches are on Monday.")


def test_an_excerpt_prefers_the_place_with_more_of_the_question():
    text = f"The budget is late. {FILLER * 9}The travel budget is 900. {FILLER * 9}Travel is fun."
    assert "900" in excerpt(text, "travel budget", max_words=8)


def test_an_excerpt_of_one_long_sentence_has_the_match_in_the_middle():
    assert excerpt("a b c d e launch f g h i j", "launch", max_words=3) == "…e launch f…"
    assert "预算是九百" in excerpt(
        "天气很好" * 99 + "预算是九百" + "天气很好" * 99, "预算", max_characters=30
    )


def test_an_excerpt_is_the_start_if_nothing_matches_and_the_whole_if_it_fits():
    assert excerpt("One two three.", "launch", max_words=2) == "One two…"
    assert excerpt("One two three.", "three", max_words=3, max_characters=14) == "One two three."


def test_an_excerpt_keeps_to_its_limits():
    dice = random.Random(2)
    for text in (messy(dice)[:3000] for _ in range(150)):
        words, characters = dice.randint(0, 30), dice.randint(0, 200)
        part = excerpt(text, dice.choice(PIECES), max_words=words, max_characters=characters)
        assert len(part.split()) <= words
        assert len(part) <= characters
        assert part.strip("…") in text
