"""An import's progress for another process, which gets no events."""

import asyncio

from arp_desktop.control.events import Event
from arp_desktop.control.notes import ImportProgress, NextImportProgress
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace

_LONGEST_WAIT_S = 0.25


@handler()
async def next_import_progress(workspace: Workspace, command: NextImportProgress) -> ImportProgress | None:
    """For another process, which gets no events."""
    agent = workspace.agents.find(command.agent).did
    steps: asyncio.Queue[ImportProgress] = asyncio.Queue()

    def on_event(event: Event) -> None:
        if isinstance(event, ImportProgress) and event.agent == agent:
            steps.put_nowait(event)

    unsubscribe = workspace.services.events.subscribe(on_event)
    try:
        return await asyncio.wait_for(steps.get(), _LONGEST_WAIT_S)
    except TimeoutError:
        return None
    finally:
        unsubscribe()
