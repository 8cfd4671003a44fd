"""Asking a peer in plain words: choosing the requests that a question takes, and gathering the replies."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from arp_desktop.answer_words import allowed_words, question_in, read_answer, replies_in, reply_in
from arp_desktop.config.contacts import read_contacts
from arp_desktop.control.connections import ConnectionView, ListConnections
from arp_desktop.control.messages import Ask, Thread
from arp_desktop.control.questions import (
    QUESTION_ID_PREFIX,
    AskPeer,
    GetAnswer,
    ListPeers,
    Peer,
    PeerAnswer,
    ReadPeerNote,
    Reply,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.names import project_slug
from arp_desktop.notes.words import asks_something, question_words, quoted, words_found
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.messages import ask, refresh_if_outdated
from arp_desktop.owner.state.agent import Agent, find_peer, suggest_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.second_connection import lost_answers
from arp_desktop.pairing.commands.views import list_connections
from arp_desktop.policy.requests import MAX_CHAT_LENGTH, MAX_QUERY_LENGTH, Chat, Query, Read, Search
from arp_desktop.policy.scopes import SERVED, describe, with_implied
from arp_desktop.protocol.names import display_name, short_name
from arp_desktop.store import threads

_AGREED_BUT_DENIED = "You were granted that, but its owner may pause, limit or decline it. Ask its owner."

# How many characters of a peer's passage are compared with the question.
_COMPARED = 2000


@dataclass(frozen=True)
class _Offer:
    """What one peer lets us ask, over all the active connections with it."""

    agent: Agent
    peer: str
    views: Sequence[ConnectionView]

    def projects(self) -> list[str]:
        """Those that the terms name. Where we lack the terms, those that the gateway lists."""
        named = {name for view in self.views for each in (view.may_ask or {}).values() for name in each}
        return sorted(named.union(project for _, project in self._listed()))

    def actions(self, project: str | None, *wanted: str) -> list[str]:
        """Those of the wanted actions that are worth trying, the likeliest first.

        A request that the terms rule out is not sent, since it would show as a denial to the owner there.
        """
        granted = [action for action in wanted if self.grants(action, project)]
        if granted or all(view.may_ask is not None for view in self.views):
            return granted
        return [action for action in wanted if (action, project) in self._listed()] or list(wanted)

    def grants(self, action: str, project: str | None) -> bool:
        # Chat and full access name no project.
        granted = [view.may_ask[action] for view in self.views if view.may_ask and action in view.may_ask]
        return any(not projects or project in projects for projects in granted)

    def _listed(self) -> set[tuple[str, str]]:
        """The actions and projects of connections whose terms we lack. They may run the other way."""
        unknown = {view.id for view in self.views if view.may_ask is None}
        return {
            (scope.id, project)
            for connection in self.agent.bridge.connections.all()
            if connection.id in unknown and connection.role != "inviter"
            for scope in with_implied(connection.listed_scopes)
            if scope.id in SERVED
            and isinstance(project := scope.params.get(SERVED[scope.id].project_param or ""), str)
        }


@handler()
async def list_peers(workspace: Workspace, command: ListPeers) -> tuple[Peer, ...]:
    agent = workspace.agents.find(command.agent)
    views, contacts = await list_connections(workspace, ListConnections(agent.did)), read_contacts(agent.root)
    return tuple(
        Peer(
            did=peer,
            names=tuple(sorted({short_name(peer), *(name for name, did in contacts.items() if did == peer)})),
            projects=tuple(_Offer(agent, peer, _active(views, peer)).projects()),
            allowed=allowed_words(peer, views),
        )
        for peer in sorted({view.peer for view in views if view.state == "active"})
    )


@handler()
async def ask_peer(workspace: Workspace, command: AskPeer) -> PeerAnswer:
    if not (text := command.question.strip()):
        raise Problem("The question is empty.", code="usage")
    offer = await _offer_of(workspace, command.agent, command.peer)
    shared = offer.projects()
    projects = [project_slug(command.project, shared)] if command.project else shared
    if len(text) > (most := MAX_QUERY_LENGTH if projects else MAX_CHAT_LENGTH):
        raise Problem(f"The question has more than {most:,} characters.", "Shorten it.", code="usage")
    question = _Question(workspace, offer, command.wait_s)
    await asyncio.gather(*(question.send(text, each, Query.action, Search.action) for each in projects))
    # Chat comes last, since it is limited to a few messages an hour.
    if not command.project and not question.threads():
        await question.send(text, None, Chat.action)
        return await question.answer()
    answer = await question.answer()
    nothing_found = not any(reply.has_answer or reply.waiting or reply.refusal for reply in answer.replies)
    if nothing_found and not command.project and _is_message(text) and offer.grants(Chat.action, None):
        # Only a chat shows as unread to the owner there.
        await question.send(text, None, Chat.action)
        return await question.answer()
    return answer


def likeliest_first(asked: Sequence[Thread]) -> tuple[Reply, ...]:
    """The replies to one question. Each project gives its best, so the one with most of the words leads."""
    question = question_in(asked[0].asked) if asked else ""

    def most_words(reply: Reply) -> int:
        texts = (f"{each.title} {each.heading} {each.content[:_COMPARED]}" for each in reply.sources[:1])
        return sum(sum(words_found(question, text)) for text in texts)

    return tuple(sorted(replies_in(asked), key=most_words, reverse=True))


def _is_message(text: str) -> bool:
    """Whether it is a sentence such as "call me, it is urgent", and neither a question nor keywords."""
    return not asks_something(text) and len(text.split()) > len(question_words(text))


@handler()
async def read_peer_note(workspace: Workspace, command: ReadPeerNote) -> PeerAnswer:
    offer = await _offer_of(workspace, command.agent, command.peer)
    question = _Question(workspace, offer, command.wait_s)
    await question.send(command.source_path, project_slug(command.project, offer.projects()), Read.action)
    return await question.answer()


@handler()
async def get_answer(workspace: Workspace, command: GetAnswer) -> PeerAnswer:
    asked = threads.of_question(workspace.services.db.reader, command.id)
    if not asked or (command.agent and workspace.agents.find(command.agent).did != asked[0].agent):
        raise Problem(f"No question of yours has the id {command.id[:80]}.", "Ask it again.")
    agent, peer = workspace.agents.find(asked[0].agent), asked[0].peer
    views = await list_connections(workspace, ListConnections(agent.did))
    offer = _Offer(agent, peer, _active(views, peer))
    return await _Question(workspace, offer, command.wait_s, command.id).answer()


class _Question:
    """The requests that carry one question. They are stored under its id, so a late reply can be found."""

    def __init__(self, workspace: Workspace, offer: _Offer, wait_s: float, question_id: str = "") -> None:
        self._workspace, self._offer = workspace, offer
        self._id = question_id or QUESTION_ID_PREFIX + secrets.token_hex(6)
        self._deadline = time.monotonic() + wait_s
        # By project, why nothing reached the peer.
        self._unsent: dict[str | None, Problem] = {}

    def threads(self) -> list[Thread]:
        return threads.of_question(self._workspace.services.db.reader, self._id)

    async def send(self, text: str, project: str | None, *actions: str) -> None:
        """Sends the text by the first action that the gateway lets through, and waits for the reply."""
        offer = self._offer
        what = describe(actions[0], project) if project else "answer questions"
        problem = Problem(f"{display_name(offer.peer)} has not agreed to {what}.", code="denied")
        for action in offer.actions(project, *actions):
            try:
                if (await ask(self._workspace, self._request(text, project, action))).is_unsent:
                    # The gateway is away, so the asker is told now and not after the whole wait.
                    self._deadline = time.monotonic()
                return
            except Problem as refusal:
                if refusal.code != "denied":
                    raise
                problem = refusal
        self._unsent[project] = problem

    async def answer(self) -> PeerAnswer:
        """Waits for the replies, and marks those that came as read. Raises Problem if nothing was sent."""
        offer = self._offer
        if not self.threads():
            # The refusal may be the first news that the connection has ended.
            views = await list_connections(self._workspace, ListConnections(offer.agent.did))
            cause = next(iter(self._unsent.values())).cause
            raise Problem(cause, allowed_words(offer.peer, views), code="denied")
        await asyncio.gather(*(self._settle(each.thid) for each in self.threads()))
        asked = self.threads()
        answered = [thread.thid for thread in asked if thread.answer is not None]
        self._workspace.services.db.write_lazily(lambda sql: threads.mark_read(sql, answered))
        sent_about = {thread.project for thread in asked}
        replies = likeliest_first(asked) + tuple(
            Reply(project=project, refusal=f"Denied. {problem.cause}", denied=True)
            for project, problem in self._unsent.items()
            if project not in sent_about
        )
        advice = []
        if denied := {reply.project for reply in replies if reply.denied}:
            actions = {thread.project: thread.action for thread in asked}
            # To list what was just refused as allowed would send the asker round in a circle.
            agreed = all(each in actions and offer.grants(actions[each], each) for each in denied)
            advice.append(_AGREED_BUT_DENIED if agreed else allowed_words(offer.peer, offer.views))
        if any(thread.is_unsent for thread in asked):
            away = offer.agent.why_gateway_is_away()
            advice.append(f"{away.cause} {away.window_remedy}" if away else "The gateway has not taken it.")
        elif len(answered) < len(asked) and (why := lost_answers(self._workspace, offer.agent, offer.peer)):
            advice.append(f"{why.cause} {why.window_remedy}")
        return PeerAnswer(
            id=self._id, agent=offer.agent.did, peer=offer.peer, replies=replies, advice=" ".join(advice)
        )

    def _left_s(self) -> float:
        return self._deadline - time.monotonic()

    async def _settle(self, thid: str) -> None:
        """Waits for one reply, and tries a search once where that may still give an answer."""
        thread = await self._offer.agent.bridge.threads.wait(thid, self._left_s())
        if not (thread and thread.action in (Query.action, Search.action)):
            return
        if sum(each.project == thread.project for each in self.threads()) > 1:
            return
        question, answer = question_in(thread.asked), read_answer(thread.answer or "")
        if answer and answer.instead == Search.action:
            await self.send(question, thread.project, Search.action)
        elif thread.from_official_bridge and not reply_in(thread).has_answer:
            # Without ChromaDB a KyberBot answers every query with nothing. Its search fails on a sentence.
            words = question_words(question)
            # Every note in it is about the project, whether or not it says so.
            if words := [word for word in words if word != thread.project] or words:
                await self.send(quoted(words, "OR"), thread.project, Search.action)

    def _request(self, text: str, project: str | None, action: str) -> Ask:
        project_param = SERVED[action].project_param
        text_param = "source_path" if action == Read.action else "query"
        return Ask(
            agent=self._offer.agent.did,
            peer=self._offer.peer,
            text="" if project_param else text,
            action=action if project_param else None,
            params={project_param: project, text_param: text} if project_param else {},
            question_id=self._id,
            wait_s=self._left_s(),
        )


async def _offer_of(workspace: Workspace, agent_name: str, typed_peer: str) -> _Offer:
    """Raises Problem if there is no active connection with the peer."""
    agent = workspace.agents.find(agent_name)
    peer = find_peer(agent, typed_peer)
    await refresh_if_outdated(agent, peer)
    views = await list_connections(workspace, ListConnections(agent.did))
    if active := _active(views, peer):
        return _Offer(agent, peer, active)
    why = next((view.state_words for view in views if view.peer == peer), suggest_peer(agent, typed_peer))
    raise Problem(f"You have no active connection with {display_name(peer)}.", why, code="denied")


def _active(views: Sequence[ConnectionView], peer: str) -> list[ConnectionView]:
    return [view for view in views if view.peer == peer and view.state == "active"]
