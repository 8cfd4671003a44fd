"""Several connections with a peer whose answers, like the official bridge's, name no connection."""

import time

import msgspec

from arp_desktop.bridge import delivery, pipeline
from arp_desktop.control.connections import PauseConnection, RevokeConnection
from arp_desktop.control.doctor import Diagnose
from arp_desktop.control.pairing import DescribeSharing, Invite, ReviewLink
from tests.support.connections import overwrite
from tests.support.shell import Shell
from tests.support.town import notes_of

SEARCH = ("request", "atlas", "notes.search", "--param", "collection_id=alpha", "--param", "query=hiring")


def answer_as_the_official_bridge(monkeypatch):
    def reply_to(entry, text):
        return msgspec.structs.replace(delivery.reply_to(entry, text), body={"text": text})

    monkeypatch.setattr(pipeline, "reply_to", reply_to)


async def warning(person, peer="mythos", **more):
    question = DescribeSharing(agent="atlas", peer=peer, sharing=notes_of("beta"), **more)
    return (await person.run(question)).second_connection


async def doctor_says(person):
    return [check for check in (await person.run(Diagnose())).checks if check.name == "connections"]


async def test_both_owners_are_warned_before_it_is_made(signed_in):
    anna, bob = (Shell(each.folder, each.home) for each in (signed_in.anna, signed_in.bob))
    assert await warning(signed_in.anna) is None
    first = await signed_in.pair()
    invited = await anna.run("pair", "invite", "mythos", "--project", "beta")
    for said in (invited.err, await bob.ok("pair", "show", invited.out.strip())):
        assert "official arpc" in said and f"arpc connections rescope {first}" in said


async def test_a_rescope_is_no_second_connection(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    first = await signed_in.pair()
    assert await warning(anna, replaces=first) is None
    link = (await anna.invite(bob, notes_of("beta"), replaces=first)).link
    assert (await bob.run(ReviewLink(link))).second_connection is None


async def test_an_open_invitation_counts_but_not_against_itself(signed_in):
    anna = signed_in.anna
    invited = await anna.invite(signed_in.bob)
    assert f"arpc pair cancel {invited.connection_id}" in str(await warning(anna))
    assert (await anna.run(ReviewLink(invited.link))).second_connection is None


async def test_a_paused_or_expired_connection_counts(signed_in):
    anna, first = signed_in.anna, await signed_in.pair()
    await overwrite(anna.hosted.bridge.connections, first, expires_at=time.time() - 1)
    assert (await warning(anna)).change_instead == first
    await anna.run(PauseConnection(connection_id=first))
    assert (await warning(anna)).change_instead == first


async def test_one_that_the_peer_revoked_counts_until_it_is_revoked_here(signed_in):
    anna, first = signed_in.anna, await signed_in.pair()
    await signed_in.bob.run(RevokeConnection(connection_id=first))
    await anna.poll()
    assert f"arpc connections revoke {first}" in str(await warning(anna))
    assert (await anna.view()).can_revoke
    await anna.run(RevokeConnection(connection_id=first))
    assert await warning(anna) is None
    assert not (await anna.view()).can_revoke


async def test_an_agent_of_this_app_needs_no_warning(signed_in):
    anna = signed_in.anna
    await anna.add_agent("nova")
    await anna.accept((await anna.run(Invite(agent="atlas", peer="nova", sharing=notes_of("alpha")))).link)
    assert await warning(anna, "nova") is None


async def test_the_timeout_and_the_doctor_name_it_and_their_remedy_works(signed_in, monkeypatch):
    bob, shell = signed_in.bob, Shell(signed_in.bob.folder, signed_in.bob.home)
    answer_as_the_official_bridge(monkeypatch)
    await signed_in.pair()
    await shell.ok(*SEARCH)
    assert await doctor_says(bob) == []
    second = await signed_in.pair(notes_of("beta"))

    asked = await shell.run(*SEARCH, "--timeout", "0.3")
    assert asked.code == 2 and "drops all its answers" in asked.err and second in asked.err
    (check,) = await doctor_says(bob)
    assert check.outcome == "failed" and second in check.remedy

    await shell.ok("connections", "revoke", second)
    assert "hiring two engineers" in await shell.ok(*SEARCH)
    assert await doctor_says(bob) == []


async def test_the_doctor_passes_a_peer_that_answers_on_both(signed_in):
    await signed_in.pair()
    await signed_in.pair(notes_of("beta"))
    assert await signed_in.bob.search(signed_in.anna) == ["hiring two engineers"]
    assert [check.outcome for check in await doctor_says(signed_in.bob)] == ["ok"]
