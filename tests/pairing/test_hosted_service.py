"""What ARP Cloud does and the embedded gateway does not."""

import pytest

from arp_desktop.cloud.calls import Unreachable
from arp_desktop.control.pairing import ListInvitations, ReviewLink
from arp_desktop.errors import Problem
from arp_desktop.local_gateway import accounts, pairing_routes
from arp_desktop.local_gateway.http import Refusal
from arp_desktop.protocol.addresses import ARP_CLOUD, console_origin
from tests.support.console import refuse_pairing, without_subscription
from tests.support.town import notes_of


@pytest.mark.parametrize("doing", ["invite", "accept", "rescope", "renew"])
async def test_without_the_subscription_the_remedy_and_its_page_are_named(signed_in, monkeypatch, doing):
    anna, bob = signed_in.anna, signed_in.bob
    connection = await signed_in.pair()
    link = (await anna.invite(bob)).link
    without_subscription(monkeypatch)
    attempt = {
        "invite": lambda: anna.invite(bob),
        "accept": lambda: bob.accept(link),
        "rescope": lambda: anna.invite(bob, notes_of("beta"), replaces=connection),
        "renew": lambda: anna.invite(bob, replaces=connection),
    }[doing]
    with pytest.raises(Problem, match="Connect subscription") as refused:
        await attempt()
    assert refused.value.page == f"{signed_in.gateway.origin}/billing"
    assert refused.value.page in refused.value.remedy
    answer = await bob.search(anna, connection_id=connection)
    assert answer == ("app" if doing == "rescope" else ["hiring two engineers"])
    monkeypatch.undo()
    await attempt()


async def test_a_refusals_message_is_shown_on_one_line(signed_in, monkeypatch):
    refuse_pairing(monkeypatch, Refusal(409, "name_on_hold", message="This name is\non hold."))
    with pytest.raises(Problem, match=r"name_on_hold: This name is on hold\."):
        await signed_in.anna.invite(signed_in.bob)


def forget_nonces(monkeypatch, count):
    """As when the proof reaches another server than the challenge did. Returns the nonces that were lost."""
    lost, real = [], accounts.read_json

    async def read_json(request, shape):
        form = await real(request, shape)
        if request.path.endswith("/verify") and len(lost) < count:
            lost.append(form.nonce)
            raise Refusal(401, "unknown_or_expired_nonce")
        return form

    monkeypatch.setattr(accounts, "read_json", read_json)
    return lost


async def test_a_nonce_that_the_cloud_lost_is_replaced(town, monkeypatch):
    lost = forget_nonces(monkeypatch, 3)
    await town.anna.sign_in()
    assert len(set(lost)) == 3
    assert (await town.anna.invite(town.bob)).link


async def test_a_cloud_that_loses_every_nonce_counts_as_an_outage(town, monkeypatch):
    await town.anna.sign_in()
    forget_nonces(monkeypatch, 1000)
    await town.anna.start("command")
    with pytest.raises(Unreachable, match="Try again"):
        await town.anna.invite(town.bob)


async def test_an_invitation_keeps_its_short_link(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    invited = await anna.invite(bob)
    assert invited.short_link.startswith(f"{signed_in.gateway.origin}/i#")
    await anna.start()
    assert [each.short_link for each in await anna.run(ListInvitations())] == [invited.short_link]
    assert (await bob.run(ReviewLink(invited.short_link))).link == invited.link
    await bob.accept(invited.short_link)
    assert await bob.search(anna) == ["hiring two engineers"]


@pytest.mark.parametrize(
    "given",
    [None, 7, "javascript:/i#" + "a" * 20, "https://a.example/i#short", "https://a.example/i#\x1b[2J"],
)
async def test_a_short_link_that_is_not_one_is_left_out(signed_in, monkeypatch, given):
    real = pairing_routes.answer
    monkeypatch.setattr(pairing_routes, "answer", lambda body: real(body | {"shortUrl": given}))
    invited = await signed_in.anna.invite(signed_in.bob)
    assert invited.link and not invited.short_link


@pytest.mark.parametrize(
    ("gateway", "console"),
    [
        ("gateway.agentid.dev", ARP_CLOUD),
        ("gateway.arp.run", ARP_CLOUD),
        ("Gateway.ARP.run:443", ARP_CLOUD),
        ("arp-cloud-gateway-production.up.railway.app", ARP_CLOUD),
        ("someone-else.up.railway.app", None),
    ],
)
def test_an_older_handoff_leads_to_todays_console(gateway, console):
    assert console_origin(f"wss://{gateway}/ws") == console
