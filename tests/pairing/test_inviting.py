from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace

from arp_desktop.config.contacts import read_contacts, set_contact
from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.connections import ListConnections, PauseConnection, SetTiers
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.events import InvitationArrived
from arp_desktop.control.notes import Remember
from arp_desktop.control.pairing import (
    Accept,
    CancelInvitation,
    DescribeSharing,
    GetOffer,
    Invite,
    ListInvitations,
    ReviewLink,
    SignIn,
    SignOut,
)
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.pairing.owner_api import OwnerApi
from arp_desktop.protocol.links import read_link
from tests.support.town import notes_of

ENGINEERS, BUDGET, FREEZE = "hiring two engineers", "hiring budget", "hiring freeze"


async def test_a_one_way_pairing_opens_one_project_in_one_direction(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    await signed_in.pair()
    assert await bob.search(anna) == [ENGINEERS]
    assert await bob.search(anna, "beta") == "gateway"
    assert await anna.search(bob) == "gateway"
    ours, theirs = await anna.view(), await bob.view()
    assert ours.inbound.heading == theirs.outbound.heading == "Mythos can ask Atlas to…"
    assert "search project alpha" in [each.words for each in ours.inbound.abilities]
    assert ours.outbound.otherwise == theirs.inbound.otherwise == "Nothing."
    assert (ours.state, ours.sharing) == ("active", notes_of("alpha", questions=True))
    assert ours.last_activity_at is not None


async def test_each_side_grants_its_own_project_and_tiers(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    await signed_in.pair(notes_of("Project Alpha", tiers=("confidential",)), in_return=notes_of("beta"))
    assert await bob.search(anna) == [BUDGET, ENGINEERS]
    assert await anna.search(bob, "beta") == [FREEZE]
    assert await anna.search(bob, "alpha") == "gateway"
    assert (await anna.view()).outbound.projects == ("beta",)


async def test_only_a_pairing_made_elsewhere_is_announced_and_both_gain_a_contact(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    set_contact(anna.hosted.root, "mythos", "did:web:someone-else.agent")
    await signed_in.pair()
    await anna.start()
    await anna.poll()
    await bob.poll()
    assert [notice.split(":")[0] for notice in anna.notices] == ["Atlas is paired with Mythos"]
    assert bob.notices == []
    assert read_contacts(anna.hosted.root) == {
        "mythos": "did:web:someone-else.agent",
        "mythos-2": bob.agent.did,
    }
    assert read_contacts(bob.hosted.root) == {"atlas": anna.agent.did}


async def test_the_offer_has_projects_with_counts_and_marks_what_is_not_served(signed_in):
    offer = await signed_in.anna.run(GetOffer(""))
    assert [each.label for each in offer.projects] == ["alpha (2 notes)", "beta (1 note)"]
    presets = {each.id: each for each in offer.presets}
    assert (offer.presets[0].id, offer.presets[0].unserved) == (PROJECT_NOTES, ())
    assert presets["project_collaboration"].unserved == ("See a project's tasks",)
    scopes = {each.id: each for each in offer.scopes}
    assert (scopes["notes.read"].served, scopes["tasks.list"].served) == (True, False)
    assert [(p.kind, p.default) for p in scopes["knowledge.query"].parameters] == [
        ("project", ""),
        ("integer", "8000"),
    ]


@pytest.mark.parametrize("typed", ["mythos", "Mythos.agent", "did.web.mythos.agent", "did:web:mythos.agent"])
async def test_a_draft_reads_names_as_people_type_them(town, typed):
    draft = await town.anna.run(
        DescribeSharing(agent="", peer=typed, sharing=notes_of("Q2 Launch", chat=True))
    )
    assert (draft.peer, draft.direction.projects) == ("did:web:mythos.agent", ("q2-launch",))
    assert "ask questions about project q2-launch" in [each.words for each in draft.direction.abilities]
    assert draft.notes[0] == "Atlas has no notes in project q2-launch yet."


async def test_what_the_cloud_compiles_differently_is_not_signed(signed_in, monkeypatch):
    honest = OwnerApi.compile

    async def wider(self, scopes, grantee):
        grant = await honest(self, scopes, grantee)
        return replace(grant, policies=tuple(each.replace("alpha", "beta") for each in grant.policies))

    link = (await signed_in.anna.invite(signed_in.bob)).link
    monkeypatch.setattr(OwnerApi, "compile", wider)
    with pytest.raises(Problem, match="nothing was signed"):
        await signed_in.anna.invite(signed_in.bob)
    with pytest.raises(Problem, match="nothing was signed"):
        await signed_in.bob.accept(link, notes_of("alpha"))
    assert len(await signed_in.anna.run(ListInvitations())) == 1
    assert await signed_in.bob.agent.listed() == []


async def test_a_cancelled_invitation_leaves_both_lists(signed_in):
    anna = signed_in.anna
    invited = await anna.invite(signed_in.bob)
    assert [each.link for each in await anna.run(ListInvitations())] == [invited.link]
    assert await anna.run(ListConnections()) == ()
    await anna.run(CancelInvitation(connection_id=invited.connection_id))
    assert await anna.run(ListInvitations()) == ()
    assert (await anna.browser.expect("GET", "/api/pairing/invitations"))["invitations"] == []


async def test_a_cancelled_invitation_that_is_accepted_anyway_is_denied_then_revoked(town):
    anna, bob = town.anna, town.bob
    proposal, link = await town.browser_invitation()
    await anna.accept(link)
    assert "browser" in (await anna.run(CancelInvitation(connection_id=proposal.connection_id))).left_to_do
    await bob.browser.accept(proposal)
    assert await bob.search(anna) == "app"
    await anna.sign_in()
    await anna.poll()
    assert await anna.agent.revoked() == [proposal.connection_id]
    assert any("that you had cancelled" in notice for notice in anna.notices)


async def test_a_rescope_narrows_at_once_and_widens_when_accepted(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair(in_return=notes_of("alpha"))
    link = (await anna.invite(bob, notes_of("beta"), replaces=old)).link
    assert (await bob.search(anna), await bob.search(anna, "beta")) == ("app", "gateway")
    pending = (await anna.view()).inbound
    assert pending.heading == "Mythos will be able to ask Atlas to…"
    assert "Once it is accepted: search project beta." in pending.changes
    review = await bob.run(ReviewLink(link))
    assert {"New: search project beta.", "No longer: search project alpha."} <= set(review.offered.changes)
    assert review.current_sharing == notes_of("alpha", questions=True)
    await bob.accept(link, review.current_sharing)
    await anna.poll()
    assert await bob.search(anna, "beta") == [FREEZE]
    assert await anna.search(bob) == [ENGINEERS]
    assert (await anna.view()).id == (await bob.view()).id != old
    assert [notice for notice in anna.notices + bob.notices if "ended" in notice] == []


@pytest.mark.parametrize(("ticked", "found"), [((), [ENGINEERS]), (("confidential",), [BUDGET, ENGINEERS])])
async def test_a_tier_crosses_a_renewal_only_when_ticked_again(signed_in, ticked, found):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair(notes_of("alpha", tiers=("confidential",)))
    link = (await anna.invite(bob, replace((await anna.view()).sharing, tiers=ticked), replaces=old)).link
    assert await bob.search(anna) == found
    await bob.accept(link)
    assert await bob.search(anna) == found


async def test_narrowing_offline_holds_and_its_invitation_follows(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair()
    await signed_in.gateway.stop()
    outcome = await anna.invite(bob, notes_of("beta"), replaces=old)
    assert not outcome.link
    assert "cannot be reached" in outcome.summary
    await signed_in.back_online()
    assert await bob.search(anna) == "app"
    (invitation,) = await anna.run(ListInvitations())
    await bob.accept(invitation.link)
    assert await bob.search(anna, "beta") == [FREEZE]


async def test_a_second_rescope_cancels_the_first_and_cancelling_it_restores_the_scopes(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair()
    await anna.invite(bob, notes_of("alpha", chat=True), replaces=old)
    second = await anna.invite(bob, notes_of("beta"), replaces=old)
    assert [each.link for each in await anna.run(ListInvitations())] == [second.link]
    await anna.run(CancelInvitation(connection_id=second.connection_id))
    assert await bob.search(anna) == [ENGINEERS]


async def test_accepting_a_rescope_does_not_end_a_pause(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    old = await signed_in.pair()
    link = (await anna.invite(bob, replaces=old)).link
    await anna.run(PauseConnection(connection_id=old))
    await bob.accept(link)
    assert await bob.search(anna) in ("app", "gateway")
    await anna.poll()
    assert (await anna.view()).state == "paused"


async def test_two_local_agents_pair_through_an_event_and_both_hold_their_half(town):
    anna = town.anna
    one, two = [await anna.run(CreateLocalAgent(name)) for name in ("one", "two")]
    await anna.run(Remember("one", ENGINEERS, project="alpha"))
    await anna.run(Invite(agent="one", peer="two", sharing=notes_of("alpha")))
    (arrived,) = (event for event in anna.events if isinstance(event, InvitationArrived))
    review = await anna.run(ReviewLink(arrived.link))
    assert (arrived.agent, review.agent, review.role) == (two.did, two.did, "acceptor")
    await anna.accept(arrived.link, Sharing(chat=True))
    await anna.online()
    assert await anna.search(one, agent=two) == [ENGINEERS]
    (view,) = await anna.run(ListConnections("one"))
    assert [each.words for each in view.outbound.abilities] == ["chat"]
    assert anna.notices == []


async def test_two_agents_of_one_owner_pair_and_rescope_though_one_is_never_listed(signed_in):
    anna = signed_in.anna
    nova = await anna.add_agent("nova")
    first = await anna.run(Invite(agent="atlas", peer="nova", sharing=notes_of("alpha")))
    await anna.accept(first.link)
    assert await anna.search(anna, agent=nova) == [ENGINEERS]
    rescope = Invite(agent="atlas", peer="nova", sharing=notes_of("beta"), replaces=first.connection_id)
    await anna.accept((await anna.run(rescope)).link)
    await anna.poll()
    assert await anna.search(anna, "beta", agent=nova) == [FREEZE]
    assert [each.state for each in await anna.run(ListConnections())] == ["active", "active"]


async def test_every_widening_command_waits_for_the_click(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    connection = await signed_in.pair()
    narrowing = await anna.invite(bob, Sharing(chat=True), replaces=connection)
    second = await signed_in.pair()

    async def no(_):
        return False

    for command in (
        SignIn(phrase=anna.phrase),
        Invite(agent="", peer="mythos", sharing=notes_of("beta")),
        Accept(link=(await bob.invite(anna)).link),
        CancelInvitation(connection_id=narrowing.connection_id),
        SetTiers(connection_id=second, project="alpha", tiers=("pii",)),
    ):
        await anna.poll()
        before = anna.hosted.bridge.connections.all()
        with pytest.raises(Problem, match="not approved"):
            await dispatch(anna.host.workspace, command, no)
        assert anna.hosted.bridge.connections.all() == before
    await dispatch(anna.host.workspace, SetTiers(connection_id=second, project="alpha", tiers=()), no)


async def test_what_was_confirmed_is_signed_though_a_contact_changes_meanwhile(signed_in):
    anna = signed_in.anna
    set_contact(anna.hosted.root, "friend", signed_in.bob.agent.did)

    async def yes(confirmation):
        assert confirmation.draft.direction.heading == "Mythos will be able to ask Atlas to…"
        set_contact(anna.hosted.root, "friend", "did:web:mallory.agent")
        return True

    invited = await dispatch(
        anna.host.workspace, Invite(agent="", peer="friend", sharing=notes_of("alpha")), yes
    )
    assert read_link(invited.link).audience == signed_in.bob.agent.did


async def test_an_invitation_declined_in_the_browser_closes_here(signed_in):
    anna = signed_in.anna
    declined, kept = await anna.invite(signed_in.bob), await anna.invite(signed_in.bob)
    invitation_id = anna.record(declined.connection_id).invitation_id
    await signed_in.bob.browser.expect("DELETE", f"/api/pairing/invitations/{invitation_id}")
    await anna.poll()
    assert [each.link for each in await anna.run(ListInvitations())] == [kept.link]
    assert "cancelled or declined" in anna.notices[0]


@pytest.mark.parametrize("sharing", [Sharing(preset="trusted_full_access"), Sharing(chat=True)])
async def test_a_project_that_would_limit_nothing_is_refused(signed_in, sharing):
    with pytest.raises(Problem, match="is limited to a project"):
        await signed_in.anna.invite(signed_in.bob, replace(sharing, project="alpha"))
    assert await signed_in.anna.run(ListInvitations()) == ()


async def test_a_catalog_that_changes_after_the_owner_has_read_the_terms_signs_nothing(signed_in):
    anna, accounts = signed_in.anna, signed_in.anna.host.workspace.accounts
    real, console = accounts.catalog(anna.hosted), accounts.console(anna.hosted)
    limits = real.get("messaging.relay.to_principal").obligations_forced
    stricter = tuple(replace(scope, obligations_forced=limits) for scope in real.scopes)
    await accounts.keep_catalog(console, replace(real, scopes=stricter))
    draft = await anna.run(DescribeSharing(agent="atlas", peer="mythos", sharing=notes_of("alpha")))
    await accounts.keep_catalog(console, real)
    with pytest.raises(Problem, match="changed since you read"):
        await anna.invite(signed_in.bob, draft.sharing)


async def test_signed_out_the_browser_opens_on_the_two_agents(town):
    url = urlsplit((await town.anna.invite(town.bob)).browser_url)
    assert parse_qs(url.query) == {"from": [town.anna.agent.did], "peer": [town.bob.agent.did]}


async def test_signed_out_a_renewal_changes_nothing_and_says_so(signed_in):
    anna = signed_in.anna
    connection = await signed_in.pair(notes_of("alpha", tiers=("confidential",)))
    await anna.run(SignOut())
    before = anna.record(connection)
    outcome = await anna.invite(
        signed_in.bob, notes_of("alpha", tiers=("confidential",)), replaces=connection
    )
    assert "took away" not in outcome.summary
    assert anna.record(connection) == before
