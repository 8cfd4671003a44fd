import json
import random
import re
import sqlite3
import time
from contextlib import closing

import pytest
from aiohttp import web

from arp_desktop.activity_words import sentence
from arp_desktop.control.activity import (
    ActivityFilter,
    CountByDay,
    EntryKind,
    EraseContent,
    ExportChain,
    GetEntries,
    ListActivity,
    VerifyActivity,
)
from arp_desktop.control.host import ChangeSettings
from arp_desktop.control.messages import Ask
from arp_desktop.control.notes import Relabel, Remember, Retag
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.protocol.audit_chain import first_altered
from arp_desktop.protocol.envelope import RESPONSE
from arp_desktop.store import audit
from tests.support.disk import files_with
from tests.support.entries import USUAL, record
from tests.support.hosts import Stage, search
from tests.support.waiting import eventually


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.pair()
        await stage.host.run(Remember("", "Hiring: an ML lead joined", project="alpha"))
        await stage.host.run(Remember("", "Hiring: the band is L6", project="alpha", tier="confidential"))
        yield stage


async def rows(stage, **wanted):
    return (await stage.host.run(ListActivity(filter=ActivityFilter(**wanted)))).rows


async def outcomes(stage, *expected):
    """Waits for these, oldest first."""

    async def reached():
        return tuple(row.outcome for row in reversed(await rows(stage))) == expected

    await eventually(reached)


def tamper(stage, statement):
    with closing(sqlite3.connect(stage.home.database)) as db, db:
        db.execute(statement)


async def ours(stage):
    return next(check for check in await stage.host.run(VerifyActivity()) if check.where == "here")


async def test_an_entry_says_exactly_what_left_and_how_much_stayed(stage):
    await stage.ask(search())
    await stage.ask(search("beta"))
    await outcomes(stage, "answered", "denied")
    denied, answered = await stage.host.run(GetEntries((1, 2, 99)))
    assert sentence(denied.row.entry) == "Mythos asked to search project beta. Only alpha is shared."
    assert sentence(answered.row.entry).endswith("alpha. 1 matching note was withheld, in whole or in part.")
    sent = [message.body["text"] for message in stage.gateway.posted]
    assert [answered.content.answer, denied.content.answer] == sent
    assert answered.content.asked == "hiring"


async def test_of_two_answers_on_one_thread_only_the_dropped_one_reads_as_not_sent(stage):
    def on_one_thread():
        return stage.deliver(stage.mythos.envelope(stage.atlas, search(), thid="thread-1"))

    await on_one_thread()
    await outcomes(stage, "answered")
    stage.gateway.overrides["/didcomm"] = lambda _: web.Response(status=503)
    await on_one_thread()
    await outcomes(stage, "answered", "sending")
    await stage.host.run(Retag("", ("1",), Relabel(private=True)))
    await outcomes(stage, "answered", "not sent", "denied")
    assert [row.entry.id for row in await rows(stage, only="answered")] == [1]
    today = (await stage.host.run(CountByDay("")))[-1]
    assert (today.answered, today.denied) == (1, 1)


async def test_our_own_request_counts_as_answered_only_once_it_is(stage):
    thread = await stage.host.run(Ask(agent="", peer="mythos", text="Hello?", wait_s=0))
    await outcomes(stage, "asked")
    assert (await stage.host.run(CountByDay("")))[-1].answered == 0
    await stage.deliver(stage.mythos.envelope(stage.atlas, {"text": "Hi."}, RESPONSE, thread.thid))
    await outcomes(stage, "asked", "answered")
    assert [sentence(row.entry) for row in await rows(stage, direction="out")] == [
        "Mythos answered your request to chat.",
        "You asked Mythos to chat.",
    ]
    assert await rows(stage, direction="in") == ()


async def test_pages_neither_skip_nor_repeat_while_entries_arrive(stage):
    await record(stage.host, stage.atlas.did, 25)
    await record(stage.host, "did:web:other.agent", 5)
    seen, more = [], True
    while more:
        page = await stage.host.run(ListActivity(agent="atlas", before=min(seen, default=None), limit=5))
        seen, more = seen + [row.entry.id for row in page.rows], page.more
        await record(stage.host, stage.atlas.did)
    assert seen == list(range(25, 0, -1))


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({"query": "ÉTÉ"}, [1]),
        ({"query": "budget KAI"}, [2]),
        ({"query": "budget mythos"}, []),
        ({"query": "100%"}, [2]),
        ({"query": "%"}, [2]),
        ({"query": "é*"}, []),
        ({"query": "[é]"}, [1]),
        ({"query": "' OR 1=1 --"}, []),
        ({"query": "shared"}, [2]),
        ({"peer": "Kai"}, [2]),
        ({"only": "denied"}, [2]),
        ({"connection_id": "conn_test"}, [1]),
    ],
)
async def test_search_and_filters(stage, wanted, found):
    await record(stage.host, stage.atlas.did, answer="un été [é] 1000")
    kai = {"peer": "did:web:kai.agent", "connection_id": "conn_kai"}
    await record(
        stage.host, stage.atlas.did, **kai, kind=EntryKind.DENIED, reason="Not shared.", asked="100% budget"
    )
    assert [row.entry.id for row in await rows(stage, **wanted)] == found


