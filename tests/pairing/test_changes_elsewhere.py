"""Renewals, rescopes and pauses, and the time before a poll has told of them."""

import pytest

from arp_desktop.control.connections import ListConnections, ResumeConnection
from arp_desktop.control.consent import Sharing
from arp_desktop.control.events import Recorded
from arp_desktop.control.pairing import Invite, ReviewLink, SignOut
from tests.support.town import notes_of
from tests.support.waiting import eventually

FREEZE, ENGINEERS = ["hiring freeze"], ["hiring two engineers"]


def in_console(person, connection, verb):
    return person.browser.expect("POST", f"/api/connections/{connection}/{verb}", {})


@pytest.mark.parametrize("names_it", [False, True])
async def test_the_renewer_can_ask_as_soon_as_the_renewal_is_accepted(signed_in, names_it):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair(in_return=notes_of("beta"))
    await bob.accept((await anna.invite(bob, replaces=old)).link, notes_of("beta"))
    assert await anna.search(bob, "beta", connection_id=old if names_it else None) == FREEZE
    assert all(event.entry.allowed for event in anna.events if isinstance(event, Recorded))


async def test_so_can_an_owner_who_renewed_in_the_browser_alone(town):
    anna, bob = town.anna, town.bob
    old, link = await town.browser_invitation()
    await anna.accept(link)
    await bob.browser.accept(old)
    assert await bob.search(anna) == ENGINEERS
    new, link = await town.browser_invitation(replaces=old.connection_id)
    await anna.accept(link)
    await bob.browser.accept(new)
    assert await bob.search(anna) == ENGINEERS


@pytest.mark.parametrize("signs_out", [False, True])
async def test_a_pause_made_in_the_console_shows_as_a_pause_until_it_is_revoked(signed_in, signs_out):
    anna = signed_in.anna
    connection = await signed_in.pair()
    if signs_out:
        await anna.run(SignOut())
    anna.events.clear()
    for verb, state in [("suspend", "paused"), ("resume", "active"), ("suspend", "paused")]:
        await in_console(anna, connection, verb)
        await anna.poll()
        assert (await anna.view()).state == state
    await anna.start()
    view = await anna.view()
    assert (view.state, view.can_resume, bool(view.browser_url)) == ("paused", True, signs_out)
    await in_console(anna, connection, "revoke")
    await anna.poll()
    assert (await anna.view()).state == "revoked"
    titles = [notice.split(":")[0].removeprefix("Atlas's connection with Mythos ") for notice in anna.notices]
    assert titles == ["is paused", "is paused", "has ended"]


async def test_the_listing_alone_brings_the_news_of_a_pause(signed_in):
    anna = signed_in.anna
    await in_console(anna, await signed_in.pair(), "suspend")
    anna.events.clear()
    await anna.hosted.refresh_listing()
    await eventually(lambda: anna.notices)
    assert "is paused" in anna.notices[0]


async def test_one_replaced_in_the_browser_is_not_taken_for_paused(town):
    old, _ = await town.browser_invitation()
    for proposal in (old, (await town.browser_invitation(replaces=old.connection_id))[0]):
        await town.bob.browser.accept(proposal)
        await town.anna.poll()
    assert [view.state for view in await town.anna.run(ListConnections())] == ["active", "ended"]


async def test_both_agents_of_one_owner_show_the_pause_and_its_end(signed_in):
    anna = signed_in.anna
    await anna.add_agent("nova")
    invited = await anna.run(Invite(agent="atlas", peer="nova", sharing=notes_of("alpha")))
    await anna.accept(invited.link)
    await in_console(anna, invited.connection_id, "suspend")
    assert [view.state for view in await anna.run(ListConnections(fetch=True))] == ["paused"] * 2
    await anna.run(ResumeConnection(agent="atlas", connection_id=invited.connection_id))
    assert (await anna.view()).state == "active"
    assert [view.state for view in await anna.run(ListConnections(fetch=True))] == ["active"] * 2


async def test_accepting_a_renewal_does_not_end_a_pause_made_in_the_console(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair()
    await in_console(anna, old, "suspend")
    await anna.poll()
    await bob.accept((await anna.invite(bob, replaces=old)).link)
    assert await bob.search(anna) in ("app", "gateway")


@pytest.mark.parametrize(
    ("old_purpose", "sharing", "typed", "purpose"),
    [
        ("", notes_of("beta"), "", "Project beta"),
        ("Hiring for the launch", notes_of("beta"), "", "Project beta"),
        ("", Sharing(chat=True), "", "Pairing"),
        ("Hiring for the launch", notes_of("alpha", chat=True), "", "Hiring for the launch"),
        ("Hiring for the launch", notes_of("beta"), "The freeze", "The freeze"),
    ],
)
async def test_a_purpose_stays_only_with_its_project(signed_in, old_purpose, sharing, typed, purpose):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair(purpose=old_purpose)
    # The second follows a change that is still open.
    for _ in range(2):
        invited = await anna.invite(bob, sharing, replaces=old, purpose=typed)
        assert (await bob.run(ReviewLink(invited.link))).purpose == purpose
