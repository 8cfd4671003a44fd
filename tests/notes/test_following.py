"""A followed folder, through a real host."""

import os
import shutil
import sys

import pytest

from arp_desktop.control.folders import ListLeftOut, LookAtFolder, UnfollowFolder
from arp_desktop.control.notes import DescribeNotes, EditNote, Forget, ImportNotes, Relabel, Retag, Unforget
from arp_desktop.errors import Problem
from tests.support.disk import files_with
from tests.support.notes import follow, found, listed, shows, write
from tests.support.waiting import eventually

PLAN = (
    "The greenhouse opens in March. Its glass comes from the old railway station, its benches are oak.\n\n"
    "Watering is automatic on weekdays. At weekends a volunteer opens the vents and checks the seedlings."
)
needs_links = pytest.mark.skipif(os.name != "posix", reason="links need a privilege on Windows")


async def described(stage):
    (folder,) = (await stage.host.run(DescribeNotes(""))).folders
    return folder


async def retag(stage, title, **change):
    await stage.host.run(Retag("", ((await listed(stage))[title].id,), Relabel(**change)))


async def test_new_edited_renamed_moved_and_deleted_files_show(stage, folder):
    write(folder, {"Plan.md": "We plant in March"})
    assert (await follow(stage, folder)).folder.notes == 1
    first = (await listed(stage))["Plan"]
    write(folder, {"Plan.md": "We plant in April", "deep/er/Budget.txt": "Seeds cost little"})
    await shows(stage, {"Plan": "We plant in April", "Budget": "Seeds cost little"})
    (folder / "Plan.md").rename(folder / "deep" / "Schedule.md")
    await shows(stage, {"Schedule": "We plant in April", "Budget": "Seeds cost little"})
    assert (await listed(stage))["Schedule"].id == first.id
    (folder / "deep").rename(folder / "shallow")
    write(folder, {"shallow/er/Budget.txt": "Seeds cost much"})
    await shows(stage, {"Schedule": "We plant in April", "Budget": "Seeds cost much"})
    shutil.rmtree(folder / "shallow")
    await shows(stage, {})
    assert await found(stage, "seeds plant") == []


async def test_what_changed_while_the_app_was_stopped_shows_and_we_never_write_there(stage, folder):
    write(folder, {"Kept.md": "Roses stay", "Edited.md": "Roses are red", "Deleted.md": "Roses wilt"})
    await follow(stage, folder)
    await stage.stop_host()
    write(folder, {"Edited.md": "Roses are tan", "New.md": "Roses arrive"})
    (folder / "Deleted.md").unlink()
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
    await stage.restart()
    assert sorted(await found(stage, "roses")) == ["Roses are tan", "Roses arrive", "Roses stay"]
    await stage.host.run(Forget("", ((await listed(stage))["Kept"].id,)))
    assert await stage.host.run(UnfollowFolder("", str(folder))) == 2
    assert await found(stage, "roses") == []
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))} == before


async def test_only_ticked_subfolders_are_projects(stage, folder):
    write(folder, {"Alpha/a.md": "Roses in alpha", "Beta/b.md": "Roses in beta", "top.md": "Roses on top"})
    offered = (await stage.host.run(LookAtFolder("", str(folder)))).subfolders
    assert [(each.name, each.project, each.shared_with) for each in offered] == [
        ("Alpha", "alpha", (stage.mythos.did,)),
        ("Beta", "beta", ()),
    ]
    await follow(stage, folder, subfolders=("Alpha",))
    write(folder, {"Project Alpha/later.md": "Roses later"})
    await eventually(lambda: listed(stage, query="later"))
    projects = {title: note.project for title, note in (await listed(stage)).items()}
    assert projects == {"a": "alpha", "b": None, "top": None, "later": None}
    assert await found(stage, "roses") == ["Roses in alpha"]
    (folder / "Alpha" / "a.md").rename(folder / "Beta" / "a.md")
    assert await found(stage, "roses") == []
    await follow(stage, folder, subfolders=("Beta",))
    assert (await listed(stage))["a"].project == "beta"


async def test_front_matter_never_puts_a_followed_file_in_another_project(stage, folder):
    named = "---\nproject: {}\n---\nRoses"
    files = {"Alpha/b.md": "beta", "Beta/a.md": "alpha", "Unticked/c.md": "alpha", "Alpha/same.md": "Alpha"}
    write(folder, {name: named.format(project) + f" {name}" for name, project in files.items()})
    await follow(stage, folder, subfolders=("Alpha", "Beta"))
    assert await found(stage, "roses") == ["Roses Alpha/same.md"]
    assert {title: note.held[0].reason for title, note in (await listed(stage, held=True)).items()} == {
        "b": "it names the project beta, and its folder is alpha",
        "a": "it names the project alpha, and its folder is beta",
    }


