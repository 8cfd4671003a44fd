import random
import re

import pytest

from arp_desktop.control.answerers import NotesAnswerer
from arp_desktop.control.notes import NoteFilter
from arp_desktop.errors import Problem
from arp_desktop.notes.model import Labels
from arp_desktop.notes.source import PermittedNotes
from arp_desktop.policy.access import Tier
from arp_desktop.policy.requests import Query, Read, Search
from tests.answerers.asking import MYTHOS, access_to, leaving
from tests.support.disk import bytes_in
from tests.support.notes import typed

ALPHA = Labels("alpha")


@pytest.fixture
def agent(opened):
    return opened(NotesAnswerer())


async def add(agent, *texts, labels=ALPHA):
    return list(map(str, await agent.library.storage.save([typed(text, labels) for text in texts])))


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("We hired an ML lead", "what do we know about hiring?"),
        ("Zoë's RÉSUMÉ", "resume"),
        ("Lodz and Strasse", "Łódź"),
        ("Die Straße", "STRASSE"),
        ("Q2-launch: go", "what's the q2 launch?"),
        ("IT has new laptops", "what about IT?"),
        ("To be or not", "to be"),
        ("我们正在招聘工程师", "招聘"),
        ("भर्ती जारी है", "भर्ती"),
        ("Budget is near", 'NEAR("budget" * -x) AND labels:'),
    ],
)
async def test_search_finds_what_people_mean(agent, text, question):
    await add(agent, text, "What do we know about the office?")
    assert await leaving(agent, question) == [text]


async def test_the_query_itself_filters_by_project_and_tier(agent):
    for labels in (ALPHA, Labels(), Labels("beta"), Labels("alpha-2"), Labels("alpha", Tier.PII)):
        await add(agent, f"hiring {labels.project} {labels.tier}", labels=labels)
    for request in (Search(project="alpha", query="hiring"), Query(project="alpha", query="hiring")):
        found = await agent.source.find(request, access_to())
        assert ([hit.text for hit in found.passages], found.held_back) == (["hiring alpha internal"], 1)
    assert len(await leaving(agent, "hiring", set(Tier))) == 2


async def test_reading_needs_the_project_and_the_tier(agent):
    note = await agent.library.remember("Salary?", "L6", Labels("alpha", Tier.CONFIDENTIAL))
    (path,) = note.source_paths
    assert await leaving(agent, Read(project="alpha", source_path=path), set(Tier)) == ["Salary?\n\nL6"]
    for project, held_back in (("alpha", 1), ("beta", 0)):
        notes = PermittedNotes(agent.source, access_to(project))
        assert await notes.find(Read(project=project, source_path=path)) == []
        assert notes.answer("").withheld == held_back


async def test_an_old_note_with_the_telling_word_beats_many_new_ones_with_a_common_word(agent):
    await add(agent, "The zebra budget", "A zebra", *(f"Budget item {number}" for number in range(700)))
    assert (await leaving(agent, "zebra budget"))[:2] == ["The zebra budget", "A zebra"]
    pages = [
        await agent.library.page(NoteFilter(query="zebra budget"), start, 300) for start in (0, 300, 600)
    ]
    assert len({note.id for page in pages for note in page.notes}) == pages[0].total == 702


async def test_a_search_can_be_narrowed_by_tags(agent):
    await add(agent, "hiring one", labels=Labels("alpha", tags=("People",)))
    await add(agent, "hiring two")
    assert await leaving(agent, Search(project="alpha", query="hiring", tags=("people", "x"))) == [
        "hiring one"
    ]


async def test_a_long_note_is_found_by_its_matching_part_and_read_whole(agent):
    text = "filler words here\n" * 600 + "We hired Anna\n" + "more filler\n" * 600
    (note,) = await agent.library.get(await add(agent, text))
    (excerpt,) = await leaving(agent, "Anna")
    assert "We hired Anna" in excerpt and len(excerpt) < 2100
    assert await leaving(agent, Read(project="alpha", source_path=note.source_paths[0])) == [text.strip()]


async def test_what_a_peer_says_is_kept_stamped_and_private(agent):
    await agent.keep("hiring, for project alpha", MYTHOS)
    (note,) = (await agent.library.page(NoteFilter(peer=MYTHOS.peer, private=True), 0, 10)).notes
    assert (note.text, note.connection_id) == ("hiring, for project alpha", "conn_1")
    assert await leaving(agent, "hiring") == []


async def test_a_query_that_names_a_project_finds_its_notes(agent):
    await add(agent, "We ship in March")
    await add(agent, "alpha particles", "lunch", labels=Labels())
    page = await agent.library.page(NoteFilter(query="Project Alpha"), 0, 10)
    assert ([note.text for note in page.notes], page.total) == (["alpha particles", "We ship in March"], 2)
    assert await agent.library.projects() == {"alpha": 1}


async def test_forgetting_leaves_no_byte_of_any_version(agent, tmp_path):
    await add(agent, *(f"note {number} word{number}" for number in range(3000)))
    (note_id,) = await add(agent, "xylophonist " * 900)
    (record,) = await agent.library.records([note_id])
    await agent.library.storage.save([record.with_text("quokka").retagged(Labels(tags=("jabberwock",)))])

    def traces():
        stored = bytes_in(tmp_path / "ours")
        return [word for word in (b"ylophon", b"uokka", b"abberwock") if word in stored]

    assert len(traces()) == 3
    await agent.library.forget([note_id])
    await agent.library.scrub()
    assert traces() == []
    assert await leaving(agent, "word2999") == ["note 2999 word2999"]
    with pytest.raises(Problem, match="no note"):
        await agent.library.get([note_id])


async def test_forgetting_leaves_no_copy_of_a_note_that_moved_between_pages(agent, tmp_path):
    dice, kept = random.Random(1), {}
    for turn in range(12):
        marks = [f"mark{turn:02}{number:03}x" for number in range(150)]
        ids = await add(agent, *(f"{mark} " * dice.choice([2, 10, 30, 100]) for mark in marks))
        kept |= zip(ids, marks, strict=True)
        moved = dice.sample(list(kept), 30)
        await agent.library.relabel({each: Labels("p" * dice.randrange(1, 120)) for each in moved})
        forgotten = dice.sample(list(kept), len(kept) // 3)
        kept = {each: mark for each, mark in kept.items() if each not in forgotten}
        await agent.library.forget(forgotten)
        await agent.library.scrub()
        stored = bytes_in(tmp_path / "ours")
        assert {mark.decode() for mark in re.findall(rb"mark\d{5}x", stored)} == set(kept.values())
