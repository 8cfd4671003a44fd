"""An agent that takes a prompt at a URL."""

import re

import msgspec
from yarl import URL

from arp_desktop.cloud import agent_calls
from arp_desktop.cloud.agent_calls import AgentFailed, Asker
from arp_desktop.cloud.http import Http, read_body
from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.errors import Problem
from arp_desktop.policy.obligations import MAX_ANSWER_BYTES
from arp_desktop.policy.requests import Chat


class _Reply(msgspec.Struct):
    reply: str


class UrlAnswerer:
    actions = frozenset({Chat.action})
    source = library = None

    def __init__(self, answerer: HttpAnswerer, http: Http) -> None:
        url = checked_url(answerer)
        self._url = str(url)
        # A kept connection that the agent has dropped would look like a chat that broke off.
        self._headers = agent_calls.bearer(answerer.token) | {"Connection": "close"}
        self._caller = agent_calls.Caller(
            http,
            name=f"The agent at {url.origin()}",
            start_remedy="Start it, or change who answers.",
            token_remedy="Give the token that it expects.",
        )

    async def check(self) -> None:
        """Asks for OPTIONS, which carries no prompt. Even a refusal shows that the agent is there."""
        try:
            async with self._caller.call(
                "OPTIONS", self._url, self._headers, agent_calls.CHECK_TIMEOUT_S
            ) as response:
                if response.status in (502, 503, 504):
                    raise self._caller.down(f"is unavailable: HTTP {response.status}")
        except AgentFailed as failure:
            raise agent_calls.as_down(failure) from None

    async def chat(self, text: str, asker: Asker) -> str:
        body = {
            "prompt": text,
            "peerDid": asker.peer,
            "thid": asker.thid,
            "sessionId": agent_calls.session_id(asker),
        }
        async with self._caller.call(
            "POST", self._url, self._headers, agent_calls.CHAT_TIMEOUT_S, body
        ) as response:
            if not 200 <= response.status < 300:
                raise self._caller.failed(f"answered HTTP {response.status}")
            answer = await read_body(response, MAX_ANSWER_BYTES)
        try:
            reply = msgspec.json.decode(answer, type=_Reply).reply
        except (ValueError, RecursionError):
            # Other JSON may hold anything, such as a trace or the agent's state, so it stays here.
            if response.content_type.endswith("json"):
                raise self._caller.failed('answered with JSON that has no "reply" text') from None
            try:
                reply = answer.decode(response.charset or "utf-8")
            except (ValueError, LookupError):
                raise self._caller.failed("answered with something that is not text") from None
        if not reply.strip():
            raise self._caller.failed("gave an empty answer")
        return reply

    async def close(self) -> None:
        """The session is shared, so nothing is ours to close."""


def checked_url(answerer: HttpAnswerer) -> URL:
    """Returns the URL, or raises a Problem that leaves it out, since it may hold a secret."""
    written = answerer.url.strip()
    try:
        url = URL(written)
    except ValueError:
        url = URL()
    if (
        url.scheme not in ("http", "https")
        or not url.raw_host
        or not url.port
        or re.search(r"[\s\\]", written)
    ):
        raise Problem(
            "The agent's URL is not an http or https address.",
            "Give one such as http://127.0.0.1:8080/chat.",
            code="bad_config",
        )
    if answerer.token and not re.fullmatch(r"[!-~]+", answerer.token):
        raise Problem(
            "The agent's token has a space or a letter outside ASCII.", "Copy it again.", code="bad_config"
        )
    if answerer.token and (url.user or url.password):
        raise Problem(
            "The agent has a token, and a login in its URL.", "Keep one of them.", code="bad_config"
        )
    return url
