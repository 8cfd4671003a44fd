"""How soon the host answers again. Run `python -m tests.benchmarks.recovery`."""

import asyncio
import os
import random
import signal
import statistics
import time

from arp_desktop.cloud.reconnecting import SLEPT_AFTER_S
from tests.benchmarks.rig import rig
from tests.support.programs import program
from tests.support.waiting import eventually

ROUNDS = 5
# Long enough for the socket to count as stable.
_ONLINE_S = 6


async def gateway_restart(host, seconds):
    await host.gateway.stop()
    await asyncio.sleep(seconds)
    await host.gateway.start()


async def sleep_and_wake(host, seconds):
    """The process stands still, and is never told that its socket is no longer to be trusted."""
    os.kill(host.pid, signal.SIGSTOP)
    await asyncio.sleep(seconds)
    os.kill(host.pid, signal.SIGCONT)


async def measure(name, outage, seconds):
    """From the end of the outage to a request answered over a new socket."""
    times = []
    async with rig([program("arpc")]) as built, built.running("host") as host:
        for _ in range(ROUNDS):
            await asyncio.sleep(_ONLINE_S + random.random())
            dials = host.gateway.dials
            await outage(host, seconds)
            ended = time.perf_counter()
            await eventually(lambda dials=dials: host.gateway.dials > dials)
            await host.load(1, at_a_time=1)
            times.append(time.perf_counter() - ended)
    print(f"{name:<32}median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


async def main():
    await asyncio.gather(
        measure("Gateway away for 1 s", gateway_restart, 1),
        measure("Gateway away for 15 s", gateway_restart, 15),
        measure(f"Asleep for {SLEPT_AFTER_S + 2} s", sleep_and_wake, SLEPT_AFTER_S + 2),
    )


if __name__ == "__main__":
    asyncio.run(main())
