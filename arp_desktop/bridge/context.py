"""What the stages of one agent's pipeline share."""

import asyncio
import logging
import sqlite3
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

from arp_desktop.answerers.model import Model
from arp_desktop.bridge.signal import Signal
from arp_desktop.cloud.gateway import Gateway
from arp_desktop.control.events import Events, StatusChanged
from arp_desktop.errors import Problem, fault
from arp_desktop.protocol.handoff import Identity
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.store.clock import TrustedClock
from arp_desktop.store.database import Database, Work
from arp_desktop.store.settings import StoredSettings

T = TypeVar("T")

log = logging.getLogger(__name__)

_RETRY_COMMIT_S = 1


@dataclass
class Context:
    identity: Identity
    gateway: Gateway
    db: Database
    settings: StoredSettings
    events: Events
    clock: TrustedClock
    # The keys of the host's running agents, by gateway origin and DID.
    running_keys: dict[tuple[str, str], PrivateKey]
    model: Model
    # Fires when a verdict may have changed: a connection, the pause, or a note's tags.
    changed: Signal = field(default_factory=Signal)
    troubles: dict[str, Problem] = field(default_factory=dict)
    _tasks: set["asyncio.Task[Any]"] = field(default_factory=set)

    @property
    def did(self) -> str:
        return self.identity.did

    def report(self, part: str, problem: Problem | None) -> None:
        """Sets or clears one part's trouble in the status."""
        if str(self.troubles.get(part)) == str(problem):
            return
        if problem:
            log.warning("%s: %s", self.did, problem.cause)
            self.troubles[part] = problem
        else:
            del self.troubles[part]
        self.events.publish(StatusChanged())

    async def try_commit(self, work: Work[T]) -> T:
        """Commits `work`, or shows in the status why not and raises sqlite3.Error."""
        try:
            result = await self.db.write(work)
        except sqlite3.Error as error:
            cause = f"Requests cannot be stored ({error}), so none are taken."
            self.report("store", Problem(cause, "Free some disk space, or restart the app.", code="store"))
            raise
        self.report("store", None)
        return result

    async def commit(self, work: Work[T]) -> T:
        """Commits `work`, and tries again for as long as the disk is full."""
        while True:
            try:
                return await self.try_commit(work)
            except sqlite3.OperationalError:
                await asyncio.sleep(_RETRY_COMMIT_S)

    def spawn(self, job: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Runs `job` until it ends or the bridge stops. A fault in it shows in the status."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def cancel_tasks(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)

    def _finished(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%s: a task failed", self.did, exc_info=error)
            self.db.note_if_damaged(error)
            self.report("fault", fault(error, "Restart it. host.log has the details."))
