import asyncio

import pytest
from msgspec.structs import replace

from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.connections import ForgetAllowance, PauseConnection
from arp_desktop.control.consent import Sharing
from arp_desktop.control.pairing import Accept, ReviewLink
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.protocol.links import long_link, read_link
from tests.support.town import notes_of
from tests.support.waiting import eventually

ENGINEERS = "hiring two engineers"
BETA = {"notes.search": {"collection_id": "beta"}}


async def test_a_review_shows_both_directions_and_stores_nothing(signed_in):
    _, link = await signed_in.browser_invitation(
        {"tasks.list": {"project_id": "alpha"}, "messaging.relay.to_principal": {}}
    )
    review = await signed_in.bob.run(ReviewLink(f"<{link}>"))
    assert (review.refusal, review.unchecked, review.can_sign) == (None, (), True)
    assert (review.offered.heading, review.offered.opens_ours) == (
        "Mythos will be able to ask Atlas to…",
        False,
    )
    assert (review.in_return.heading, review.in_return.opens_ours) == (
        "Atlas will be able to ask Mythos to…",
        True,
    )
    assert [each.words for each in review.offered.abilities] == [
        "chat",
        "“See a project's tasks” (project alpha)",
    ]
    assert review.offered.obligations == ("At most 10 requests per hour (Chat).",)
    assert signed_in.bob.hosted.bridge.connections.all() == []


async def test_signed_out_a_peers_link_is_kept_and_the_grant_in_return_is_confirmed_once(town):
    anna, bob = town.anna, town.bob
    proposal, link = await town.browser_invitation()
    outcome = await bob.accept(link)
    assert outcome.browser_url.startswith(f"{town.gateway.origin}/pair/accept#")
    assert read_link(outcome.browser_url) == proposal
    assert (await bob.view()).state == "waiting"
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, BETA))

    asking = asyncio.create_task(anna.search(bob, "beta"))
    (approval,) = await eventually(lambda: bob.run(ListApprovals()))
    await bob.run(DecideApproval(approval.id, "always"))
    assert await asking == await anna.search(bob, "beta") == ["hiring freeze"]
    view = await bob.view()
    assert (view.state, view.inbound.known, view.outbound.projects) == ("active", False, ("alpha",))
    (remembered,) = view.remembered
    await bob.run(
        ForgetAllowance(connection_id=view.id, action=remembered.action, project=remembered.project)
    )
    assert (await bob.view()).remembered == ()


@pytest.mark.parametrize("accepted_first", [False, True])
async def test_signed_out_our_own_link_gives_us_our_terms(town, accepted_first):
    anna, bob = town.anna, town.bob
    proposal, link = await town.browser_invitation()
    if accepted_first:
        await bob.browser.accept(proposal)
        await anna.poll()
        assert (await anna.view()).undirected == ("search project alpha",)
    assert (await anna.run(ReviewLink(link))).role == "inviter"
    await anna.accept(link)
    if not accepted_first:
        await bob.browser.accept(proposal)
    assert await bob.search(anna) == [ENGINEERS]
    assert anna.record(proposal.connection_id).terms == proposal.grant


async def test_a_short_link_is_looked_up_at_our_own_console(town):
    proposal, _ = await town.browser_invitation()
    token = (await town.anna.browser.issue(proposal))[1]["shortUrl"].split("#")[1]
    review = await town.bob.run(ReviewLink(f"Hi!\nhttps://elsewhere.invalid/i#{token}\nThanks"))
    assert read_link(review.link) == proposal
    with pytest.raises(Problem, match="does not know this link"):
        await town.bob.run(ReviewLink("https://elsewhere.invalid/i#" + "a" * 20))


async def test_a_used_invitation_is_refused_even_while_paused_or_after_revocation(signed_in):
    bob = signed_in.bob
    for verb in (None, "suspend", "revoke"):
        await bob.stop()
        proposal, link = await signed_in.browser_invitation()
        await bob.browser.accept(proposal)
        if verb:
            await bob.browser.expect("POST", f"/api/connections/{proposal.connection_id}/{verb}", {})
        await bob.start("command")
        assert await bob.refusal(link) == "used", verb


