import shutil

import pytest
from msgspec.structs import replace

from arp_desktop.control.notes import (
    ExportNotes,
    ImportNotes,
    ImportProgress,
    ListNotes,
    Relabel,
    Remember,
    Retag,
)
from arp_desktop.errors import Problem
from tests.support.hosts import CHAT, Stage
from tests.support.notes import found

CLEAN = "---\nproject: alpha\nclassification: confidential\ntags: [hiring, people]\n---\nZoë joins.\n"


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        yield running


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my notés" / ".git").mkdir(parents=True)
    return tmp_path / "my notés"


async def imported(stage, folder, **labels):
    result = await stage.host.run(ImportNotes("", (str(folder),), Relabel(**labels)))
    return result.added, result.updated, result.unchanged, len(result.skipped)


async def notes(stage):
    return (await stage.host.run(ListNotes("", limit=1000))).notes


async def test_a_folder_imports_with_progress_and_a_bad_file_stops_nothing(stage, folder):
    for number in range(250):
        (folder / f"{number}.txt").write_text(f"note {number}")
    (folder / "salary.MD").write_text(CLEAN, encoding="utf-8")
    (folder / "diary.md").write_text("---\nprivate: true\n---\nDear diary")
    (folder / "empty.md").touch()
    (folder / "broken.pdf").write_text("not a PDF")
    (folder / "photo.png").write_text("not a note")
    (folder / ".git" / "hidden.md").write_text("not a note")
    assert await imported(stage, folder, project="Q2 Launch", tier="public") == (252, 0, 0, 1)
    assert {(note.project, note.tier) for note in await notes(stage)} == {
        ("q2-launch", "public"),
        ("q2-launch", "confidential"),
    }
    assert [note.text for note in await notes(stage) if note.held] == ["Dear diary"]
    assert [(e.done, e.total) for e in stage.events if isinstance(e, ImportProgress)] == [
        (200, 253),
        (253, 253),
    ]


async def test_importing_again_takes_only_what_changed_in_the_file(stage, folder):
    file = folder / "plan.md"
    file.write_text("---\nproject: alpha\n---\nOne")
    await imported(stage, folder)
    await stage.host.run(Retag("", ("1",), Relabel(tier="pii")))
    assert await imported(stage, file) == (0, 0, 1, 0)
    file.write_text("Two")
    assert await imported(stage, folder) == (0, 1, 0, 0)
    assert [(note.id, note.text, note.project, note.tier) for note in await notes(stage)] == [
        ("1", "Two", None, "pii")
    ]


async def test_an_export_gives_it_all_back_to_another_agent(stage, folder, tmp_path):
    await stage.pair(CHAT)
    await stage.ask({"text": "---\nproject: alpha\nclassification: pii\n---\n../../from a peer"})
    await stage.host.run(
        Remember("", "  Zoë 🎉\n\n---", project="2026", tags=('a: "b" 🎉', "no"), tier="pii")
    )
    assert await stage.host.run(ExportNotes("", str(folder))) == 2
    with pytest.raises(Problem, match="not empty"):
        await stage.host.run(ExportNotes("", str(folder)))
    assert await imported(stage, folder) == (0, 0, 2, 0)

    def comparable(views):
        return sorted((replace(n, id="", created_at=round(n.created_at, 2)) for n in views), key=repr)

    (tmp_path / "other").mkdir()
    async with Stage(tmp_path / "other") as other:
        await imported(other, folder)
        assert comparable(await notes(other)) == comparable(await notes(stage))
        shutil.copy(next(folder.glob("2-*")), folder / "a copy.md")
        assert await imported(other, folder) == (1, 0, 2, 0)
        assert await imported(other, folder) == (0, 0, 3, 0)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        ("\n\n" + CLEAN.replace("\n", "  \n")).encode(),
        "---\nProject: Project Alpha\nTier: Confidential\nTags: hiring, people\n...\n\nZoë joins.".encode(),
        CLEAN.replace("[hiring, people]", "\n  - hiring\n  - '#people'\nauthor: {name: Anna}").encode(),
    ],
)
async def test_a_file_as_people_save_it_imports_like_a_clean_one(stage, folder, saved):
    (folder / "note.md").write_bytes(saved)
    await imported(stage, folder)
    (note,) = await notes(stage)
    assert (note.text, note.project, note.tier, note.tags) == (
        "Zoë joins.",
        "alpha",
        "confidential",
        ("hiring", "people"),
    )


@pytest.mark.parametrize(
    ("written", "project"),
    [
        ("---\ntitle: Plan\nproject: 2026.10\n---\nGo", "2026-10"),
        ("---\nproject: null\n---\nGo", None),
        ("# Project alpha\nproject: alpha", None),
    ],
)
async def test_only_front_matter_gives_a_project(stage, folder, written, project):
    (folder / "note.md").write_text(written)
    await imported(stage, folder)
    assert [note.project for note in await notes(stage)] == [project]


@pytest.mark.parametrize(
    "written",
    [
        "---\nproject: alpha\nclassification: whatever\n---\nGo",
        "---\ntier: pii\nclassification: public\n---\nGo",
        "---\nproject: [alpha, beta]\n---\nGo",
        "---\nclassification:confidential\n---\nGo",
        "---\nproject: alpha\n\tclassification: pii\n---\nGo",
        "---\nproject: alpha\nclassification: pii\nGo",
        '+++\nclassification = "pii"\n+++\nGo',
    ],
    ids=repr,
)
async def test_a_file_that_has_become_doubtful_no_longer_leaves(stage, folder, written):
    await stage.pair()
    (folder / "note.md").write_text("Go")
    await imported(stage, folder, project="alpha")
    assert await found(stage, "Go") == ["Go"]
    (folder / "note.md").write_text(written)
    await imported(stage, folder, project="alpha")
    assert await found(stage, "Go") == []
