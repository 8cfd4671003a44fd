"""An answer is checked against its notes, and their files, at the last moment."""

import json
import os

import msgspec
import pytest

from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.notes import EditNote, Forget, Relabel, Remember, Retag
from arp_desktop.notes.folders.follower import Follower
from arp_desktop.policy.connection import Allowance
from arp_desktop.protocol.grant import RawObligation
from tests.answerers.asking import leaving
from tests.support.answers import is_denial
from tests.support.connections import overwrite
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, grant, search
from tests.support.notes import follow, found, stuck, write
from tests.support.waiting import eventually

OLD, NEW = "Hiring: we favour the zebra", "Hiring: we favour the okapi"


@pytest.fixture
async def stage(tmp_path, monkeypatch):
    """Unpaired, and deaf to changes in folders."""
    monkeypatch.setattr(Follower, "_heard", lambda *_: None)
    async with Stage(tmp_path) as running:
        yield running


@pytest.fixture(params=["typed", "followed"])
async def edit(request, stage, folder):
    """There is a note in alpha, and this changes it. A file keeps its size and its time."""
    if request.param == "typed":
        note = (await stage.host.run(Remember("", OLD, project="alpha"))).note
        return lambda: stage.host.run(EditNote("", note.id, NEW))
    write(folder, {"a.md": OLD})
    await follow(stage, folder)

    async def edit_file():
        status = (folder / "a.md").stat()
        write(folder, {"a.md": NEW})
        os.utime(folder / "a.md", ns=(status.st_atime_ns, status.st_mtime_ns))

    return edit_file


async def test_a_missed_event_changes_nothing(stage, edit):
    await stage.pair()
    (item,) = (await stage.ask(search()))["items"]
    await edit()
    read = await stage.ask(
        {"action": "notes.read", "collection_id": "alpha", "source_path": item["source_path"]}
    )
    assert read["item"]["content"] == NEW
    assert (await found(stage, "zebra"), await found(stage, "hiring")) == ([], [NEW])


@pytest.mark.parametrize("allowed_by", ["the click", "new terms", "a click on another prompt"])
async def test_an_edit_during_a_prompt_keeps_the_old_text_home(stage, edit, allowed_by):
    await stage.list_only(CHAT)
    thid = await stage.send(search())
    approval = await stage.approval()
    assert "zebra" in approval.would_send
    await edit()
    if allowed_by == "the click":
        await stage.host.run(DecideApproval(approval.id, "once"))
    elif allowed_by == "new terms":
        await overwrite(stage.connections, "conn_test", terms=grant(SHARE_ALPHA))
    else:
        await stage.send(search())

        async def of_the_new_text():
            return [each for each in await stage.host.run(ListApprovals()) if "okapi" in each.would_send]

        await stage.host.run(DecideApproval((await eventually(of_the_new_text))[-1].id, "hour"))
    assert "zebra" not in json.dumps(await stage.answer(thid))


@pytest.mark.parametrize("restart", [False, True])
async def test_an_edit_drops_an_answer_that_waits_to_be_sent(stage, edit, restart):
    await stage.pair()
    thid = await stuck(stage, search())
    await edit()
    if restart:
        await stage.restart()
    stage.gateway.overrides.clear()
    assert is_denial(await stage.answer(thid))


@pytest.mark.parametrize("change", ["nothing", "project", "tier", "obligation", "allowance"])
async def test_a_waiting_answer_leaves_only_on_the_terms_it_was_made_under(stage, change):
    note = (await stage.host.run(Remember("", OLD, project="alpha"))).note
    if change == "allowance":
        await stage.list_only(CHAT)
        await overwrite(stage.connections, "conn_test", allowances=(Allowance("notes.search", "alpha", 0),))
    else:
        await stage.pair()
    thid = await stuck(stage, search())
    match change:
        case "project":
            await stage.host.run(Retag("", (note.id,), Relabel(project="beta")))
        case "tier":
            await stage.host.run(Retag("", (note.id,), Relabel(tier="confidential")))
        case "obligation":
            redacting = (RawObligation("redact_regex", {"pattern": "zebra"}),)
            terms = msgspec.structs.replace(grant(SHARE_ALPHA), obligations=redacting)
            await overwrite(stage.connections, "conn_test", terms=terms)
        case "allowance":
            await overwrite(stage.connections, "conn_test", allowances=())
    stage.gateway.overrides.clear()
    assert is_denial(await stage.answer(thid)) == (change != "nothing")


IGNORING = {
    "ignored": {".arpignore": "a.md"},
    "ignored beside it": {"sub/deep/.arpignore": "/a.md"},
    "a folder above it ignored": {".arpignore": "sub/", "sub/deep/.arpignore": "!a.md"},
    "a list that cannot be used": {"sub/.arpignore": "x" * 300_000},
}
LINKED = {"the file a link": "sub/deep/a.md", "a subfolder a link": "sub", "the folder a link": ""}


@pytest.mark.parametrize("change", ["a mark at its end", *IGNORING, *LINKED, "its folder's project"])
async def test_a_waiting_answer_is_dropped_although_its_text_is_still_there(stage, folder, tmp_path, change):
    write(folder, {"sub/deep/a.md": OLD})
    await follow(stage, folder)
    await stage.pair()
    thid = await stuck(stage, search())
    match change:
        case "a mark at its end":
            write(folder, {"sub/deep/a.md": f"{OLD}\n\n#private"})
        case _ if change in IGNORING:
            write(folder, IGNORING[change])
        case _ if change in LINKED:
            if os.name != "posix":
                pytest.skip("links need a privilege on Windows")
            moved = folder / LINKED[change]
            moved.symlink_to(moved.rename(tmp_path / "outside"))
        case "its folder's project":
            # As between following it anew and reading its files.
            (follower,) = stage.hosted.bridge.answerer.library.followers.values()
            follower.folder = follower.folder._replace(project="beta")
    stage.gateway.overrides.clear()
    assert is_denial(await stage.answer(thid))


async def test_a_note_that_is_forgotten_during_a_search_is_not_found(stage):
    note = (await stage.host.run(Remember("", OLD, project="alpha"))).note
    agent = stage.hosted.bridge.answerer
    assert await leaving(agent, "zebra") == [OLD]
    database = agent.library.storage.database

    async def scan_then_forget(search):
        del database.scan
        matches = await database.scan(search)
        await stage.host.run(Forget("", (note.id,)))
        return matches

    database.scan = scan_then_forget
    assert await leaving(agent, "zebra") == []
