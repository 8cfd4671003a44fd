import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QListWidget

from arp_desktop.control.notes import DescribeNotes, FollowFolder
from arp_desktop.ui.notes.page import NotesPage
from tests.support.answers import contents
from tests.support.hosts import search
from tests.support.vault import PASSWORD, vault, write
from tests.support.waiting import eventually
from tests.support.widgets import click, dialog, drop, find_button, pick_file, says, screenshot, words
from tests.ui.sharing.using import field, lines, lists, press, unnamed

__all__ = ["vault"]


@pytest.fixture
async def page(stage, app):
    await stage.pair()
    app.window.go_to(stage.atlas.did, "Notes", None)
    return app.window.findChild(NotesPage)


@pytest.fixture
async def following(stage, page, vault):
    await stage.host.run(FollowFolder("", str(vault / "Alpha"), "alpha"))
    await says(page, "Up to date")
    return page


@pytest.fixture
def opened(browser):
    QDesktopServices.setUrlHandler("file", browser, "open")
    yield browser.opened
    QDesktopServices.unsetUrlHandler("file")


def choose(menu, label):
    next(action for action in menu.actions() if action.text() == label).trigger()


def select(view, saying):
    view.selectRow(next(row for row, line in enumerate(lines(view)) if saying in line))


async def found(stage, query):
    return " ".join(contents(await stage.ask(search(query=query))))


async def test_a_dropped_folder_is_followed_once_the_owner_knows_who_will_see_it(app, stage, page, vault):
    drop(app.window, paths=[vault / "Alpha"])
    form = await dialog("Follow Alpha with Atlas")
    await says(form, "alpha is shared with Mythos.")
    await screenshot(form, "follow")
    assert not unnamed(form)
    await click(form, "Follow")
    await click(await dialog("mythos.agent will be able to see up to 3 more notes"), "Cancel")
    assert not (await stage.host.run(DescribeNotes(""))).folders
    await click(form, "Follow")
    await click(await dialog("mythos.agent will be able to see"), "Follow")
    await says(page, "Up to date\n3 notes · 2 with something held · project alpha")
    await screenshot(app.window, "notes-following")
    assert not unnamed(page)
    assert sorted(line.split("\n")[:2] for line in lines(page.list)) == [
        ["Offsite", "Held back, alpha"],
        ["Plan", "alpha"],
        ["Sandbox", "Partly held, alpha"],
    ]
    write(vault, {"Alpha/New.md": "A new page"})
    await says(page, "4 notes ·")


async def test_an_empty_folder_of_a_shared_project_asks_too(app, page, tmp_path):
    (folder := tmp_path / "alpha").mkdir()
    drop(app.window, paths=[folder])
    await click(await dialog("Follow alpha"), "Follow")
    await dialog("mythos.agent will be able to see the notes that you add.")


async def test_subfolders_are_ticked_by_keyboard_and_the_choice_can_be_changed(stage, page, vault):
    await click(page, "Follow a folder…")
    await pick_file(vault)
    await click(form := await dialog("Follow vault"), "Each ticked subfolder is a project")
    ticks = form.findChild(QListWidget)
    await lists(ticks, "project alpha, shared with mythos.agent", "shared with nobody", "marks it as private")
    press(ticks, "Home")
    press(ticks, "Down")
    press(ticks, "Space")
    await screenshot(form, "follow-subfolders")
    await click(form, "Follow")
    await says(page, "5 notes · project beta; the rest is private")
    assert await found(stage, "hiring") == ""

    choose(find_button(page, "Manage").menu(), "Change projects…")
    form = await dialog("Change the projects of vault")
    assert form.findChild(QListWidget).item(1).checkState() is Qt.CheckState.Checked
    await click(form, "Tick all")
    await click(form, "Save")
    await click(await dialog("mythos.agent will be able to see"), "Follow")
    await says(page, "projects alpha and beta; the rest")
    # The card names the projects before the files have been read again.
    assert await eventually(lambda: found(stage, "hiring")) == "Hiring starts in March"

    choose(find_button(page, "Manage").menu(), "Stop following…")
    await click(await dialog("Stop following vault?"), "Stop following")
    await says(page, "No notes yet")
    assert "Manage" not in words(page)


