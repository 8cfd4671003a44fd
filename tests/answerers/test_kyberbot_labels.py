import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from arp_desktop.cloud.agent_calls import AgentDown
from arp_desktop.notes.kyberbot.timeline import Timeline
from arp_desktop.policy.access import OPEN_TIERS, EffectiveLabels, Tier, Withheld, why_withheld
from tests.answerers.asking import leaving
from tests.support.waiting import eventually


async def places(kyberbot, paths):
    return {
        path: effective_labels
        for path, (_, effective_labels) in (await kyberbot.source.current(paths)).items()
    }


@pytest.fixture
def why(kyberbot):
    async def reasons(*paths):
        placed = await places(kyberbot, paths)
        return [why_withheld(placed.get(path), "alpha", OPEN_TIERS) for path in paths]

    return reasons


@pytest.mark.parametrize("semantic", [False, True])
async def test_only_the_open_tiers_leave(bot, kyberbot, semantic):
    bot.semantic = semantic
    for tier in (None, "public", "internal", "confidential", "pii", "secret"):
        bot.add(f"hiring {tier}", "alpha", tier)
    found = await leaving(kyberbot, "hiring")
    assert {text.split("hiring ")[1].split()[0] for text in found} == {"None", "public", "internal"}


@pytest.mark.parametrize("table", ["facts", "timeline_events"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("classification = 'pii'", Withheld.PERSONAL),
        ("project_id = 'beta'", Withheld.PRIVATE),
        ("project_id = NULL", Withheld.PRIVATE),
    ],
)
@pytest.mark.parametrize("facts_name_the_channel", [True, False])
async def test_the_stricter_row_wins_at_once(bot, why, table, change, reason, facts_name_the_channel):
    bot.add("Another channel", "beta", channel="telegram")
    memory = bot.add("We hired", "alpha", channel="web")
    if not facts_name_the_channel:
        bot.sql("UPDATE facts SET source_conversation_id = replace(source_conversation_id, 'web/', '')")
    paths = (memory.conversation, f"{memory.conversation}/seg_3", memory.fact)
    assert await why(*paths) == [None] * 3
    bot.sql(f"UPDATE {table} SET {change}")
    assert await why(*paths) == [reason] * 3


async def test_a_segment_with_its_own_row_counts(bot, why):
    memory = bot.add("We hired", "alpha")
    segment = f"{memory.conversation}/seg_0"
    columns = "title, timestamp, source_path, project_id, classification"
    bot.sql(f"INSERT INTO timeline_events ({columns}) VALUES ('', '', ?, 'alpha', 'pii')", segment)
    assert await why(segment, memory.conversation, memory.fact) == [Withheld.PERSONAL] * 3


async def test_a_sleep_fact_is_private_and_leaves_its_conversation_shared(bot, why):
    memory = bot.add("We hired", "alpha")
    derived = bot.add_sleep_fact(memory, "Somebody was hired")
    assert await why(derived, memory.conversation, memory.fact) == [Withheld.PRIVATE, None, None]


@pytest.mark.parametrize(
    ("project", "tier", "reason"),
    [
        ("alpha", None, None),
        ("alpha", "confidential", Withheld.REPLACED_IN_PRIVATE),
        (None, None, Withheld.REPLACED_IN_PRIVATE),
    ],
)
async def test_a_conversation_follows_the_last_fact_that_replaced_its_own(bot, why, project, tier, reason):
    first, second, last = bot.add("One", "alpha"), bot.add("Two", "alpha"), bot.add("Three", project, tier)
    bot.supersede(first.fact, second.fact)
    bot.supersede(second.fact, last.fact)
    assert await why(first.fact, first.conversation) == [Withheld.RETIRED, reason]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("is_retracted = 1, is_latest = 0", Withheld.REPLACED_IN_PRIVATE),
        ("is_latest = 0, superseded_by = 99", Withheld.REPLACED_IN_PRIVATE),
        ("is_latest = 0, superseded_by = id", Withheld.REPLACED_IN_PRIVATE),
        ("is_latest = 0, expires_at = '2026-03-02'", None),
    ],
)
async def test_a_conversation_stays_home_when_its_correction_cannot_be_found(bot, why, change, reason):
    memory = bot.add("We hired", "alpha")
    bot.sql(f"UPDATE facts SET {change}")
    assert await why(memory.fact, memory.conversation) == [Withheld.RETIRED, reason]


