"""Removing stored content: what has grown old, and what the owner erases.

An erasure is written down before it starts, so one that a kill or a full disk cuts off is finished later.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from sqlite3 import Connection as Sql
from sqlite3 import OperationalError

from msgspec.structs import replace

from arp_desktop.control.events import StatusChanged
from arp_desktop.notes.model import NoSuchNote
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.dispatch import background_job
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.store import audit, awaited, connections, erasures, inbox
from arp_desktop.store.damage import set_aside_from
from arp_desktop.store.erasures import Erasure
from arp_desktop.system.tasks import next_tick
from arp_desktop.wording import DAY_S

KEEP_TIME_EVERY_S = 300
_EXPIRE_EVERY_S = 6 * 3600
# About 2 s of scrubbing, which leaves a slow disk room within the 30 s that the gateway waits for an ack.
SCRUBBED_ONLINE_BYTES = 64 * 1024 * 1024

RETRY_EVERY_S = 60


@background_job
async def expire_periodically(workspace: Workspace) -> None:
    """Expires old records every few hours, and saves the trusted clock in between."""
    clock, expired_at = workspace.services.clock, -math.inf
    while True:
        # By the trusted clock, which leaps over the time that the host was off once that is vouched for.
        if abs(clock.now() - expired_at) >= _EXPIRE_EVERY_S:
            expired_at = clock.now()
            await expire_old_records(workspace)
        with suppress(OperationalError):
            await clock.save()
        await asyncio.sleep(KEEP_TIME_EVERY_S)


async def expire_old_records(workspace: Workspace) -> None:
    """Drops old message ids, rate counts and reply keys, and Activity's content that is past its days."""
    db, now = workspace.services.db, workspace.services.clock.now()
    before = now - workspace.services.settings.now.content_days * DAY_S

    def forget_old(sql: Sql) -> None:
        inbox.forget_old(sql, now)
        connections.forget_old_uses(sql, now)
        awaited.forget_old(sql, now)

    await db.write(forget_old)
    # This runs at each start, so it also covers a key that was deleted just before a crash.
    db.empty_log_soon()
    erased = False
    # A group commit's savepoint would keep a copy of all the erased text in memory.
    while await db.write_off_loop(lambda sql: audit.expire_content(sql, before)):
        erased = True
    if erased:
        async with offline_if_slow(workspace):
            await db.scrub()


@asynccontextmanager
async def offline_if_slow(workspace: Workspace) -> AsyncIterator[None]:
    """Takes the agents offline for the block if the database is large.

    Erasing and scrubbing hold up every acknowledgement, and the gateway waits only so long for one.
    """
    async with AsyncExitStack() as stack:
        if workspace.services.db.path.stat().st_size > SCRUBBED_ONLINE_BYTES:
            for agent in workspace.agents.all():
                await stack.enter_async_context(agent.bridge.link.offline())
        yield


def deleting_damaged_words(workspace: Workspace) -> list[str]:
    return [
        f"It also deletes the damaged database {damaged.name}, which may hold a copy."
        for damaged in set_aside_from(workspace.services.home.database)[:1]
    ]


def delete_damaged(workspace: Workspace) -> None:
    """No single entry can be taken out of a damaged database, and the app never reads one again."""
    for damaged in set_aside_from(workspace.services.home.database):
        damaged.unlink(missing_ok=True)


def deleting_replaced_words(workspace: Workspace, did: str) -> list[str]:
    """For the confirmation of a command that deletes what restores have kept of this agent."""
    return [
        f"It also deletes {file}, which may be the only copy of what a restore replaced. "
        "To keep that, move it first."
        for file in workspace.services.home.replaced_copies(did)
    ]


def delete_replaced(workspace: Workspace, did: str) -> None:
    """Whole files, since nothing can be taken out of a backup without its passphrase."""
    for file in workspace.services.home.replaced_copies(did):
        file.unlink(missing_ok=True)


async def erase(workspace: Workspace, erasure: Erasure, peer_texts: Mapping[str, str]) -> int:
    """Records the erasure and carries it out. Returns how many Activity entries lost their content.

    `peer_texts` has the text of the notes that came from peers, by source path, to find their entries by.
    """

    def write_down(sql: Sql) -> None:
        if peer_texts:
            audit.link_to_notes(sql, peer_texts)
        erasures.add(sql, erasure)

    async with workspace.erasing:
        await workspace.services.db.write_off_loop(write_down)
        return await _run_erasure(workspace, erasure)


@background_job
async def finish_erasures(workspace: Workspace) -> None:
    """Carries out the erasures that were recorded but cut off."""
    while True:
        async with workspace.erasing:
            await finish_cut_off(workspace)
        await next_tick(RETRY_EVERY_S)


async def finish_cut_off(workspace: Workspace, did: str | None = None) -> None:
    """Finishes the erasures that were cut off: all, or one agent's. The caller holds `workspace.erasing`."""
    for erasure in erasures.unfinished(workspace.services.db.reader):
        has_work = workspace.agents.get(erasure.agent) or not erasure.only_notes_left
        if has_work and did in (None, erasure.agent):
            await _run_erasure(workspace, erasure)


async def _run_erasure(workspace: Workspace, erasure: Erasure) -> int:
    """Forgets the notes, erases Activity's content and scrubs both databases. Safe to repeat."""
    db, agent = workspace.services.db, workspace.agents.get(erasure.agent)
    library = agent.bridge.answerer.library if agent and erasure.notes else None
    sources: Collection[str] = ()
    if library:
        async with library.changing:
            # KyberBot may have dropped a memory by itself since.
            with suppress(NoSuchNote):
                sources = await library.forget(erasure.notes)
    erase_content = partial(
        audit.erase_content,
        agent=erasure.agent,
        sources={*erasure.sources, *sources},
        connection_id=erasure.connection_id,
        peer=erasure.peer,
        before=erasure.before,
    )
    async with offline_if_slow(workspace):
        entries = await db.write_off_loop(erase_content)
        if agent:
            agent.announce_notes()
        await db.scrub()
    if isinstance(library, Notebook):
        await library.scrub()

    def record_progress(sql: Sql) -> None:
        erasures.remove(sql, erasure)
        # An agent that cannot be opened now may be mended, and would then still have its notes.
        if erasure.notes and not agent:
            erasures.add(sql, replace(erasure, only_notes_left=True))

    await db.write(record_progress)
    workspace.services.events.publish(StatusChanged())
    return entries
