"""The program as the agent that the bridge asks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from arp_desktop.cloud.agent_calls import CHAT_TIMEOUT_S, AgentFailed, Asker
from arp_desktop.guard.answers import as_answer
from arp_desktop.guard.bot import Message
from arp_desktop.policy.requests import TOOL_SCOPES, Chat, Errand
from arp_desktop.protocol.encoding import Json

log = logging.getLogger(__name__)


class Incoming:
    source = library = None

    def __init__(self) -> None:
        self.deliver: Callable[[Message], Awaitable[object]] | None = None

    @property
    def actions(self) -> frozenset[str]:
        return frozenset({Chat.action, *TOOL_SCOPES} if self.deliver else ())

    async def run_errand(self, request: Errand, asker: Asker) -> Json | str:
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
        try:
            async with asyncio.timeout(CHAT_TIMEOUT_S):
                reply = await self.deliver(message)
        except (Exception, asyncio.CancelledError, SystemExit) as error:
            # Only the bridge's own cancelling leaves the request in the inbox.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            log.exception("The bot failed on a message from %s", asker.peer)
            raise AgentFailed(f"The bot failed with {type(error).__name__}.") from None
        return _unwrapped(as_answer({"ok": True} if reply is None else reply))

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
