"""The tray app's memory, idle CPU and responsiveness. It needs an X11 desktop with a tray.

python -m tests.benchmarks.tray
"""

import argparse
import asyncio
import json
import os
import signal
import sys

from arp_desktop.control.host import OpenWindow
from arp_desktop.system.home import Home
from tests.benchmarks.rig import rig
from tests.benchmarks.scale import fill
from tests.support.programs import program
from tests.support.tray_app import ask

_SETTLE_S = 3


async def footprint(idle_seconds):
    async with rig([program("arp-desktop")]) as app:

        async def show(state):
            await asyncio.sleep(_SETTLE_S)
            print(f"Memory, {state}: {app.resident_mib():.0f} MiB", flush=True)

        # With no database the home looks like the official tool's, and the app would ask whether to switch.
        await fill(app, 0)
        async with app.running("--hidden"):
            await show("window closed")
            print(f"Idle CPU, window closed: {await app.idle_cpu_percent(idle_seconds):.2f}% of a core")
            busy = await app.load(3000, at_a_time=32)
            print(f"32 at a time: {busy.per_second:.0f} a second, {busy.cpu_ms_per_request:.2f} ms CPU each")
            await show("window closed, after that load")
            await ask(Home(app.home), OpenWindow(()))
            await show("window open")


async def responsiveness(entries, agents):
    async with rig([sys.executable, "-m", "tests.benchmarks.watched_window"], agents) as built:
        await fill(built, entries)
        report, rates = built.folder / "stalls.json", []
        async with built.running(report) as app:
            await app.load(500, at_a_time=8)
            os.kill(app.pid, signal.SIGUSR1)
            while not (report.exists() and report.stat().st_size):
                rates.append((await app.load(1000, at_a_time=32)).per_second)
        print(f"{entries:,} entries, {agents} agents, {min(rates):.0f} to {max(rates):.0f} requests/s")
        print(f"{'Between turns of the window (ms)':<36}{'median':>10}{'99th':>10}{'worst':>10}")
        for page, figures in json.loads(report.read_text()).items():
            print(f"{page:<36}" + "".join(f"{each:>10.1f}" for each in figures))


async def main(arguments):
    await footprint(arguments.idle_seconds)
    await responsiveness(arguments.entries, arguments.agents)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--idle-seconds", type=int, default=120)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=50)
    asyncio.run(main(parser.parse_args()))