async def test_a_dropped_folder_can_be_imported_once_instead(app, stage, page, vault):
    drop(app.window, paths=[vault / "Beta"])
    await click(await dialog("Follow Beta"), "Import once instead…")
    await click(await dialog("Import Beta"), "Import")
    await dialog("1 note added")
    assert not (await stage.host.run(DescribeNotes(""))).folders


async def test_a_folder_that_has_gone_says_so_here_and_in_the_tray(app, following, vault):
    away = vault.rename(vault.with_name("unplugged"))
    await says(following, "All held back")
    await eventually(lambda: "1 folder cannot be read…" in [a.text() for a in app.tray.menu.actions()])
    await screenshot(app.window, "notes-folder-away")
    away.rename(vault)
    await says(following, "Up to date")


async def test_what_is_left_out_is_named_and_a_forgotten_file_can_be_read_again(stage, following):
    select(following.list, "Plan")
    await click(following, "Forget…")
    await click(await dialog("A followed file stays where it is"), "Forget")
    await click(following, "2 left out")
    listed = await dialog("These are not read")
    await lists(listed.list, "Budget.pages\nIt is not Markdown", "Plan.md\nIt was forgotten.")
    select(listed.list, "Plan.md")
    await screenshot(listed, "left-out")
    assert not unnamed(listed)
    await click(listed, "Read again…")
    await click(await dialog("Let Atlas read Plan.md again?"), "Read again")
    await lists(listed.list, "Budget.pages")
    assert await found(stage, "hiring") == "Hiring starts in March"


async def test_a_followed_note_is_retagged_here_and_edited_in_its_file(stage, following, vault, opened):
    select(following.list, "Plan")
    await click(following, "Edit…")
    form = await dialog("To change the text, edit")
    assert field(form, "The note's text").isReadOnly()
    await screenshot(form, "notes-followed")
    await click(form, "Open the file")
    assert opened == [(vault / "Alpha" / "Plan.md").as_uri()]
    write(vault, {"Alpha/Plan.md": "Hiring starts in April"})
    assert await found(stage, "hiring") == "Hiring starts in April"
    field(form, "Project").setCurrentText("")
    await click(form, "Save")
    await says(following, "Saved.\nNobody can see it")


async def test_sharing_one_finding_anyway_leaves_the_other_in_that_note_held(stage, following, vault):
    write(vault, {"Alpha/Offsite.md": f"---\ndraft: true\n---\nAn offsite in May\n\n{PASSWORD}"})
    await click(following, "2 notes need a look")
    held = await dialog("Needs a look")
    await eventually(lambda: len(lines(held.list)) == 3)
    select(held.list, "Sandbox\nalpha\n1 paragraph: a password")
    assert held.excerpt.box.toPlainText() == PASSWORD
    await screenshot(held, "needs-a-look")
    assert not unnamed(held)
    select(held.list, "The whole note: marked draft: true")
    await click(held, "Share anyway…")
    asked = await dialog("mythos.agent will be able to see more of 1 note.")
    await screenshot(asked, "share-anyway")
    await click(asked, "Share anyway")
    await lists(held.list, "a password", "a password")
    assert await found(stage, "offsite") == "An offsite in May"


async def test_sharing_a_reason_anyway_opens_only_what_the_owner_was_shown(app, stage, following, vault):
    write(vault, {"Alpha/Lunch.md": "---\ndraft: true\n---\nA lunch in June"})
    await eventually(lambda: "3 notes need a look…" in [a.text() for a in app.tray.menu.actions()])
    choose(app.tray.menu, "3 notes need a look…")
    held = await dialog("Needs a look")
    await eventually(lambda: lines(held.list))
    field(held, "Reason").setCurrentText("marked draft: true (2)")
    await click(held, "Share all for this reason…")
    asked = await dialog("Share what is held back in 2 notes of Atlas's?")
    write(vault, {"Alpha/Later.md": "---\ndraft: true\n---\nA dinner in July"})
    await eventually(lambda: len(lines(held.list)) == 3)
    await click(asked, "Share anyway")
    await lists(held.list, "Later")
    assert [await found(stage, each) for each in ("lunch", "dinner")] == ["A lunch in June", ""]