async def test_a_hit_that_has_no_row_or_reads_otherwise_is_withheld(bot, kyberbot):
    bot.semantic = True
    bot.add("hiring Anna at L6", "alpha")
    assert await leaving(kyberbot, "recruits") == ["hiring Anna at L6"]
    bot.sql("DELETE FROM timeline_events")
    bot.sql("UPDATE facts SET content = 'hiring Anna'")
    assert await leaving(kyberbot, "L6") == []
    assert await leaving(kyberbot, "hiring") == ["hiring Anna"]


async def test_a_database_with_no_facts_yet_places_conversations(bot, kyberbot):
    path = bot.add("We hired", "alpha", "public").conversation
    bot.sql("DROP TABLE facts")
    assert await places(kyberbot, [path, "channel://terminal/other"]) == {
        path: EffectiveLabels("alpha", Tier.PUBLIC)
    }


async def test_a_damaged_database_shows_as_a_problem(bot, kyberbot):
    bot.database.write_bytes(b"not a database" * 100)
    with pytest.raises(AgentDown, match=r"timeline\.db cannot be read"):
        await kyberbot.check()


async def test_a_second_look_sees_a_retag_made_there_or_here(bot, kyberbot, why):
    there, here = bot.add("hiring there", "alpha"), bot.add("hiring here", "alpha")
    assert len(await leaving(kyberbot, "hiring")) == 2
    assert await why(there.fact, here.fact) == [None, None]
    bot.sql("UPDATE facts SET classification = 'pii' WHERE source_path = ?", there.fact)
    assert await why(there.fact, here.fact) == [Withheld.PERSONAL, None]
    await kyberbot.library.forget(["f2"])
    assert await why(here.fact) == [Withheld.RETIRED]


@pytest.mark.parametrize("restore", [shutil.copyfile, os.replace])
async def test_a_restored_database_counts_at_once(bot, why, tmp_path, restore):
    memory = bot.add("hiring", "alpha")
    backup = shutil.copyfile(bot.database, tmp_path / "backup.db")
    with closing(sqlite3.connect(backup)) as copy, copy:
        copy.execute("UPDATE facts SET classification = 'pii'")
    assert await why(memory.fact) == [None]
    restore(backup, bot.database)
    assert await why(memory.fact) == [Withheld.PERSONAL]


async def test_kyberbot_can_checkpoint_at_once_and_soon_has_the_file_to_itself(bot, why):
    memory = bot.add("hiring", "alpha")
    assert await why(memory.fact) == [None]
    bot.add("more", "alpha")
    assert tuple(bot.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0]) == (0, 0, 0)
    log = bot.database.with_name("timeline.db-wal")
    await eventually(lambda: bot.sql("SELECT 1 FROM facts") and not log.exists())


async def test_the_loop_runs_on_while_kyberbot_holds_a_lock(bot, why):
    memory = bot.add("hiring", "alpha")
    with closing(sqlite3.connect(bot.database)) as theirs:
        theirs.executescript("PRAGMA journal_mode=DELETE; BEGIN EXCLUSIVE")
        theirs.execute("UPDATE facts SET classification = 'pii'")
        asyncio.get_running_loop().call_soon(theirs.commit)
        assert await why(memory.fact) == [Withheld.PERSONAL]


async def test_reading_does_not_hold_up_the_loop(bot, why):
    memory = bot.add("hiring", "alpha", facts=[f"fact {number}" for number in range(200)])
    ran = []
    asyncio.get_running_loop().call_soon(ran.append, "meanwhile")
    assert await why(memory.fact) == [None] and ran


async def test_a_note_that_is_forgotten_while_it_is_read_counts_as_forgotten(bot, kyberbot, why, monkeypatch):
    memory, read = bot.add("hiring", "alpha"), Timeline.read

    async def read_and_then_forget(timeline, work):
        found = await read(timeline, work)
        monkeypatch.setattr(Timeline, "read", read)
        await kyberbot.library.forget(["f1"])
        return found

    monkeypatch.setattr(Timeline, "read", read_and_then_forget)
    assert await why(memory.fact) == [Withheld.RETIRED]
