"""Which choices of the owner let chat reach the whole model, through both apps and a real gateway."""

import json

import pytest
from msgspec.structs import replace

from arp_desktop.control.agents import SetAnswerer
from arp_desktop.control.connections import PauseConnection, SetWholeModel
from arp_desktop.control.consent import Sharing
from arp_desktop.control.host import ResumeSharing
from arp_desktop.control.messages import Ask
from arp_desktop.control.pairing import DescribeSharing, Invite
from arp_desktop.errors import Problem
from arp_desktop.notes.questions import NOTHING_ANSWERS
from arp_desktop.policy.chat import reaches_model
from arp_desktop.policy.requests import Chat
from arp_desktop.policy.transitions import RevokedInCloud
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.store import connections as stored
from tests.support.hosts import CHAT, SHARE_ALPHA
from tests.support.kyberbot import KyberBot
from tests.support.town import notes_of

BARE_CHAT = Sharing(scopes=(ScopeSelection(Chat.action),))
TASKS = {"tasks.list": {"project_id": "alpha"}}


@pytest.fixture
async def bot(tmp_path):
    async with KyberBot(tmp_path / "kyberbot") as running:
        running.add("hiring an ML lead", "alpha")
        yield running


async def answer_with(person, bot):
    await person.run(SetAnswerer(person.agent.did, bot.answerer))
    await person.online()


async def chat(asker, asked):
    return (await asker.run(Ask(agent=asker.agent.did, peer=asked.agent.did, text="hiring?"))).answer


async def chat_words(person):
    abilities = (await person.view()).inbound.abilities
    return [
        (a.words, bool(a.warning)) for a in abilities if not a.words.startswith(("search", "read", "look"))
    ]


async def test_the_notes_agent_takes_questions_with_a_project_and_no_longer_without_it(signed_in):
    anna, bob = signed_in.anna, signed_in.bob
    first = await signed_in.pair()
    assert (
        await chat_words(anna)
        == await chat_words_for_peer(bob)
        == [("ask questions about project alpha", False)]
    )
    answer = await chat(bob, anna)
    assert "two engineers" in answer and "budget" not in answer and "freeze" not in answer

    without_project = replace((await anna.view()).sharing, preset="", project="")
    await anna.run(Invite(agent=anna.agent.did, peer=bob.agent.did, sharing=without_project, replaces=first))
    assert json.loads(await chat(bob, anna))["ok"] is False


async def chat_words_for_peer(person):
    return [(a.words, bool(a.warning)) for a in (await person.view()).outbound.abilities if "ask" in a.words]


@pytest.mark.parametrize("sharing", [notes_of("alpha"), notes_of("alpha", chat=True), Sharing(chat=True)])
async def test_changing_who_answers_opens_nothing(signed_in, bot, sharing):
    anna, bob = signed_in.anna, signed_in.bob
    connection = await signed_in.pair(sharing)
    await answer_with(anna, bot)
    assert await chat(bob, anna) != bot.reply and not bot.asked("chat")
    await anna.run(SetWholeModel(connection_id=connection, opened=True))
    assert await chat(bob, anna) == bot.reply and await chat_words(anna) == [("chat", True)]


async def test_with_a_kyberbot_questions_are_a_tick_of_their_own(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    plain = await anna.run(
        DescribeSharing(agent=anna.agent.did, peer=bob.agent.did, sharing=notes_of("alpha"))
    )
    assert Chat.action not in [scope.id for scope in plain.sharing.scopes]
    await signed_in.pair(notes_of("alpha", questions=True))
    assert "ML lead" in await chat(bob, anna) and not bot.asked("chat")
    assert (await anna.view()).sharing == notes_of("alpha", questions=True)


async def test_the_tick_opens_the_model_for_inviter_and_acceptor_and_survives_a_renewal(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    for person in (anna, bob):
        await answer_with(person, bot)
    first = await signed_in.pair(notes_of("alpha", chat=True), notes_of("alpha", chat=True))
    assert await chat(bob, anna) == await chat(anna, bob) == bot.reply
    await signed_in.pair((await anna.view()).sharing, notes_of("alpha", questions=True), replaces=first)
    assert await chat(bob, anna) == bot.reply and "ML lead" in await chat(anna, bob)


@pytest.mark.parametrize("before", [notes_of("alpha", questions=True), notes_of("alpha", chat=True)])
async def test_narrowing_to_chat_alone_without_the_tick_does_not_reach_the_model(signed_in, bot, before):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    invited = await anna.invite(bob, BARE_CHAT, replaces=await signed_in.pair(before))
    assert await chat(bob, anna) == NOTHING_ANSWERS
    await bob.accept(invited.link)
    await anna.poll()
    assert await chat(bob, anna) == NOTHING_ANSWERS and not bot.asked("chat")
    assert await chat_words(anna) == [("take a message for its owner", False)]


async def test_signed_out_only_the_inviter_answers_from_the_listed_project(town):
    anna, bob = town.anna, town.bob
    proposal, _ = await town.browser_invitation(SHARE_ALPHA | CHAT)
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, CHAT))
    for person in (anna, bob):
        await person.poll()
    assert "two engineers" in await chat(bob, anna)
    assert await chat(anna, bob) == NOTHING_ANSWERS


