"""Any `arpc` commands side by side.

python -m tests.benchmarks.compare arpc "node /path/to/official/dist/cli.js"
"""

import argparse
import asyncio
import shlex
import statistics
from collections import defaultdict

from tests.benchmarks.rig import rig


async def measure(command, requests):
    async with rig(command) as built, built.running("host") as host:
        await host.load(requests // 2, at_a_time=8)
        lone = await host.load(requests // 2, at_a_time=1)
        busy = await host.load(requests, at_a_time=32)
        return {
            "Host CPU per request, one at a time (ms)": lone.cpu_ms_per_request,
            "Host CPU per request, 32 at a time (ms)": busy.cpu_ms_per_request,
            "Median round trip, one at a time (ms)": lone.median_round_trip_ms,
            "Throughput, 32 at a time (requests/s)": busy.per_second,
            "The rig's own CPU meanwhile (% of a core)": busy.rig_busy_percent,
            "Memory after the load (MiB)": host.resident_mib(),
            "send, start to exit (ms)": statistics.median([await host.send_ms() for _ in range(9)]),
        }


async def main(arguments):
    figures = defaultdict(lambda: defaultdict(list))
    # Taking turns spreads the machine's moods evenly.
    for _ in range(arguments.rounds):
        for number, command in enumerate(arguments.commands):
            for name, value in (await measure(shlex.split(command), arguments.requests)).items():
                figures[name][number].append(value)
    for number, command in enumerate(arguments.commands, start=1):
        print(f"[{number}] {command}")
    print(f"Median of {arguments.rounds} rounds (lowest to highest)")
    for name, by_command in figures.items():
        cells = (f"{statistics.median(v):8.2f} ({min(v):.2f} to {max(v):.2f})" for v in by_command.values())
        print(f"{name:<44}" + "".join(f"{cell:<32}" for cell in cells))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--requests", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=5)
    asyncio.run(main(parser.parse_args()))
