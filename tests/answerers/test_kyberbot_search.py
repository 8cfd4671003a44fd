"""Finding KyberBot's memories, with ChromaDB and without."""

import os
import time

import pytest

from arp_desktop.notes.model import Labels
from arp_desktop.notes.source import PermittedNotes
from arp_desktop.policy.requests import Query, Read, Search
from tests.answerers.asking import access_to, leaving

EITHER_WAY = pytest.mark.parametrize("semantic", [False, True])
WEEKS = "\n\n".join(f"Week {n} went as planned, and nothing needed a decision." for n in range(50))
END = "The offsite is in Lisbon."


@EITHER_WAY
async def test_a_question_finds_a_memory_by_its_tag(bot, kyberbot, semantic):
    bot.semantic = semantic
    bot.add("The office moved", "alpha")
    bot.add("An ML lead joined", "alpha", tags=["hiring"])
    assert (await leaving(kyberbot, "hiring"))[0] == "An ML lead joined"


@pytest.mark.parametrize("kind", [Search, Query])
@pytest.mark.parametrize("has_facts_table", [True, False])
async def test_a_short_memory_is_found(bot, kyberbot, kind, has_facts_table):
    await kyberbot.library.remember("We ship in March", "", Labels("alpha"))
    assert not bot.sql("SELECT 1 FROM facts")
    if not has_facts_table:
        bot.sql("DROP TABLE facts")
    assert await leaving(kyberbot, kind(project="alpha", query="When is shipping?")) == ["We ship in March"]


async def test_chromadb_finds_a_memory_by_its_meaning_and_once(bot, kyberbot):
    bot.semantic = True
    bot.add("Anna joined us in May", "alpha", facts=["Anna joined us in May", "Anna started in spring"])
    assert await leaving(kyberbot, "recruits") == ["Anna joined us in May\n\nAnna started in spring"]


@EITHER_WAY
async def test_tags_narrow_a_search(bot, kyberbot, semantic):
    bot.semantic = semantic
    bot.add("The plan for people", "alpha", tags=["People"])
    bot.add("The plan for desks", "alpha", tags=["peopleless"])
    assert await leaving(kyberbot, Search("alpha", "plan", tags=("people",))) == ["The plan for people"]


@EITHER_WAY
async def test_every_hit_can_be_read(bot, kyberbot, semantic):
    bot.semantic = semantic
    bot.add("We hired Anna", "alpha")
    bot.add("What did we decide?", "alpha", response=f"We hired Bob. {WEEKS[:600]}", facts=[])
    hits = await PermittedNotes(kyberbot.source, access_to()).find(Search("alpha", "hired"))
    assert len({hit.note.path for hit in hits}) == 2
    for hit in hits:
        (whole,) = await leaving(kyberbot, Read("alpha", hit.note.path))
        assert hit.text in whole


@EITHER_WAY
async def test_the_withheld_count_is_of_memories_that_match(bot, kyberbot, semantic):
    bot.semantic = semantic
    bot.add("Hiring is open", "alpha")
    bot.add(
        "Hiring budget", "alpha", "confidential", response=WEEKS, facts=["Hiring costs", "Hiring is dear"]
    )
    bot.add("The merger is off", "alpha", "confidential")
    notes = PermittedNotes(kyberbot.source, access_to())
    await notes.find(Search("alpha", "hiring"))
    assert notes.answer("").withheld == 1


@EITHER_WAY
async def test_a_long_memory_answers_with_the_passage_that_matched(bot, kyberbot, semantic):
    bot.semantic = semantic
    await kyberbot.library.remember(f"{WEEKS}\n\n{END}", "", Labels("alpha"))
    best = (await leaving(kyberbot, "Where is the offsite?"))[0]
    assert END in best and len(best.split()) <= 100


@pytest.mark.parametrize("length", [150, 900, 2500])
async def test_chromadb_gives_back_what_the_database_cut_off(bot, kyberbot, length):
    text = f"{WEEKS[: WEEKS.rindex('.', 0, length)]}.\n\n{END}"
    memory = bot.add(text, "alpha", facts=["Each week went well"])
    bot.sleep(memory, "A summary that a model wrote")
    assert await leaving(kyberbot, "offsite") == []
    bot.semantic = True
    assert END in (await leaving(kyberbot, "offsite"))[0]
    (whole,) = await leaving(kyberbot, Read("alpha", memory.conversation))
    assert whole.split() == [*text.split(), "Each", "week", "went", "well"]


async def test_chromadb_does_not_bring_back_what_was_edited_out(bot, kyberbot):
    bot.semantic = True
    bot.add("What is the plan?", "alpha", response=END, facts=["There is a plan"])
    bot.sql("UPDATE timeline_events SET summary = ''")
    assert await leaving(kyberbot, "offsite plan") == ["What is the plan?\n\nThere is a plan"]


async def test_a_change_shows_in_a_database_that_had_long_been_still(bot, kyberbot, tmp_path):
    bot.add("Hiring Anna", "alpha")
    await kyberbot.check()
    for file in tmp_path.rglob("*.db*"):
        os.utime(file, (time.time() - 60,) * 2)
    assert await leaving(kyberbot, "hiring") == ["Hiring Anna"]
    bot.add("Hiring Bob", "alpha")
    assert sorted(await leaving(kyberbot, "hiring")) == ["Hiring Anna", "Hiring Bob"]
