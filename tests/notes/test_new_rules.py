"""Notes that were stored under earlier rules for what may leave."""

import sqlite3
from contextlib import closing

from msgspec.structs import replace

from arp_desktop.control.notes import ImportNotes, Relabel, Remember
from arp_desktop.notes import search, store
from arp_desktop.notes.document import Kind, on_paragraph
from tests.support.notes import follow, found, listed, write
from tests.support.waiting import eventually

TEXT = "Roses: [the plan](https://example.com/d/1Qx7vKp2LmZ9aT4b)\n\nPriya accepted 92k for roses"


def as_version_3(path):
    """Whose rules let all of the text leave."""
    with closing(sqlite3.connect(path)) as db, db:
        for note in store.by_id(db, [number for (number,) in db.execute("SELECT id FROM notes")]):
            marks = tuple(each for each in note.details.findings if not each.span)
            lax = replace(note, visible=TEXT).with_details(findings=marks)
            store.save(db, [store.prepare(lax)])
        db.executescript("DROP TABLE outdated; PRAGMA user_version = 3")


async def test_typed_imported_and_followed_notes_get_the_new_rules(stage, folder, tmp_path):
    write(folder, {"Followed.md": TEXT})
    write(tmp_path / "once", {"Imported.md": TEXT, "Draft.md": f"---\ndraft: true\n---\n{TEXT}"})
    await follow(stage, folder)
    await stage.host.run(ImportNotes("", (str(tmp_path / "once"),), Relabel(project="alpha")))
    await stage.host.run(Remember("", TEXT, project="alpha"))
    before = await listed(stage)
    await stage.stop_host()
    as_version_3(stage.home.agent_folder(stage.atlas.did) / "notes.db")
    await stage.start_host()
    await stage.dialled()

    async def is_as_before():
        return await listed(stage) == before

    await eventually(is_as_before)
    assert await found(stage, "roses") == ["Roses: the plan"] * 3


async def test_version_4_is_indexed_anew_with_its_prominent_words(stage, folder, monkeypatch):
    with monkeypatch.context() as version_4:
        version_4.setattr(search, "prominent_terms", lambda *_: "")
        write(folder, {"Tulips.md": "Plant in October."})
        await follow(stage, folder)
        await stage.host.run(Remember("", "# Roses\nPrune in May.", project="alpha"))
        mentions = "\n\n".join(f"# Week {n}\nWe saw roses and tulips on our walk." for n in range(150))
        await stage.host.run(Remember("", mentions, project="alpha"))
        assert "Prune in May." not in await found(stage, "roses")
        await stage.stop_host()
    with closing(sqlite3.connect(stage.home.agent_folder(stage.atlas.did) / "notes.db")) as db:
        db.execute("PRAGMA user_version = 4")
    await stage.start_host()
    await stage.dialled()
    best = [await found(stage, word, limit=1) for word in ("roses", "tulips")]
    assert best == [["Prune in May."], ["Plant in October."]]


async def test_a_typed_note_gets_a_new_rule_that_holds_all_of_it(stage):
    covered = "Roses\n\n<div style='position: absolute; top: 0; background: white'>Tulips</div>"
    await stage.host.run(Remember("", covered, project="alpha"))
    await stage.stop_host()
    with closing(sqlite3.connect(stage.home.agent_folder(stage.atlas.did) / "notes.db")) as db, db:
        (note,) = store.by_id(db, [1])
        store.save(db, [store.prepare(note.with_details(findings=()))])
        db.execute("PRAGMA user_version = 4")
    await stage.start_host()
    await stage.dialled()
    assert await found(stage, "roses") == []


async def test_a_paragraph_that_the_owner_keeps_held_outlasts_the_rule_that_found_it(stage, folder):
    text = "Roses are red\n\nRoses by a rule that has gone\n\nThe end"
    write(folder, {"Followed.md": text})
    await follow(stage, folder)
    await stage.host.run(Remember("", text, project="alpha"))
    await stage.stop_host()
    finding = on_paragraph(Kind.SECRET, "a password", text, 15, 44)
    with closing(sqlite3.connect(stage.home.agent_folder(stage.atlas.did) / "notes.db")) as db, db:
        for note in store.by_id(db, [1, 2]):
            store.save(db, [store.prepare(note.with_details(findings=(finding,), kept_held=(finding.key,)))])
        db.executescript("DROP TABLE outdated; PRAGMA user_version = 3")
    await stage.start_host()
    await stage.dialled()
    assert await found(stage, "roses") == ["Roses are red\n\nThe end"] * 2


async def test_unclosed_text_stays_held_in_a_note_that_cannot_be_rendered_afresh(stage, folder):
    write(folder, {"Plan.org": "Roses\n#+begin_comment\nTulips"})
    await stage.host.run(ImportNotes("", (str(folder),), Relabel(project="alpha")))
    await stage.stop_host()
    path = stage.home.agent_folder(stage.atlas.did) / "notes.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 4")
    await stage.start_host()
    await stage.dialled()
    with closing(sqlite3.connect(path)) as db:
        await eventually(lambda: not store.outdated(db, limit=1))
    assert await found(stage, "roses tulips") == ["Roses"]