async def test_days_begin_at_local_midnight(stage):
    await record(stage.host, stage.atlas.did, 3)
    midnight = time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))
    tamper(stage, f"UPDATE audit SET at = {midnight} - iif(id = 3, 30 * 86400, id - 1)")
    days = await stage.host.run(CountByDay("", days=3))
    assert [day.answered for day in days] == [0, 1, 1]
    assert days[-1].day == time.strftime("%Y-%m-%d")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("UPDATE audit SET allowed = 0 WHERE id >= 3", "entry 3 "),
        ("UPDATE audit SET peer = 'did:web:kai.agent' WHERE id = 3", "entry 3 "),
        ("UPDATE audit SET reason = x'ff' WHERE id = 3", "entry 3 "),
        ("UPDATE audit SET obligations = '[1e999]' WHERE id = 3", "entry 3 "),
        ("UPDATE audit_content SET answer = 'nothing' WHERE entry_id = 3", "entry 3 "),
        ("DELETE FROM audit WHERE id = 3", "missing"),
    ],
)
async def test_verify_names_the_first_altered_entry(stage, change, said):
    await record(stage.host, stage.atlas.did, 5)
    assert (await ours(stage)).intact
    tamper(stage, change)
    check = await ours(stage)
    assert (check.intact, check.altered_seq) == (False, 2)
    assert said in check.report


@pytest.mark.parametrize("change", ["kind = 'failed'", "kind = 'failed', hash_version = 1"])
async def test_the_hash_covers_an_entrys_kind(stage, change):
    await record(stage.host, stage.atlas.did, 3, kind=EntryKind.DENIED)
    tamper(stage, f"UPDATE audit SET {change} WHERE seq = 1")
    assert (await ours(stage)).altered_seq == 1


async def test_erasing_leaves_no_trace_on_disk_and_an_intact_chain(stage):
    await record(stage.host, stage.atlas.did, asked="zanzibar")
    await record(stage.host, stage.atlas.did, peer="did:web:kai.agent", asked="kept")
    before = await stage.host.run(ExportChain(""))
    assert await stage.host.run(EraseContent(agent="", older_than_days=1)) == 0
    assert await stage.host.run(EraseContent(agent="", peer="mythos")) == 1
    kept, erased = await stage.host.run(GetEntries((1, 2)))
    assert (kept.content.asked, erased.content) == ("kept", None)
    assert not files_with(stage.home.path, "zanzibar")
    assert await stage.host.run(EraseContent(agent="")) == 1
    assert await stage.host.run(ExportChain("")) == before
    assert first_altered(map(json.loads, before.splitlines())) is None
    assert (await ours(stage)).intact


async def test_erasing_leaves_no_copy_in_pages_that_sqlite_rearranged(stage):
    def fill(sql):
        for number in range(5000):
            peer, asked = (
                f"did:web:p{chance.randrange(3)}.agent",
                f"zanz{number}bar " * chance.randrange(1, 60),
            )
            audit.append(sql, stage.atlas.did, audit.Record(**USUAL | {"peer": peer, "asked": asked}))

    chance, db = random.Random(3), stage.host.workspace.services.db
    await db.write(fill)
    for peer in ("p1", "p2"):
        await stage.host.run(EraseContent(agent="", peer=peer))
    kept = {entry - 1 for (entry,) in db.reader.execute("SELECT entry_id FROM audit_content")}
    assert set(map(int, re.findall(rb"zanz(\d+)bar", db.path.read_bytes()))) == kept


async def test_content_expires_and_the_chain_holds(stage, monkeypatch):
    then = time.time() - 31 * 86400
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: then)
        await record(stage.host, stage.atlas.did, asked="zanzibar")
    await record(stage.host, stage.atlas.did, asked="kept")
    await stage.host.run(ChangeSettings(content_days=30))
    kept, expired = await stage.host.run(GetEntries((1, 2)))
    assert (kept.content.asked, expired.content) == ("kept", None)
    assert not files_with(stage.home.path, "zanzibar")
    assert (await ours(stage)).intact


async def test_erasing_needs_the_click_and_an_empty_name_is_not_everything(stage):
    async def decline(confirmation):
        return False

    await record(stage.host, stage.atlas.did)
    with pytest.raises(Problem, match="not approved"):
        await dispatch(stage.host.workspace, EraseContent(agent=""), decline)
    with pytest.raises(Problem, match="one thing"):
        await stage.host.run(EraseContent(agent="", peer=""))
    assert (await stage.host.run(GetEntries((1,))))[0].content
