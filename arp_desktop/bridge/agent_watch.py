"""Knowing whether the agent is up, and waiting for it when it is not."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from arp_desktop.answerers.base import Answerer
from arp_desktop.bridge.context import Context
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.agent_calls import AgentDown, AgentFailed
from arp_desktop.errors import Problem

T = TypeVar("T")

# After this long with the agent down, the peer is told so.
AGENT_PATIENCE_S = 600
READ_ATTEMPTS = 3
_CHECK_UP_EVERY_S = 30
_CHECK_DOWN_EVERY_S = 1
_BETWEEN_ATTEMPTS_S = 0.25


class AgentWatch:
    def __init__(self, context: Context, answerer: Answerer) -> None:
        self._context = context
        self._answerer = answerer
        self._up = asyncio.Event()
        self._went_down = Signal()

    @property
    def is_up(self) -> bool:
        return self._up.is_set()

    async def run(self) -> None:
        while True:
            try:
                await self._answerer.check()
            except Problem as problem:
                self._down(problem)
            else:
                self._up.set()
                self._context.report("agent", None)
                await self._went_down.wait(_CHECK_UP_EVERY_S)
            if not self.is_up:
                await asyncio.sleep(_CHECK_DOWN_EVERY_S)

    async def call(self, work: Callable[[], Awaitable[T]], *, attempts: int, since: float) -> T:
        """Runs `work` once the agent is up, and again if it fails, `attempts` times in all.

        Raises AgentDown if the agent is still down AGENT_PATIENCE_S after the monotonic time `since`.
        """
        while True:
            if not self.is_up:
                try:
                    async with asyncio.timeout(since + AGENT_PATIENCE_S - time.monotonic()):
                        await self._up.wait()
                except TimeoutError:
                    raise AgentDown(f"The agent was down for {AGENT_PATIENCE_S / 60:g} minutes.") from None
            try:
                return await work()
            except AgentDown as problem:
                self._down(problem)
            except AgentFailed:
                if not (attempts := attempts - 1):
                    raise
                await asyncio.sleep(_BETWEEN_ATTEMPTS_S)

    def _down(self, problem: Problem) -> None:
        self._up.clear()
        self._went_down.fire()
        code = problem.code if problem.code == "file_damaged" else "agent_down"
        self._context.report(
            "agent",
            Problem(problem.cause, problem.window_remedy, code=code, terminal_hint=problem.terminal_hint),
        )
