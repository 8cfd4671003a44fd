"""When to try the network again: after a wait that grows, or at once after a wake or a change of network."""

import random
import socket
import time
from typing import Any

from arp_desktop.system.tasks import next_tick

# A gateway restart or a change of Wi-Fi is over within this, and deserves a quick return.
SHORT_OUTAGE_S = 120
LONGEST_WAIT_S = 60


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._failures = 0
        self._failing_since = 0.0

    def next_wait_s(self) -> float:
        if not self._failures:
            self._failing_since = time.monotonic()
        self._failures += 1
        outage_s = time.monotonic() - self._failing_since
        if outage_s < SHORT_OUTAGE_S:
            ceiling = min(0.2 * self._failures**2, 2.0)
        else:
            ceiling = min(outage_s / 10, LONGEST_WAIT_S)
        return random.uniform(ceiling / 2, ceiling)


CHECK_EVERY_S = 2
SLEPT_AFTER_S = 8


async def interrupted(peer_address: Any = None) -> None:
    """Wait until the computer wakes from sleep, or would reach `peer_address` from another address."""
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
