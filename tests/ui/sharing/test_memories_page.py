import pytest

from arp_desktop.ui.notes.page import NotesPage
from tests.support.kyberbot import KyberBot
from tests.support.widgets import click, dialog, find_button, says, screenshot
from tests.ui.sharing.using import field, lists, press


@pytest.fixture
async def answerer(tmp_path):
    async with KyberBot(tmp_path / "atlas") as bot:
        bot.add("Hiring: an ML lead joined", "alpha")
        yield bot.answerer


async def test_a_kyberbot_shows_its_memories_and_what_cannot_be_done(stage, session, show_page):
    await stage.pair()
    page = show_page(NotesPage(session), stage.status)
    await lists(page.list, "Mythos can see it")
    await says(page, "Chat can still reach a hidden")
    press(page.list, "Home")
    await screenshot(page, "notes-kyberbot")
    assert not (find_button(page, "Import") or find_button(page, "Edit…"))
    press(page.list, "Return")
    field(form := await dialog("Retag 1 note"), "Project").setCurrentText("private")
    await screenshot(form, "notes-retag-one")
    await click(form, "Retag")
    await lists(page.list, "it is in no project")
    await click(page, "Undo")
    await click(await dialog("1 more note."), "Share")
    await lists(page.list, "Mythos can see it")
