"""Erasing for good. An erasure is written down first, so one that a kill or a full disk cuts off goes on."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.control.events import StatusChanged
from arp_desktop.notes.model import NoSuchNote
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.dispatch import chore
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.owner.tidying import offline_if_slow
from arp_desktop.store import audit, settings
from arp_desktop.system.tasks import next_tick

RETRY_EVERY_S = 60
_UNFINISHED = "erasures"


class Erasure(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Notes to forget, and the Activity whose content goes. Stored as JSON, and holds no text."""

    agent: str
    notes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    connection_id: str | None = None
    peer: str | None = None
    before: float | None = None


async def erase(workspace: Workspace, erasure: Erasure, said: Mapping[str, str]) -> int:
    """Counts the Activity entries. `said` has the text of the notes that came from peers, by source path."""

    def write_down(sql: Sql) -> None:
        if said:
            audit.link_to_notes(sql, said)
        if erasure not in (others := unfinished(sql)):
            settings.put(sql, _UNFINISHED, [*others, erasure])

    async with workspace.erasing:
        await workspace.services.db.write_off_loop(write_down)
        return await _carry_out(workspace, erasure)


def unfinished(sql: Sql) -> list[Erasure]:
    return settings.get(sql, _UNFINISHED, list[Erasure]) or []


@chore
async def finish_erasures(workspace: Workspace) -> None:
    while True:
        async with workspace.erasing:
            for erasure in unfinished(workspace.services.db.reader):
                # An agent that cannot be opened now may be mended, and would then still have its notes.
                if workspace.agents.get(erasure.agent) or not erasure.notes:
                    await _carry_out(workspace, erasure)
        await next_tick(RETRY_EVERY_S)


async def _carry_out(workspace: Workspace, erasure: Erasure) -> int:
    """Each step may be done twice."""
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
    await db.write(lambda sql: settings.put(sql, _UNFINISHED, [e for e in unfinished(sql) if e != erasure]))
    workspace.services.events.publish(StatusChanged())
    return entries
