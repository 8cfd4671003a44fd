import asyncio

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDesktopServices, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea

from arp_desktop.control.connections import ListConnections
from arp_desktop.control.consent import Sharing
from arp_desktop.control.gateway import OpenGateway
from arp_desktop.control.notes import Remember
from arp_desktop.control.pairing import Invite, ListInvitations, ReviewLink
from arp_desktop.local_gateway.catalog import BUNDLES, CATALOG
from arp_desktop.pairing.catalog import Catalog, CatalogParameter, entry, permit
from arp_desktop.ui.pairing.flows import open_link, pair
from tests.support.console import without_subscription
from tests.support.public_gateway import free_port
from tests.support.waiting import eventually
from tests.support.widgets import click, dialog, find_button, open_dialogs, says, screenshot, words
from tests.ui.pairing.owners import (
    LONG_PURPOSE,
    choose,
    field,
    fill,
    notes_of,
    open_tab,
    press,
    tab_to,
    take_keyboard,
    tick,
)


@pytest.fixture
async def form(session, anna):
    session.start(pair(session, anna.did))
    return await dialog("Invite an agent")


async def copied_link():
    ready = await dialog("The invitation is ready")
    await screenshot(ready, "invite-link")
    await click(ready, "Copy link")
    await click(ready, "Done")
    return QApplication.clipboard().text()


async def test_the_default_shares_one_project_and_ends_with_a_link(form, anna, bob):
    await says(form, "Name the agent")
    await screenshot(form, "invite-empty")
    assert not find_button(form, "alpha (2 notes)").isChecked()
    size = form.size()
    fill(form, "Their agent", "did.web.mythos.agent")
    await click(form, "More options…")
    fill(form, "Project", "Q2 Launch")
    await says(form, "search project q2-launch")
    await says(form, "Mythos's owner chooses what Atlas may ask in return")
    await screenshot(form, "invite")
    assert form.size() == size
    await click(form, "Invite")
    await bob.accept(await copied_link())
    assert await bob.search(anna, "q2-launch") == ["Hiring is frozen"]
    assert await bob.search(anna, "alpha") is None


async def test_it_works_from_the_keyboard_alone(form, anna, bob):
    await take_keyboard(form)
    QTest.keyClicks(QApplication.focusWidget(), "mythos")
    assert tab_to("alpha (2 notes)") == ["alpha (2 notes)"]
    press("Space")
    tab_to("Include notes marked confidential")
    press("Space")
    tab_to("Expires after")
    press("Up")
    tab_to("Cancel")
    tab_to("Purpose")
    press("Return")
    await take_keyboard(await dialog("The invitation is ready"))
    press("Return")
    link = QApplication.clipboard().text()
    assert "in 30 days" in (await bob.host.run(ReviewLink(link))).expiry
    await bob.accept(link)
    assert await bob.search(anna, "alpha") == ["Hiring: a lead joined", "Hiring: the band is L6"]


async def test_a_second_connection_is_warned_of_and_the_first_is_offered(session, form, anna, bob):
    first = await bob.accept(await anna.invite(bob, notes_of("alpha")))
    await anna.connections()
    fill(form, "Their agent", "mythos")
    tick(form, "q2-launch")
    await says(form, "a second connection loses all its answers")
    assert "arpc connections" not in words(form)
    await screenshot(form, "invite-second")
    await click(form, "Change that one…")
    await click(await dialog("Change what you share with mythos.agent"), "Apply and invite")
    assert (await bob.host.run(ReviewLink(await copied_link()))).replaces == first


async def test_so_is_one_that_a_peer_offers(session, anna, bob):
    await bob.accept(await anna.invite(bob, notes_of("alpha")))
    await anna.connections()
    session.start(open_link(session, await bob.invite(anna, notes_of("orion"))))
    prompt = await dialog("a second connection loses all its answers")
    await screenshot(prompt, "approve-second")
    await click(prompt, "Not now")


async def test_the_preview_follows_the_choice(form):
    fill(form, "Their agent", "mythos")
    tick(form, "alpha")
    await click(form, "What can they see?")
    await click(await dialog("would get 1 of your 3 notes"), "Back")
    await click(form, "Include notes marked confidential")
    await says(form, "can leave too")
    await click(form, "What can they see?")
    await dialog("would get 2 of your 3 notes")


async def test_the_notes_agent_takes_questions_with_no_tick(form):
    fill(form, "Their agent", "mythos")
    tick(form, "alpha")
    await says(form, "ask questions about project alpha")
    assert "Answer questions in chat" not in words(form) and "High risk" not in words(form)
    await screenshot(form, "invite-chat")