async def test_an_invitation_for_another_agent_or_from_another_owner_is_refused(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    nova = await anna.browser.provision("nova")
    for_nova = await anna.browser.propose(anna.agent, nova)
    assert await bob.refusal(long_link(None, for_nova)) == "wrong_agent"
    forged = long_link(None, await bob.browser.propose(anna.agent, bob.agent))
    assert await bob.refusal(forged) == await anna.refusal(forged) == "wrong_issuer"
    with pytest.raises(Problem, match=r"does not own atlas\.agent"):
        await bob.accept(forged)


async def test_an_invitation_cannot_take_or_replace_the_connection_with_someone_else(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    connection = await signed_in.pair()
    await bob.poll()
    before, nova = bob.record(connection), await anna.browser.provision("nova")
    for changes, code in (
        ({"connection_id": connection}, "id_in_use"),
        ({"replaces": connection}, "replaces_another"),
        ({"replaces": "conn_unheard_of"}, "replaces_another"),
    ):
        link = long_link(None, await anna.browser.propose(nova, bob.agent, **changes))
        assert await bob.refusal(link) == code
        with pytest.raises(Problem):
            await bob.accept(link)
    assert bob.hosted.bridge.connections.all() == [before]


async def test_an_amendment_in_a_link_grants_nothing(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    proposal, _ = await signed_in.browser_invitation()
    planted = replace(proposal, audience_amendment=await anna.browser.amendment(proposal, BETA))
    await bob.accept(long_link(None, planted))
    assert bob.record(proposal.connection_id).terms.policies == ()
    assert await anna.search(bob, "beta") == "gateway"


async def test_offline_a_review_names_the_missing_checks_and_accepting_needs_them(town):
    _, link = await town.browser_invitation()
    await town.gateway.stop()
    review = await town.bob.run(ReviewLink(link))
    assert review.refusal is None
    assert "Not checked: whether its signer owns atlas.agent." in review.unchecked
    with pytest.raises(Problem, match="Accepting needs every check"):
        await town.bob.accept(link)
    assert town.bob.hosted.bridge.connections.all() == []


async def test_a_host_for_one_command_pairs_and_pauses_with_no_background_jobs(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    await anna.start("command")
    await bob.start("command")
    invited = await anna.invite(bob)
    await bob.accept(invited.link)
    assert (await anna.view()).state == "active"
    await anna.run(PauseConnection(connection_id=invited.connection_id))
    assert await anna.agent.listed() == []


async def test_signed_out_a_grant_that_is_named_with_the_link_needs_no_second_confirmation(town):
    anna, bob, shown = town.anna, town.bob, []

    async def click(confirmation):
        shown.extend(confirmation.details)
        return True

    proposal, link = await town.browser_invitation()
    await bob.accept(link, Sharing(chat=True))
    named = Sharing(scopes=(ScopeSelection("notes.search"),), project="Beta")
    outcome = await dispatch(bob.host.workspace, Accept(link=link, in_return=named), click)
    assert "  - search project beta [medium risk]" in shown
    assert "notes.search (collection_id=beta)" in outcome.left_to_do
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, BETA))
    assert await anna.search(bob, "beta", wait_s=5) == ["hiring freeze"]
    assert [(each.action, each.project) for each in (await bob.view()).remembered] == [
        ("notes.search", "beta")
    ]


async def test_our_own_link_takes_no_grant_in_return(town):
    _, link = await town.browser_invitation()
    with pytest.raises(Problem, match="your own invitation"):
        await town.anna.accept(link, notes_of("beta"))


async def test_an_endless_number_in_the_unsigned_scope_list_is_refused(town):
    proposal, _ = await town.browser_invitation({"knowledge.query": {"kb_id": "alpha"}})
    endless = ScopeSelection("knowledge.query", {"kb_id": "alpha", "max_tokens": "9" * 5000})
    assert (
        await town.bob.refusal(long_link(None, replace(proposal, scope_selections=(endless,))))
        == "understated"
    )