async def test_all_that_is_left_out_is_named_with_its_reason(stage, folder):
    reasons = {
        ".hidden.md": "is hidden",
        "Plan.sync-conflict-20260105-101500-ABCDEFG.md": "is a sync conflict's copy",
        "Plan (Anna's conflicted copy 2026-01-05).md": "is a sync conflict's copy",
        "Plan.md~": "is a backup or a copy",
        "Plan - Copy.md": "is a backup or a copy",
        "~$Plan.docx": "is a backup or a copy",
        "node_modules/": "holds other people's or generated files",
        ".Away.md.icloud": "is in iCloud, and not downloaded to this computer",
        "Slides.key": "is not Markdown, text, PDF, HTML or Word (.docx)",
        "Journal/": "is listed in .arpignore",
        "notes/salaries.MD": "is listed in .arpignore",
    }
    write(folder, {name + "a.md" * name.endswith("/"): "Roses stay home" for name in reasons})
    write(folder, {"Plan.md": "Roses", "Broken.pdf": "Roses", ".arpignore": "journal/\r\n  Salaries.md \r\n"})
    followed = await follow(stage, folder)
    left_out = {each.path: each.why for each in followed.left_out}
    assert "PDF" in left_out.pop("Broken.pdf") and left_out == reasons | {".arpignore": "is hidden"}
    assert followed.folder.left_out == len(reasons) + 2
    assert await found(stage, "roses") == ["Roses"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_new_line_in_arpignore_counts_at_once(stage, folder, encoding):
    write(folder, {"a/Zoë.md": "Roses"})
    await follow(stage, folder)
    (folder / ".arpignore").write_text("a\\zoë.md\n", encoding=encoding)
    assert await found(stage, "roses") == []
    await shows(stage, {})
    (folder / ".arpignore").unlink()
    await shows(stage, {"Zoë": "Roses"})


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Plan [old].md", "Plan [old].md"),
        ("[2024] HR/", "a/[2024] HR/Plan.md"),
        ("a\\[old] Plan.md", "a/[old] Plan.md"),
        ("#hiring.md", "#hiring.md"),
        ("!Inbox/", "!Inbox/Plan.md"),
        ('"My plan.md"', "My plan.md"),
        ('"{folder}/a/Plan.md"', "a/Plan.md"),
    ],
)
async def test_a_name_that_is_pasted_into_arpignore_is_left_out(stage, folder, line, name):
    rules = f"# Open.md\n{line.format(folder=folder)}\n\nO*.md\n!Open.md"
    write(folder, {name: "Roses stay home", "Open.md": "Roses", ".arpignore": rules})
    await follow(stage, folder)
    assert await found(stage, "roses") == ["Roses"]


@needs_links
async def test_a_link_never_leads_out_of_the_folder(stage, folder, tmp_path):
    write(tmp_path / "outside", {"diary.md": "Roses outside", "same.md": "Roses inside"})
    write(folder, {"sub/same.md": "Roses inside"})
    (folder / "file.md").symlink_to(tmp_path / "outside" / "diary.md")
    (folder / "dir").symlink_to(tmp_path / "outside")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.md")
    await follow(stage, folder)
    assert await found(stage, "roses") == ["Roses inside"]
    shutil.rmtree(folder / "sub")
    (folder / "sub").symlink_to(tmp_path / "outside")
    assert "Roses outside" not in await found(stage, "roses")
    await shows(stage, {})


@pytest.mark.parametrize("leaves_mount_point", [False, True])
async def test_an_unplugged_drive_holds_its_notes_and_erases_nothing(stage, folder, leaves_mount_point):
    if leaves_mount_point and os.name == "nt":
        pytest.skip("a drive leaves no folder behind on Windows")
    write(folder, {"Plan.md": "Roses", "Diary.md": "Roses again"})
    await follow(stage, folder)
    await retag(stage, "Diary", private=True)
    before = await listed(stage)
    away = folder.rename(folder.with_name("away"))
    if leaves_mount_point:
        folder.mkdir()
    assert await found(stage, "roses") == []
    await stage.restart()
    assert "unplugged" in (await described(stage)).trouble
    assert (await listed(stage)).keys() == before.keys()
    if leaves_mount_point:
        folder.rmdir()
    away.rename(folder)
    await eventually(lambda: found(stage, "roses"))
    assert await listed(stage) == before


async def test_a_file_that_cannot_be_read_now_is_held_until_it_can(stage, folder):
    write(folder, {"Plan.md": "Roses"})
    await follow(stage, folder)
    (folder / "Plan.md").write_bytes(b"Roses \xff\xfe\0")
    assert await found(stage, "roses") == []
    (hold,) = (await eventually(lambda: listed(stage, held=True)))["Plan"].held
    assert hold.reason.startswith("its file is not") and not hold.key
    write(folder, {"Plan.md": "Roses again"})
    await eventually(lambda: found(stage, "again"))


def edit(path):
    path.write_text(PLAN.replace("March", "May") + "\n\nThe key hangs in the shed.")


def rename(path):
    path.rename(path.with_name("Other.md"))


def move_and_edit(path):
    (path.parent / "sub").mkdir()
    edit(path.parent / "sub" / "Other.md")
    path.unlink()