async def test_several_projects_go_in_one_message(form, anna, bob):
    fill(form, "Their agent", "mythos")
    tick(form, "alpha")
    tick(form, "q2-launch")
    await says(form, "search projects alpha and q2-launch")
    await says(form, "only if Mythos runs ARP Desktop")
    await screenshot(form, "invite-several")
    await click(form, "What can they see?")
    preview = await dialog("would get 2 of your 3 notes")
    assert open_dialogs() == [preview]
    await click(preview, "Back")
    await click(form, "Invite")
    await click(await dialog("these links together"), "Copy links")
    await bob.accept(QApplication.clipboard().text())
    assert await bob.search(anna, "alpha") and await bob.search(anna, "q2-launch")


async def test_scrolling_over_a_choice_does_not_change_it(form):
    held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    wheel = QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), *held)
    QApplication.sendEvent(field(form, "Expires after"), wheel)
    assert field(form, "Expires after").currentData() == 90


@pytest.mark.parametrize(
    ("peer", "project", "cause"),
    [("my thos", "alpha", "my thos"), ("atlas", "alpha", "itself"), ("mythos", "", "must share something")],
)
async def test_a_mistake_is_named_and_keeps_the_form(session, form, peer, project, cause):
    fill(form, "Their agent", peer)
    if project:
        tick(form, project)
    fill(form, "Purpose", LONG_PURPOSE)
    await click(form, "Invite")
    await says(form.problem, cause)
    await screenshot(form, "invite-mistake")
    assert field(form, "Purpose").text() == LONG_PURPOSE
    assert not await session.run(ListInvitations())


async def test_a_single_scope_has_a_form_for_its_parameters(form, bob):
    fill(form, "Their agent", "mythos")
    await click(form, "More options…")
    await click(form, "Let them search and read the project's notes")
    for label in ("Ask about a project", "See a project's tasks (not served)"):
        choose(form, "Permission", label)
        await click(form, "Add")
    tick(form, "alpha")
    await says(form, "Max tokens")
    fill(form, "Ask about a project: Max tokens", "7")
    await says(form, "50000")
    fill(form, "Ask about a project: Max tokens", "500")
    await says(form, "up to about 2,000 characters")
    await says(form, "Atlas cannot do this.")
    await screenshot(form, "invite-scopes")
    await click(form, "Remove")
    await eventually(lambda: "characters" not in words(form))
    await click(form, "Invite")
    offered = (await bob.host.run(ReviewLink(await copied_link()))).offered
    assert ["tasks" in each.words for each in offered.abilities] == [True]


@pytest.fixture
def sixteen_scopes(monkeypatch):
    """A preset as long as the cloud's Executive assistant, with each kind of parameter."""
    kinds = (
        CatalogParameter("days_ahead", "Integer", True, 14, "1..90"),
        CatalogParameter("period", "Enum", True, "week", ["day", "week"]),
        CatalogParameter("attributes", "AttributeList", True, ["name"], ["name", "email", "phone", "title"]),
        CatalogParameter("project_id", "ProjectID", True),
    )
    scopes = [
        entry(
            f"errand.n{n}",
            f"Run errand {n}",
            "work",
            "medium",
            "run it",
            permit(f"run{n}", "resource is ActionRequest"),
            kinds[n % 4],
        )
        for n in range(16)
    ]
    preset = {"id": "executive", "label": "Executive", "description": "A broad assistant."}
    bundles = [*BUNDLES, preset | {"scopes": [{"id": each.id, "params": {}} for each in scopes]}]
    catalog = Catalog((*CATALOG.scopes, *scopes))
    monkeypatch.setattr("arp_desktop.local_gateway.pairing_routes.CATALOG", catalog)
    monkeypatch.setattr("arp_desktop.local_gateway.pairing_routes.BUNDLES", bundles)


async def fits_by_scrolling(window, last_button):
    areas = window.findChildren(QScrollArea)
    await eventually(lambda: any(each.verticalScrollBar().maximum() for each in areas))
    await eventually(lambda: window.frameGeometry().bottom() <= 800)
    assert window.y() >= 0 and window.width() <= 1280
    assert window.rect().contains(find_button(window, last_button).geometry())
    assert all(each.widget().width() <= each.viewport().width() for each in areas)


async def test_a_preset_of_sixteen_scopes_fits_the_screen(sixteen_scopes, session, form, anna, bob):
    fill(form, "Their agent", "mythos")
    await click(form, "More options…")
    choose(form, "Preset", "Executive (not served)")
    tick(form, "alpha")
    await says(form, "“Run errand 15”")
    await fits_by_scrolling(form, "Invite")
    await screenshot(form, "invite-sixteen")
    await take_keyboard(form)
    tab_to("Remove Run errand 0")
    assert tab_to("Purpose")[-3:-1] == ["Remove Run errand 15", "Run errand 15: Project"]
    await click(form, "Invite")
    offered = (await session.run(ReviewLink(await copied_link()))).offered
    assert len(offered.abilities) == 16

    session.start(open_link(session, await bob.invite(anna, Sharing(preset="executive", project="orion"))))
    approval = await dialog("mythos.agent invites")
    await click(approval, "More options…")
    choose(approval, "Preset", "Executive")
    await fits_by_scrolling(approval, "Approve")
    await screenshot(approval, "approve-sixteen")


