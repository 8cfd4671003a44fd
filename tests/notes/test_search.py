import random
import sqlite3
from contextlib import closing

import pytest

from arp_desktop.activity_words import withheld_words
from arp_desktop.control.notes import NoteFilter
from arp_desktop.notes import ranking, search
from arp_desktop.policy.access import OPEN_TIERS

ALPHA = {"project": "alpha", "tiers": OPEN_TIERS}


def entry(text, **changes):
    return search.Entry("alpha", "internal", None, (), "", (), text, text, "")._replace(**changes)


def fill(db, *entries):
    for number, each in enumerate(entries, 1):
        search.put(db, number, search.prepare(each))


def asking(question, **changes):
    return search.Asked(question, **ALPHA | changes)


def found(db, question, limit=10, **changes):
    return [match.note for match in search.best_passages(db, asking(question, **changes), limit=limit)]


def owner_finds(db, question, **wanted):
    notes, total = search.best_notes(db, NoteFilter(query=question, **wanted), 10_000)
    assert total == len(notes)
    return notes


@pytest.fixture
def db(tmp_path):
    with closing(sqlite3.connect(tmp_path / "notes.db")) as connection:
        connection.executescript(search.SCHEMA)
        yield connection


def test_the_passage_with_the_answer_comes_first(db):
    filler = "We take some days to plan the work. " * 40
    fill(db, entry(f"# Handbook\n{filler}\n## Vacation\nYou get twenty days.\n## Tools\n{filler}"))
    best = search.best_passages(db, asking("How many vacation days do I get?"), limit=1)
    assert best == [search.Match(1, 4, "Vacation", "You get twenty days.")]


def test_a_title_a_name_and_a_tag_find_a_note(db):
    fill(
        db,
        entry("Prune in May.", title="Roses", names=["flowerbed"], tags=["garden"]),
        entry("", title="Hose"),
    )
    assert [found(db, word) for word in ("rose", "flowerbed", "garden", "hose")] == [[1], [1], [1], [2]]
    assert owner_finds(db, "flowerbed") == [1]


def test_only_permitted_notes_are_found_and_the_others_of_the_project_are_counted(db):
    fill(
        db,
        entry("launch", tags=["Q3"], folder=1),
        entry("launch", tier="public"),
        entry("launch", tier="pii", tags=["q3"]),
        entry("launch", shareable=None),
        entry("launch", folder=2),
        entry("lunch\n\nlaunch", shareable="lunch", held_text="launch"),
        entry("lunch <!-- launch -->", shareable="lunch"),
        entry("launch", project="beta", folder=2),
        entry("launch", project=None),
    )
    assert found(db, "launch", without_folders=[2]) == [2, 1]
    assert search.count_withheld(db, asking("launch", without_folders=[2])) == 4
    assert found(db, "launch", tags=["q3", "other"]) == [1]
    assert search.count_withheld(db, asking("launch", tags=["Q3"])) == 1
    assert search.count_withheld(db, asking("lunch")) == 0
    assert found(db, "launch", tiers=[]) == []
    assert sorted(owner_finds(db, "launch")) == list(range(1, 10))


@pytest.mark.parametrize(
    ("wanted", "notes"),
    [
        ({"project": "beta"}, [1]),
        ({"private": True}, [2, 3]),
        ({"tier": "pii"}, [1, 2]),
        ({"tier": "pii", "private": True}, [2]),
        ({"tag": "q3"}, [2]),
        ({"peer": "did:web:bob.agent"}, [3]),
        ({"connection_id": "conn_1"}, [3]),
        ({"held": True}, [4, 5]),
    ],
)
def test_the_owner_can_narrow_a_search(db, wanted, notes):
    fill(
        db,
        entry("launch", project="beta", tier="pii"),
        entry("launch", project=None, tier="pii", tags=["Q3"], shareable=None),
        entry("launch", project=None, peer="did:web:bob.agent", connection_id="conn_1"),
        entry("launch", shareable=None),
        entry("launch\n\nlunch", shareable="launch", held_text="lunch"),
        entry("lunch", project="beta"),
    )
    assert sorted(owner_finds(db, "launch", **wanted)) == notes


