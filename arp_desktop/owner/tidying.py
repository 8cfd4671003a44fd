"""Forgetting what has grown old."""

import asyncio
import time
from sqlite3 import Connection as Sql

from arp_desktop.owner.dispatch import chore
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.policy.wording import DAY_S
from arp_desktop.store import audit, connections, inbox

_TIDY_EVERY_S = 6 * 3600


@chore
async def keep_tidy(workspace: Workspace) -> None:
    while True:
        await tidy(workspace)
        await asyncio.sleep(_TIDY_EVERY_S)


async def tidy(workspace: Workspace) -> None:
    db, now = workspace.services.db, time.time()
    before = now - workspace.services.settings.now.content_days * DAY_S

    def forget_old(sql: Sql) -> None:
        inbox.forget_old(sql, now)
        connections.forget_old_uses(sql, now)

    await db.write(forget_old)
    erased = False
    while await db.write(lambda sql: audit.expire_content(sql, before)):
        erased = True
    if erased:
        await db.scrub()