async def test_an_offline_cloud_is_reported_and_the_form_can_be_sent_again(form, cloud):
    fill(form, "Their agent", "mythos")
    tick(form, "alpha")
    await cloud.stop()
    await click(form, "Invite")
    await eventually(form.problem.isVisible)
    await screenshot(form, "invite-offline")
    await cloud.start()
    await click(form, "Invite")
    assert "/i#" in await copied_link()


async def test_a_silent_cloud_shows_progress_that_can_be_cancelled(session, anna, bob, cloud):
    link = await bob.invite(anna, notes_of("orion"))
    await cloud.stop()
    held = []
    silent = await asyncio.start_server(lambda _, writer: held.append(writer), "127.0.0.1", cloud.port)
    opening = session.start(open_link(session, link))
    waiting = await dialog("Checking the invitation")
    assert waiting.busy.isVisible()
    await screenshot(waiting, "waiting")
    await click(waiting, "Cancel")
    await opening
    assert not open_dialogs()
    silent.close()
    for writer in held:
        writer.close()


async def test_between_two_own_agents_three_clicks_pair_them(app, session, local_agent):
    atlas, _ = await local_agent("atlas"), await local_agent("mythos")
    await session.run(Remember(atlas.did, "Hiring: a lead joined", project="alpha"))
    session.go_to(atlas.did)
    await click(session.main_window, "Invite…")
    form = await dialog("search project alpha")
    await screenshot(form, "invite-own")
    await click(form, "Invite")
    await click(await dialog("atlas.agent invites mythos.agent"), "Approve")
    await says(session.main_window, "No requests yet")
    assert [each.state for each in await session.run(ListConnections())] == ["active", "active"]
    await eventually(lambda: not open_dialogs())
    await screenshot(session.main_window, "window-paired")


async def test_another_agent_of_mine_can_be_the_one_that_invites(session, local_agent):
    atlas, nova = await local_agent("atlas"), await local_agent("nova")
    await session.run(Remember(nova.did, "The launch is in May", project="orion"))
    await session.run(OpenGateway(f"https://127.0.0.1:{free_port()}"))
    session.start(pair(session, atlas.did))
    form = await dialog("Invite an agent")
    fill(form, "Their agent", "mythos")
    choose(form, "From", "nova.agent")
    await says(form, "Mythos will be able to ask Nova to…")
    await click(form, "Invite")
    await copied_link()
    [invitation] = await session.run(ListInvitations())
    assert (invitation.agent, invitation.direction.projects) == (nova.did, ("orion",))


async def test_an_invitation_between_own_agents_that_was_put_off_can_be_reviewed(app, session, local_agent):
    atlas, mythos = await local_agent("atlas"), await local_agent("mythos")
    await session.run(Invite(agent=atlas.did, peer=mythos.did, sharing=notes_of("alpha")))
    await click(await dialog("atlas.agent invites mythos.agent"), "Not now")
    await eventually(lambda: not open_dialogs())
    session.go_to(atlas.did, "People")
    await click(session.main_window, "Review…")
    await click(await dialog("atlas.agent invites mythos.agent"), "Approve")
    await says(session.main_window, "No requests yet")
    assert not await session.run(ListInvitations())


async def test_undoing_a_change_of_scopes_allows_again_what_it_took_away(anna, bob, page):
    connection = await bob.accept(await anna.invite(bob, notes_of("alpha")))
    assert await bob.search(anna, "alpha") == ["Hiring: a lead joined"]
    await anna.invite(bob, notes_of("q2-launch"), replaces=connection)
    assert await bob.search(anna, "alpha") is None
    await says(page, "Last request")  # Until then it may be the first invitation that waits.
    await says(page, "waiting for Mythos")
    await open_tab(page, "Connections")
    await click(page, "Undo the change…")
    await click(await dialog("for all that it could before the change."), "Undo the change")
    await says(page, "Pause this one")
    assert await bob.search(anna, "alpha") == ["Hiring: a lead joined"]


async def test_without_the_subscription_the_form_stays_and_opens_the_billing_page(
    form, bob, cloud, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    without_subscription(monkeypatch)
    fill(form, "Their agent", "mythos")
    tick(form, "alpha")
    await click(form, "Invite")
    await says(form, "Connect subscription")
    await screenshot(form, "invite-subscription")
    await click(form, "Open the page")
    assert [url.toString() for url in opened] == [f"{cloud.origin}/billing"]