@pytest.mark.parametrize("listed", [8, 1000])
def test_withheld_text_shapes_no_ranking(db, monkeypatch, listed):
    # The low limits take the path of a large collection.
    for name, value in {"_LISTED": listed, "_COUNTED": listed * 3, "_SCORED": listed // 2}.items():
        monkeypatch.setattr(ranking, name, value)
    dice = random.Random(3)
    words = ["the", "and", "Haus", "Häuser", "猫", "预算", *(f"word{number}" for number in range(40))]

    def prose(most):
        return " ".join(dice.choices(words[: dice.randint(2, len(words))], k=dice.randint(1, most)))

    shared = [prose(150) for _ in range(40)]
    questions = [prose(5) for _ in range(60)]

    def answers():
        asked = (search.best_passages(db, asking(each, without_folders=[2]), limit=10) for each in questions)
        return [[match[1:] for match in matches] for matches in asked]

    fill(db, *map(entry, shared))
    alone = answers()
    mixed = []
    for text in shared:
        held = prose(400)
        mixed.append(entry(f"{held}\n\n{text}", shareable=text, held_text=held))
        kinds = [{"project": "beta"}, {"project": None}, {"tier": "pii"}, {"shareable": None}, {"folder": 2}]
        mixed += [entry(prose(300), **kind) for kind in dice.sample(kinds, dice.randint(0, 5))]
    fill(db, *mixed)
    assert all(alone)
    assert answers() == alone


def test_an_old_note_is_found_by_words_that_are_each_common(db):
    newer = [entry(f"{word} report") for word in ("travel", "budget") for _ in range(1100)]
    fill(db, entry("travel budget"), entry("travel Oslo"), *[entry("Oslo office")] * 300, *newer)
    assert found(db, "travel budget")[0] == 1
    assert found(db, "travel to Oslo")[0] == 2
    everything = owner_finds(db, "travel budget")
    assert (everything[0], len(set(everything))) == (1, 2202)
    assert search.best_notes(db, NoteFilter(query="travel budget"), 1500)[0] == everything[:1500]


@pytest.mark.parametrize("question", ["security", "our security reviews"])
@pytest.mark.parametrize(
    "about_it",
    [
        entry("Security reviews come first.", title="Security reviews"),
        entry("# Security reviews\nAsk Dana."),
        entry("Security reviews are weekly, and security reviews are short."),
    ],
    ids=["title", "heading", "repeated"],
)
def test_an_old_note_on_a_common_word_beats_newer_ones_that_mention_it(db, question, about_it):
    fill(db, about_it, *[entry("The plan for the launch also went through security reviews.")] * 700)
    assert found(db, question)[0] == 1


def test_the_owner_finds_an_old_note_on_a_common_word_and_can_page_through_the_rest(db):
    fill(db, entry("Security comes first.", title="Security"), *[entry("It went through security.")] * 700)
    everything = owner_finds(db, "security")
    assert (everything[0], len(set(everything))) == (1, 701)
    assert search.best_notes(db, NoteFilter(query="security"), 150)[0] == everything[:150]


@pytest.mark.parametrize(
    "question",
    ['launch"', "launch AND", "NOT launch", "held: launch", "NEAR(launch", "^launch*", "launch\0\ud800"],
)
def test_a_question_stays_text(db, question):
    fill(db, entry("launch"), entry("lunch"), entry("launch", tier="pii"))
    assert found(db, question) == [1]
    assert search.count_withheld(db, asking(question)) == 1
    assert sorted(owner_finds(db, question)) == [1, 3]


@pytest.mark.parametrize("question", ["", " ", "?*", '""', "\u0301"])
def test_a_question_with_no_words_finds_nothing(db, question):
    fill(db, entry("launch"), entry("launch", tier="pii"))
    assert found(db, question) == owner_finds(db, question) == []
    assert search.count_withheld(db, asking(question)) == 0


def test_a_note_cannot_give_itself_a_label(db):
    fill(db, entry("launch"))
    (label,) = db.execute("SELECT labels FROM passage_search").fetchone()
    fill(db, entry(f"launch {label}", project="beta", title=label))
    assert found(db, "launch") == []


def test_replaced_and_removed_words_leave_the_file(db, tmp_path):
    for number, word in enumerate(["zebra", "quokka", "walrus"], 1):
        search.put(db, number, search.prepare(entry(f"A {word} came by. " * 60)))
        db.commit()
    search.put(db, 1, search.prepare(entry("Nothing")))
    search.remove(db, [2])
    assert found(db, "zebra quokka") == owner_finds(db, "zebra quokka") == []
    while search.merge_some(db):
        pass
    db.executescript("VACUUM")
    left = (tmp_path / "notes.db").read_bytes()
    assert [word in left for word in (b"ebra", b"uokka", b"alrus")] == [False, False, True]


def test_a_count_of_withheld_notes_that_stopped_says_so(db):
    fill(db, *[entry("The launch is in March.", shareable=None)] * 80)
    count = search.count_withheld(db, asking("launch"))
    assert withheld_words(count).startswith("At least 50 matching notes")
    assert withheld_words(49).startswith("49 matching notes")


def test_a_version_is_told_from_others_with_the_same_digits(db):
    fill(db, *(entry(f"Known faults of v{version}.") for version in ("4.4.2", "5.2.4", "4.2.1", "2.4.4")))
    assert [found(db, f"faults of {version}", limit=1) for version in ("4.4.2", "v4.2.1", "5.2")] == [
        [1],
        [3],
        [2],
    ]


@pytest.mark.parametrize(
    ("heading", "question", "mention"),
    [
        ("Grafting", "What is grafting?", "Bring tape for grafting, since the grafting knife is sharp."),
        ("What is grafting for?", "grafting", "Bring tape for grafting, since the grafting knife is sharp."),
        ("[Grafting](https://example.org/trees)", "grafting", "Grafting needs tape, and grafting is slow."),
        ("Прививка", "Что такое прививка?", "Прививка была в мае, и эта прививка удалась."),
        ("嫁接", "什么是嫁接？", "嫁接要带胶带，嫁接刀很锋利。"),
    ],
)
def test_a_section_that_is_named_for_what_was_asked_comes_before_mentions(db, heading, question, mention):
    meaning = "Joining a shoot to another plant's root."
    fill(db, entry(f"## {heading}\n\n{meaning}"), entry(mention))
    assert found(db, question) == [1, 2]


@pytest.mark.parametrize("page", ["## Grafting knives\n\nThey are in the shed.", "## Grafting"])
def test_a_heading_about_something_else_or_over_nothing_gains_no_such_place(db, page):
    answer = "Grafting joins a shoot to a root. Grafting is done in spring."
    fill(db, entry(answer, title="Grafting"), entry(page))
    assert found(db, "What is grafting?") == [1, 2]
