"""Whether another home's host runs one of our agents."""

import asyncio

from arp_desktop.control.client import send_command
from arp_desktop.control.host import GetStatus
from arp_desktop.control.status import HostStatus
from arp_desktop.errors import Problem
from arp_desktop.system.home import Home
from arp_desktop.system.tasks import on_thread


async def host_of(did: str, home: Home) -> HostStatus | None:
    """Ask a home's host for its status. Returns that if it is running this agent, else None."""
    try:
        status = await asyncio.wrap_future(on_thread(lambda: send_command(home.control_file, GetStatus())))
    except Problem:
        return None
    return status if any(agent.did == did for agent in status.agents) else None
