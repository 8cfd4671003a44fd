"""The program as the agent that the bridge asks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from arp_desktop.cloud.agent_calls import CHAT_TIMEOUT_S, AgentCutOff, AgentFailed, Asker
from arp_desktop.guard.answers import as_answer
from arp_desktop.guard.bot import Message
from arp_desktop.policy.obligations import Unmeetable
from arp_desktop.policy.requests import TOOL_SCOPES, ActionRequest, Chat
from arp_desktop.protocol.encoding import Json

log = logging.getLogger(__name__)


class Incoming:
    source = library = None

    def __init__(self) -> None:
        self.deliver: Callable[[Message], Awaitable[object]] | None = None

    @property
    def actions(self) -> frozenset[str]:
        return frozenset({Chat.action, *TOOL_SCOPES} if self.deliver else ())

    async def run_action(self, request: ActionRequest, asker: Asker) -> Json | str:
        assert self.deliver, "without it no action is served"
        body: Json = (
            {"text": request.text}
            if isinstance(request, Chat)
            else {"tool": request.project, "args": dict(request.args)}
        )
        message = Message(
            id=asker.thid,
            sender=asker.peer,
            connection_id=asker.connection_id,
            action=request.action,
            body=body | {"connection_id": asker.connection_id},
        )
        limit = asyncio.timeout(CHAT_TIMEOUT_S)
        try:
            async with limit:
                reply = await self.deliver(message)
        except (Exception, asyncio.CancelledError, SystemExit) as error:
            # Only the bridge's own cancelling leaves the request in the inbox.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if limit.expired():
                raise AgentCutOff(f"The bot did not answer within {CHAT_TIMEOUT_S:g} seconds.") from None
            log.exception("The bot failed on a message from %s", asker.peer)
            raise AgentFailed(f"The bot raised {type(error).__name__}.") from None
        try:
            return _unwrapped(as_answer({"ok": True} if reply is None else reply))
        except Unmeetable as unusable:
            raise AgentFailed(str(unusable)) from None

    async def chat(self, text: str, asker: Asker) -> str:
        raise AgentFailed("A Python agent takes chat as an errand.")

    async def check(self) -> None:
        """It is this very program."""

    async def close(self) -> None:
        """The program stops its own bot."""


def _unwrapped(answer: Json | str) -> Json | str:
    """A KyberBot replies with {"body": {"text": …}}."""
    match answer:
        case {"body": dict(body), **rest} if not rest:
            return _unwrapped(body)
        case {"text": str(text), **rest} if not rest:
            return text
    return answer
