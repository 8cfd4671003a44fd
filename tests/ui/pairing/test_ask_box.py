from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit, QTabBar

from arp_desktop.answer_words import Answer, notes_in, read_answer
from arp_desktop.control.agents import AddFolder, RemoveAgent
from arp_desktop.control.messages import Ask, ListThreads
from arp_desktop.control.questions import AskPeer
from tests.support.waiting import eventually
from tests.support.widgets import click, dialog, says, screenshot, words
from tests.ui.pairing.owners import (
    MARKUP,
    field,
    fill,
    notes_of,
    press,
    tab_to,
    take_keyboard,
)


@pytest.fixture
def chat():
    return False


@pytest.fixture
async def box(anna, bob, page, chat):
    await anna.accept(await bob.invite(anna, notes_of("orion", chat=chat)))
    # Until the gateway lists the connection, the field is closed.
    await says(page, "Active")
    await take_keyboard(page)
    tabs = page.findChild(QTabBar)
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(1).center())
    assert QApplication.focusWidget() is field(page, "Your question")
    return page


def ask(box, text):
    QTest.keyClick(fill(box, "Your question", text), Qt.Key.Key_Return)


async def test_typing_and_enter_get_an_answer(session, box):
    await screenshot(box, "ask-empty")
    QTest.keyClicks(QApplication.focusWidget(), "hiring")
    press("Return")
    await says(box, "two designers start in May")
    assert not await session.run(ListThreads(unread_only=True))
    assert tab_to("Your question")[-2] == "This person"


async def test_a_source_can_be_read_and_the_newest_answer_is_first(bob, box):
    await bob.remember(f"Budget: `{MARKUP}`", "orion")
    ask(box, "budget")
    await says(box, MARKUP)
    await click(box, "Read")
    await says(box, "Read a note in project orion")
    await eventually(lambda: words(box).count(MARKUP) == 2)
    ask(box, "Who starts in May?")
    await says(box, "two designers")
    await screenshot(box, "ask")
    top = {each.text(): each.mapTo(box, each.rect().topLeft()).y() for each in box.findChildren(QLabel)}
    assert top["Who starts in May?"] < top["budget"]


async def test_an_address_is_shown_below_its_sentence(bob, box):
    await bob.remember("Send claims to [the portal](https://example.com/claims) in time.", "orion")
    ask(box, "claims")
    await says(box, "Send claims to the portal in time.")
    await says(box, "the portal: https://example.com/claims")
    await screenshot(box, "ask-link")


async def test_a_question_that_is_not_sent_stays_in_the_field(box):
    ask(box, "why " * 600)
    await says(box, "more than 2,000 characters")
    assert field(box, "Your question").text().startswith("why why")


async def test_one_card_holds_the_replies_about_all_projects(anna, bob, box):
    await bob.remember("Hiring is frozen until June.", "vega")
    await anna.accept(await bob.invite(anna, notes_of("vega")))
    ask(box, "What about hiring?")
    await says(box, "frozen until June")
    await says(box, "two designers")
    await screenshot(box, "ask-projects")
    assert "Asked about orion and vega" in words(box)


async def test_a_timeout_names_several_connections_with_the_peer(anna, bob, box, monkeypatch):
    monkeypatch.setattr("arp_desktop.ui.people.ask.AskPeer", partial(AskPeer, wait_s=0.1))
    await anna.accept(await bob.invite(anna, notes_of("orion")))
    await bob.host.run(RemoveAgent(bob.did))
    ask(box, "hiring")
    await says(box, "the gateway drops all its answers")
    await screenshot(box, "ask-several")


async def test_an_answer_that_comes_late_appears(bob, box):
    root = bob.status.root
    await bob.host.run(RemoveAgent(bob.did))
    ask(box, "hiring")
    await says(box, "Mythos has not answered yet.")
    await screenshot(box, "ask-waiting")
    await bob.host.run(AddFolder(root))
    await says(box, "two designers")
    assert "not answered" not in words(box)


async def test_a_long_answer_is_cut_and_opens_whole(bob, box):
    for number in range(5):
        await bob.remember(f"Roadmap {number}: {'painstakingly, ' * 45}the end", "orion")
    ask(box, "roadmap")
    await says(box, "Show all 5")
    await screenshot(box, "ask-long")
    await click(box, "Show all 5")
    whole = await dialog("Mythos's answer")
    assert whole.findChild(QPlainTextEdit).toPlainText().count("the end") == 5


async def test_earlier_answers_come_on_request(anna, bob, box):
    for number in range(21):
        params = {"collection_id": "orion", "query": f"question {number:02}"}
        await anna.host.run(Ask(agent=anna.did, peer=bob.did, action="notes.search", params=params))
    await says(box, "question 20")
    assert "question 00" not in words(box)
    await click(box, "Show earlier")
    await says(box, "question 00")
    assert "Show earlier" not in words(box)


@pytest.mark.parametrize(
    "text", ["Hello", "", "[1]", '{"ok": true, "items": [3]}', '{"ok": true}', '{"a":' * 9999], ids=range(6)
)
def test_an_answer_of_no_known_shape_is_shown_as_it_came(text):
    assert (read_answer(text), notes_in(text)) == (None, text)


def test_a_refusal_gives_the_peers_reason():
    denied = '{"ok": false, "error": "denied_by_arp", "reason": "Not shared."}'
    assert read_answer(denied) == Answer(refusal="Denied. Not shared.", denied=True)


@pytest.mark.parametrize("chat", [True])
async def test_words_that_were_meant_for_the_owner_can_be_sent_as_a_message(anna, bob, box):
    ask(box, "Can you call me?")
    await says(box, "Nothing was found.")
    await click(box, "Send it as a message")
    await says(box, "Chat ·")
    message, query = await anna.host.run(ListThreads())
    assert (message.asked, query.action) == ("Can you call me?", "knowledge.query")
    ask(box, "Call me, it is urgent")
    await eventually(lambda: words(box).count("Your message was kept") == 2)
    assert "None" not in words(box) and words(box).count("Send it as a message") == 1
