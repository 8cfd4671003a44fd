"""A home that release 0.1.0 wrote."""

import json
from contextlib import asynccontextmanager

import msgspec
import pytest

from arp_desktop.control.notes import Forget, ImportNotes, ListNotes, Relabel
from arp_desktop.protocol.keys import PrivateKey
from tests.support.disk import files_with
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage
from tests.support.notes import follow, found, listed, write
from tests.support.released import run_released

FILES = {
    "plain.md": "---\ntags: [garden]\n---\nRoses are plain",
    "draft.md": "---\ndraft: true\n---\nRoses are a draft",
    "gone.md": "Roses have gone %% with a comment %%",
    "setup.md": "Roses have a xylophone\n\nPassword: tr0ub4dor&3-quince",
    "retagged.md": "Roses were made private",
    "guarded.md": "Roses were made confidential",
    "Private/diary.md": "Roses are in a private folder",
    "node_modules/a/README.md": "Roses are vendored",
    "plain.sync-conflict-20260105-101500-ABCDEFG.md": "Roses are in conflict",
}
SHARED = ["Roses are plain", "Roses are typed", "Roses have a xylophone", "Roses have gone"]
KEPT = ("id", "text", "project", "tier", "tags", "created_at", "source_did", "connection_id")

WRITE_HOME = """
import asyncio, json, sys
from pathlib import Path
import msgspec
from arp_desktop.control.notes import *
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, search

async def main(place, folder):
    async with Stage(Path(place)) as stage:
        run = stage.host.run
        await stage.pair(SHARE_ALPHA | CHAT)
        await run(ImportNotes("", (folder,), Relabel(project="alpha")))
        ids = {note.text: note.id for note in (await run(ListNotes(""))).notes}
        await run(Retag("", (ids["Roses were made private"],), Relabel(private=True)))
        await run(Retag("", (ids["Roses were made confidential"],), Relabel(tier="confidential")))
        await run(Remember("", "Roses are typed", project="alpha", tags=("Zoë",), tier="public"))
        await stage.ask({"text": "Roses, says a peer"})
        assert "quince" in str(await stage.ask(search(query="roses", limit=50)))
        print(json.dumps({
            "notes": msgspec.to_builtins((await run(ListNotes(""))).notes),
            "port": stage.gateway.port,
            "keychain": stage.keychain.secrets,
            "parties": {p.did: (p.owner_did, p.key.reveal()) for p in (stage.atlas, stage.mythos)},
        }))

asyncio.run(main(*sys.argv[1:]))
"""


@asynccontextmanager
async def upgraded(place, old):
    stage = Stage(place)
    stage.gateway.port = old["port"]
    stage.keychain.secrets.update(old["keychain"])
    for party in (stage.atlas, stage.mythos):
        party.owner_did, key = old["parties"][party.did]
        party.key = PrivateKey.from_multibase(key)
    stage.gateway.list(stage.atlas, stage.mythos, SHARE_ALPHA | CHAT)
    async with stage.gateway:
        await stage.start_host()
        try:
            await stage.dialled()
            yield stage
        finally:
            await stage.stop_host()


@pytest.fixture
def old(tmp_path, folder):
    write(folder, FILES)
    printed = run_released(WRITE_HOME, tmp_path / "release", tmp_path, folder)
    (folder / "gone.md").unlink()
    return json.loads(printed)


async def test_it_opens_whole_and_its_notes_are_held_like_new_ones(tmp_path, old):
    async with upgraded(tmp_path, old) as stage:
        assert sorted(await found(stage, "roses", limit=50)) == SHARED
        notes = msgspec.json.decode(msgspec.json.encode((await stage.host.run(ListNotes(""))).notes))
        assert [[note[field] for field in KEPT] for note in notes] == [
            [note[field] for field in KEPT] for note in old["notes"]
        ]
        assert (await listed(stage, held=True)).keys() >= {"draft", "setup", "diary", "README"}

        assert "notes.v1.backup" in {path.name for path in files_with(stage.home.path, "ylophone")}
        await stage.host.run(Forget("", ((await listed(stage))["setup"].id,)))
        assert files_with(stage.home.path, "ylophone") == []


@pytest.mark.parametrize("again", ["import", "follow"])
async def test_its_retags_survive_and_no_note_is_doubled(tmp_path, folder, old, again):
    async with upgraded(tmp_path, old) as stage:
        if again == "follow":
            await follow(stage, folder)
        else:
            await stage.host.run(ImportNotes("", (str(folder),), Relabel(project="alpha")))
        assert sorted(await found(stage, "roses", limit=50)) == SHARED[:-1]
        assert (await stage.host.run(ListNotes(""))).total == len(old["notes"])
