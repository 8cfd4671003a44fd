"""Forgetting what has grown old."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from sqlite3 import Connection as Sql
from sqlite3 import OperationalError

from arp_desktop.owner.dispatch import chore
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.store import audit, connections, inbox
from arp_desktop.wording import DAY_S

KEEP_TIME_EVERY_S = 300
_TIDY_EVERY_S = 6 * 3600
# About 2 s of scrubbing, which leaves a slow disk room within the 30 s that the gateway waits for an ack.
SCRUBBED_ONLINE_BYTES = 64 * 1024 * 1024


@chore
async def keep_tidy(workspace: Workspace) -> None:
    clock, tidied_at = workspace.services.clock, -math.inf
    while True:
        # By the trusted clock, which leaps over the time that the host was off once that is vouched for.
        if abs(clock.now() - tidied_at) >= _TIDY_EVERY_S:
            tidied_at = clock.now()
            await tidy(workspace)
        with suppress(OperationalError):
            await clock.save()
        await asyncio.sleep(KEEP_TIME_EVERY_S)


async def tidy(workspace: Workspace) -> None:
    db, now = workspace.services.db, workspace.services.clock.now()
    before = now - workspace.services.settings.now.content_days * DAY_S

    def forget_old(sql: Sql) -> None:
        inbox.forget_old(sql, now)
        connections.forget_old_uses(sql, now)

    await db.write(forget_old)
    erased = False
    # A group commit's savepoint would keep a copy of all the erased text in memory.
    while await db.write_off_loop(lambda sql: audit.expire_content(sql, before)):
        erased = True
    if erased:
        async with offline_if_slow(workspace):
            await db.scrub()


@asynccontextmanager
async def offline_if_slow(workspace: Workspace) -> AsyncIterator[None]:
    """Around erasing and scrubbing, which hold up every acknowledgement for as long as they take."""
    async with AsyncExitStack() as stack:
        if workspace.services.db.path.stat().st_size > SCRUBBED_ONLINE_BYTES:
            for agent in workspace.agents.all():
                await stack.enter_async_context(agent.bridge.link.offline())
        yield
