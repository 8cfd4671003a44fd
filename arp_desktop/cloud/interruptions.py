"""Noticing that the computer slept or changed networks, which a socket takes long to find out."""

import socket
import time
from typing import Any

from arp_desktop.system.ticks import next_tick

CHECK_EVERY_S = 2
SLEPT_AFTER_S = 8


async def interrupted(peer_address: Any = None) -> None:
    """Returns after a wake, or once `peer_address` would be reached from another local address."""
    route = _local_address(peer_address)
    while True:
        before = time.time()
        await next_tick(CHECK_EVERY_S)
        if time.time() - before > SLEPT_AFTER_S or _local_address(peer_address) != route:
            return


def _local_address(peer_address: Any) -> str | None:
    if not peer_address:
        return None
    try:
        # Connecting a datagram socket only looks up the route: nothing is sent.
        with socket.socket(
            socket.AF_INET6 if ":" in peer_address[0] else socket.AF_INET, socket.SOCK_DGRAM
        ) as probe:
            probe.connect(peer_address)
            return str(probe.getsockname()[0])
    except OSError:
        return None