def save_through_a_copy(path):
    edit(path.with_name("new.tmp"))
    path.with_name("new.tmp").replace(path)


def rewrite(path):
    path.write_text("A greenhouse, in wholly other words.")


def rename_and_rewrite(path):
    rewrite(path)
    rename(path)


def copy(path):
    shutil.copy(path, path.with_name("Other.md"))


CHANGES = [edit, rename, move_and_edit, save_through_a_copy, rewrite, rename_and_rewrite, copy]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("decision", ["private", "project", "tier", "forget"])
async def test_the_owners_decision_survives(stage, folder, change, decision):
    write(folder, {"Plan.md": PLAN, "Open.md": "Roses"})
    await follow(stage, folder)
    if decision == "forget":
        await stage.host.run(Forget("", ((await listed(stage))["Plan"].id,)))
    else:
        await retag(
            stage, "Plan", **{decision: {"private": True, "project": "beta", "tier": "pii"}[decision]}
        )
    await stage.stop_host()
    # Written first, since on a drive with no times of birth it could pass for the file whose inode it gets.
    write(folder, {"New.md": "An unrelated greenhouse"})
    change(folder / "Plan.md")
    await stage.restart()
    assert await found(stage, "greenhouse") == ["An unrelated greenhouse"]
    await stage.host.run(UnfollowFolder("", str(folder)))
    await follow(stage, folder)
    assert await found(stage, "greenhouse") == ["An unrelated greenhouse"]


@pytest.mark.skipif(sys.platform != "linux", reason="the others do not hand out an inode again")
async def test_a_new_file_that_gets_the_inode_of_a_private_one_is_shared(stage, folder):
    write(folder, {"Plan.md": PLAN, "Open.md": "Roses"})
    await follow(stage, folder)
    await retag(stage, "Plan", private=True)
    await stage.stop_host()
    inode = (folder / "Plan.md").stat().st_ino
    (folder / "Plan.md").unlink()
    for number in range(200):
        (new := folder.parent / f"new {number}").write_text("An unrelated greenhouse")
        if new.stat().st_ino == inode:
            break
    else:
        pytest.skip("this drive gave the inode to no new file")
    new.rename(folder / "New.md")
    await stage.restart()
    assert await found(stage, "greenhouse") == ["An unrelated greenhouse"]


@pytest.mark.parametrize("change", [edit, rename, move_and_edit, rewrite, copy])
@pytest.mark.parametrize("decision", ["private", "forget"])
async def test_the_owners_decision_survives_importing_again(stage, folder, change, decision):
    write(folder, {"Plan.md": PLAN, "Open.md": "Roses"})
    importing = ImportNotes("", (str(folder),), Relabel(project="alpha"))
    await stage.host.run(importing)
    if decision == "forget":
        await stage.host.run(Forget("", ((await listed(stage))["Plan"].id,)))
    else:
        await retag(stage, "Plan", private=True)
    change(folder / "Plan.md")
    await stage.host.run(importing)
    assert await found(stage, "greenhouse") == []
    await follow(stage, folder)
    assert await found(stage, "greenhouse roses") == ["Roses"]


async def test_importing_again_holds_the_notes_whose_files_have_gone_or_broken(stage, folder):
    write(folder, {"Gone.md": "Roses wilt", "Broken.md": "Roses break", "Kept.md": "Roses stay"})
    importing = ImportNotes("", (str(folder),), Relabel(project="alpha"))
    await stage.host.run(importing)
    (folder / "Gone.md").unlink()
    (folder / "Broken.md").write_bytes(b"\xff\0\xfe")
    assert len(await found(stage, "roses")) == 3
    assert (await stage.host.run(importing)).held == 2
    assert await found(stage, "roses") == ["Roses stay"]
    assert (await listed(stage, held=True))["Gone"].held[0].reason == "its file has gone"


async def test_a_forgotten_file_leaves_no_text_and_can_be_taken_in_again(stage, folder):
    write(folder, {"Plan.md": PLAN})
    await follow(stage, folder)
    assert await found(stage, "railway") and files_with(stage.home.path, "railway")
    await stage.host.run(Forget("", ((await listed(stage))["Plan"].id,)))
    assert files_with(stage.home.path, "railway") == []
    (left_out,) = await stage.host.run(ListLeftOut("", str(folder)))
    assert (left_out.path, left_out.why) == ("Plan.md", "was forgotten")
    await stage.host.run(Unforget("", str(folder / "Plan.md")))
    assert await found(stage, "railway")


async def test_a_followed_note_is_edited_in_its_file_and_folders_do_not_overlap(stage, folder):
    write(folder, {"sub/Plan.md": "Roses"})
    await follow(stage, folder)
    with pytest.raises(Problem, match="follows"):
        await stage.host.run(EditNote("", (await listed(stage))["Plan"].id, "Tulips"))
    for other in (folder / "sub", folder.parent):
        with pytest.raises(Problem, match="overlaps"):
            await follow(stage, other, "beta")
