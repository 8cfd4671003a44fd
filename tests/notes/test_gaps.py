"""Files that may be notes which release 0.1.0 forgot, in homes that it wrote."""

import json
import shutil
import time
from contextlib import asynccontextmanager

import pytest

from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.notes import FollowFolder, Forget, Release
from arp_desktop.notes.gaps import DOUBT
from arp_desktop.system.birth import made_after
from tests.notes.test_upgrade import read, upgraded
from tests.support.notes import found, listed, write
from tests.support.released import run_released

FILES = {
    "garden/a.md": "Roses climb",
    "garden/b.md": "Roses wilt",
    "garden/c.md": "Roses bloom",
    "diary/monday.md": "Roses upset me",
    "diary/tuesday.md": "Roses cheered me",
    "work/plan.md": "Roses sell",
    "shop/list.md": "Roses cost",
}

WRITE_HOME = """
import asyncio, json, sys
from pathlib import Path
from arp_desktop.control.notes import *
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage

async def main(place, imports, forgotten):
    async with Stage(Path(place)) as stage:
        run = stage.host.run
        await stage.pair(SHARE_ALPHA | CHAT)
        for path in json.loads(imports):
            await run(ImportNotes("", (path,), Relabel(project="alpha")))
        for note in (await run(ListNotes(""))).notes:
            if note.text in json.loads(forgotten):
                await run(Forget("", (note.id,)))
        print(json.dumps({
            "port": stage.gateway.port,
            "keychain": stage.keychain.secrets,
            "parties": {p.did: (p.owner_did, p.key.reveal()) for p in (stage.atlas, stage.mythos)},
        }))

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def after(tmp_path, folder):
    """Opens a home in which 0.1.0 made these imports, and then forgot the files with this start."""
    write(folder, FILES)

    @asynccontextmanager
    async def open_home(imports, forgot):
        paths = json.dumps([str(folder / each) for each in imports])
        texts = json.dumps([text for name, text in FILES.items() if name.startswith(forgot)])
        old = json.loads(run_released(WRITE_HOME, tmp_path / "release", tmp_path, paths, texts))
        async with upgraded(tmp_path, old) as stage:
            await listed(stage)
            yield stage

    return open_home


async def held(stage):
    notes = await listed(stage, held=True)
    assert all([hold.reason for hold in note.held] == [DOUBT.reason] for note in notes.values())
    return set(notes)


@pytest.mark.parametrize(
    ("imports", "how"),
    [
        (["diary"], "follow"),
        (["diary"], "import"),
        (["garden", "diary"], "follow"),
        (["garden/b.md", "diary", "garden/c.md"], "follow"),
    ],
)
async def test_a_whole_import_that_was_forgotten_is_held(after, folder, imports, how):
    async with after(imports, forgot="diary") as stage:
        await read(stage, folder / "diary", how)
        assert await found(stage, "upset cheered") == []
        assert await held(stage) == {"monday", "tuesday"}


@pytest.mark.parametrize("by_replacing", [False, True])
async def test_a_file_that_was_edited_since_is_held_and_other_folders_are_not(after, folder, by_replacing):
    async with after(["garden"], forgot="garden/b") as stage:
        write(folder, {"garden/b.tmp" if by_replacing else "garden/b.md": "Roses wilt sadly"})
        if by_replacing:
            (folder / "garden/b.tmp").replace(folder / "garden/b.md")
        await read(stage, folder)
        assert await found(stage, "wilt") == []
        assert await held(stage) == {"b"}


async def test_a_home_that_forgot_nothing_holds_nothing(after, folder):
    async with after(["garden"], forgot=()) as stage:
        asked = await stage.host.run(GetQuestion.about(FollowFolder("", str(folder), "alpha")))
        assert "0.1.0" not in str(asked.details)
        await read(stage, folder)
        assert len(await found(stage, "roses", limit=50)) == len(FILES)


async def test_a_new_folder_is_not_held_but_for_old_files_in_it(after, folder):
    if not made_after(str(folder), time.time_ns() - 10**12):
        pytest.skip("needs a drive that keeps when a file was made")
    async with after(["diary"], forgot="diary") as stage:
        write(folder, {"new/fresh.md": "Roses are fresh"})
        shutil.copy2(folder / "diary/monday.md", folder / "new")
        (folder / "diary/tuesday.md").rename(folder / "new/moved.md").write_text("Roses were edited")
        await read(stage, folder / "new")
        assert await held(stage) == {"monday", "moved"}


@pytest.mark.parametrize("how", ["follow", "import"])
async def test_what_appears_later_is_not_held_but_what_was_only_left_out_is(after, folder, how):
    async with after(["diary"], forgot="diary") as stage:
        write(folder, {".arpignore": "diary/\nplan.md"})
        await read(stage, folder, how)
        before = await held(stage)
        assert before == {"a", "b", "c", "list"}
        write(folder, {".arpignore": "", "garden/later.md": "Roses came later"})
        await read(stage, folder, how)
        assert await held(stage) - before == {"monday", "tuesday", "plan"}
        assert await found(stage, "roses") == ["Roses came later"]


async def test_a_subfolder_that_was_left_out_is_in_doubt_only_once(after, folder):
    async with after(["diary"], forgot="diary") as stage:
        write(folder, {".arpignore": "diary/"})
        await read(stage, folder)
        write(folder, {".arpignore": ""})
        await read(stage, folder)
        write(folder, {"diary/friday.md": "Roses came later"})
        await read(stage, folder)
        assert await found(stage, "roses") == ["Roses came later"]


async def test_forgetting_other_files_does_not_end_the_doubt(after, folder):
    async with after(["diary"], forgot="diary") as stage:
        await read(stage, folder / "garden")
        notes = await listed(stage)
        await stage.host.run(Forget("", (notes["a"].id, notes["b"].id)))
        await read(stage, folder / "diary")
        assert await held(stage) == {"c", "monday", "tuesday"}


async def test_the_preview_tells_of_it_and_one_release_shares_that_folder_alone(after, folder):
    # Alike, so that one would be held for resembling another.
    weeks = {f"{place}/week {n}.txt": n for place, n in (("garden", "x"), ("garden", "y"), ("work", "z"))}
    write(folder, {name: f"Roses were watered and fed as usual in week {n}" for name, n in weeks.items()})
    async with after(["diary"], forgot="diary") as stage:
        run = stage.host.run
        asked = await run(GetQuestion.about(FollowFolder("", str(folder / "garden"), "alpha")))
        assert asked.details[-1].startswith("5 files will be held")
        await read(stage, folder / "garden")
        await run(Release("", reason=DOUBT.reason))
        assert await held(stage) == set()
        await read(stage, folder / "work")
        await read(stage, folder / "diary")
        assert await held(stage) == {"plan", "week z", "monday", "tuesday"}
        assert len(await found(stage, "roses", limit=50)) == 5