async def test_the_notes_agent_has_no_model_to_open(signed_in):
    connection = await signed_in.pair()
    assert (await signed_in.anna.view()).whole_model is None
    with pytest.raises(Problem, match="no model"):
        await signed_in.anna.run(SetWholeModel(connection_id=connection, opened=True))


async def test_taking_the_tick_off_chat_alone_closes_before_the_peer_accepts(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    await anna.invite(bob, BARE_CHAT, replaces=await signed_in.pair(Sharing(chat=True)))
    assert await chat(bob, anna) == NOTHING_ANSWERS and not bot.asked("chat")


async def test_a_lost_database_does_not_open_chat_that_was_narrowed(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    await signed_in.pair(BARE_CHAT, replaces=await signed_in.pair(notes_of("alpha", questions=True)))
    await anna.stop()
    for file in anna.home.path.glob("arp.db*"):
        file.unlink()
    await anna.start("command")
    await anna.run(ResumeSharing())
    await anna.start()
    await anna.poll()
    assert await chat(bob, anna) == NOTHING_ANSWERS and not bot.asked("chat")


async def test_an_upgraded_notes_agent_stays_narrow_if_its_answerer_changes_before_it_dials(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    as_migrated = replace(anna.record(await signed_in.pair()), chat="whole_model")
    await anna.start("command")
    await anna.host.workspace.services.db.write(lambda sql: stored.save(sql, anna.agent.did, as_migrated))
    await anna.start("command")
    await anna.run(SetAnswerer(anna.agent.did, bot.answerer))
    await anna.start()
    assert await chat(bob, anna) != bot.reply and not bot.asked("chat")


@pytest.mark.parametrize("before", [notes_of("alpha", questions=True), notes_of("alpha", chat=True)])
async def test_a_narrowing_link_from_the_browser_leaves_both_connections_narrow(signed_in, bot, before):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    _, link = await signed_in.browser_invitation(CHAT, replaces=await signed_in.pair(before))
    await anna.accept(link)
    assert await chat(bob, anna) == NOTHING_ANSWERS
    await bob.accept(link)
    await anna.poll()
    assert await chat(bob, anna) == NOTHING_ANSWERS and not bot.asked("chat")


async def test_narrowing_a_paused_connection_in_the_browser_does_not_reach_the_model(signed_in, bot):
    anna, bob = signed_in.anna, signed_in.bob
    await answer_with(anna, bot)
    first = await signed_in.pair(notes_of("alpha", questions=True))
    await anna.run(PauseConnection(connection_id=first))
    await anna.poll()
    proposal, _ = await signed_in.browser_invitation(CHAT, replaces=first)
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, CHAT))
    # The account can tell of the old one's end before the gateway lists the new one.
    await anna.hosted.bridge.connections.apply(first, RevokedInCloud())
    await anna.poll()
    assert not reaches_model(anna.record(proposal.connection_id))


@pytest.mark.parametrize(
    "in_return", [CHAT | TASKS, TASKS | CHAT, CHAT | {"tools.invoke.read": {"tool_allowlist": ["weather"]}}]
)
async def test_a_listing_of_chat_alone_opens_the_model_only_of_the_one_who_invited(town, bot, in_return):
    """Both sides are shown the inviter's scopes, and these others force no obligation of their own."""
    anna, bob = town.anna, town.bob
    proposal, _ = await town.browser_invitation(CHAT)
    for person in (anna, bob):
        await answer_with(person, bot)
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, in_return))
    assert await chat(anna, bob) == NOTHING_ANSWERS and not bot.asked("chat")
    assert (await bob.view()).whole_model is False
    assert await chat(bob, anna) == bot.reply


async def test_signing_in_shows_that_chat_alone_was_granted_in_return(town, bot):
    anna, bob = town.anna, town.bob
    await answer_with(bob, bot)
    proposal, _ = await town.browser_invitation(CHAT)
    await bob.browser.accept(proposal, await bob.browser.amendment(proposal, CHAT))
    assert await chat(anna, bob) == NOTHING_ANSWERS
    await bob.sign_in()
    await bob.poll()
    assert await chat(anna, bob) == bot.reply
