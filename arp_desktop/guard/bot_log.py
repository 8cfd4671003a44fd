"""Decisions and events, as lines in the bot's own log. No line holds what was asked or answered."""

import logging
from collections import deque
from typing import Any

from arp_desktop.activity_words import sentence
from arp_desktop.control.approvals import Approval
from arp_desktop.control.events import Notice, Recorded
from arp_desktop.control.status import Trouble
from arp_desktop.guard.agent import ArpAgent
from arp_desktop.guard.bot import KyberBotLike, Level
from arp_desktop.guard.lifecycle import LifecycleEvent
from arp_desktop.guard.loops import awaited
from arp_desktop.guard.waiting import Wait
from arp_desktop.protocol.names import display_name
from arp_desktop.wording import escaped

log = logging.getLogger(__name__)

Line = tuple[Level, str, dict[str, Any]]


class BotLog:
    def __init__(self, bot: KyberBotLike, agent: ArpAgent) -> None:
        self._bot = bot
        self._agent = agent
        self._lines: deque[Line] = deque()
        agent.watchers.append(self._notice)

    def add(self, level: Level, text: str, meta: dict[str, Any]) -> None:
        # A peer chooses the names of tools and actions.
        self._lines.append((level, escaped(text), meta))

    async def flush(self, wait: Wait = awaited) -> None:
        """On the program's loop or in a hook, and never on the host's loop."""
        while True:
            try:
                line = self._lines.popleft()
            except IndexError:
                return
            try:
                await wait(self._bot.log(*line))
            except Exception:
                log.exception("The bot's log failed")

    def _notice(self, event: object) -> None:
        if line := _line(event):
            self.add(*line)
            self._agent.program.run(self.flush())


def _line(event: object) -> Line | None:
    match event:
        case Recorded(entry=entry):
            meta = {
                "decision": "allow" if entry.allowed else "deny",
                "peer": entry.peer,
                "connection_id": entry.connection_id,
                "action": entry.action,
                "resource": entry.project,
                "reason": entry.reason,
                "seq": entry.seq,
            }
            return "info" if entry.allowed else "warn", sentence(entry), meta
        case LifecycleEvent():
            meta = {"event": event.kind, "did": event.did, "connection_id": event.connection_id}
            return "info" if event.kind == "pairing" else "warn", event.reason, meta
        case Approval():
            asks = f"{display_name(event.peer)} asks to {event.wants}, and waits for your approval."
            return "warn", f"{asks} {event.why}", {"approval": event.id, "peer": event.peer}
        case Trouble():
            return "error", str(event), {"code": event.code}
        case Notice():
            return "info", f"{event.title}. {event.text}", {}
    return None
