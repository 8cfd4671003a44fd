"""A home that release 0.1.0 wrote."""

import json
import sqlite3
from contextlib import asynccontextmanager, closing

import msgspec
import pytest

from arp_desktop.control.notes import Forget, ImportNotes, ListNotes, NoteFilter, Relabel
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.store import MIGRATIONS
from arp_desktop.notes.withdrawals import carry_over
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.store.carrying import carry
from arp_desktop.store.database import Database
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
    "forgotten.md": "Roses were forgotten",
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
        await run(Forget("", (ids["Roses were forgotten"],)))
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


async def read(stage, folder, how="follow"):
    if how == "follow":
        await follow(stage, folder)
    else:
        await stage.host.run(ImportNotes("", (str(folder),), Relabel(project="alpha")))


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
async def test_its_retags_survive_and_what_it_forgot_is_held(tmp_path, folder, old, again):
    async with upgraded(tmp_path, old) as stage:
        await listed(stage)
        await read(stage, folder, again)
        write(folder, {"later.md": "Roses are written later"})
        await read(stage, folder, again)
        shared = sorted([*SHARED[:-1], "Roses are written later"])
        assert sorted(await found(stage, "roses", limit=50)) == shared
        assert (await stage.host.run(ListNotes(""))).total == len(old["notes"]) + 2
        assert "forgot" in (await listed(stage, held=True))["forgotten"].held[0].reason


@pytest.mark.parametrize(
    ("forgotten", "held"),
    [
        ((), set()),
        (("a/1.md",), {"1", "unimported"}),
        (("b/3.md", "b/4.md"), {"3", "4", "unimported"}),
        (("c/6.md",), {"6", "unimported"}),
        (("a/2.md",), {"2", "unimported"}),
    ],
)
async def test_a_gap_anywhere_in_the_ids_holds_the_files_that_have_no_note(tmp_path, folder, forgotten, held):
    imported = ["a/1.md", "a/2.md", "b/3.md", "b/4.md", "c/5.md", "c/6.md"]
    write(folder, {name: f"Roses in {name}" for name in (*imported, "d/unimported.md")})
    database = Database(tmp_path / "notes.db", MIGRATIONS[:1])
    insert = """INSERT INTO notes (source_path, project, tier, tags, created_at, origin, text)
        VALUES (?1, 'alpha', 'internal', '[]', 0, ?2, 'Roses in ' || ?1)"""
    await database.write(
        lambda db: db.executemany(insert, [(name, (folder / name).as_uri()) for name in imported]).close()
    )
    await database.write(
        lambda db: db.executemany("DELETE FROM notes WHERE source_path = ?", zip(forgotten)).close()
    )
    await database.close()
    notebook = Notebook(tmp_path)
    try:
        await (await notebook.follow(str(folder), "alpha", {})).first_look()
        assert {note.title for note in (await notebook.page(NoteFilter(held=True), 0, 10)).notes} == held
    finally:
        await notebook.close()


async def test_a_note_that_a_restore_narrows_is_still_checked_against_its_file(tmp_path, folder):
    write(folder, {"draft.md": "---\ndraft: true\n---\nRoses"})
    insert = """INSERT INTO notes (source_path, project, tier, tags, created_at, origin, text)
        VALUES ('note://1', 'alpha', ?, '[]', 0, ?, 'Roses')"""
    for name, tier in (("notes.db", "internal"), ("here.db", "confidential")):
        await Database(tmp_path / name, MIGRATIONS[:1]).close()
        with closing(sqlite3.connect(tmp_path / name)) as db, db:
            db.execute(insert, (tier, (folder / "draft.md").as_uri()))
    await carry(tmp_path / "here.db", tmp_path / "notes.db", MIGRATIONS, carry_over)
    notebook = Notebook(tmp_path)
    try:
        (note,) = (await notebook.page(NoteFilter(), 0, 10)).notes
        assert note.effective_labels.held and note.effective_labels.tier == "confidential"
    finally:
        await notebook.close()
