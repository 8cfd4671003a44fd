"""Search at 100,000 notes. Run `python -m tests.benchmarks.notes_search`; it fails at a median of 20 ms."""

import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from arp_desktop.agents.built_in import NotesAgent
from arp_desktop.cloud.agent_calls import Asker
from arp_desktop.control.notes import NoteFilter
from arp_desktop.notes.model import Labels
from arp_desktop.policy.requests import Search
from arp_desktop.policy.tiers import OPEN_TIERS, Tier
from tests.support.notes import typed

NOTES = 100_000
TARGET_MS = 20
RUNS = 40
# The most frequent words: "team" is in about two notes in three.
COMMON = ["team", "plan", "hiring", "launch", "budget", "customer", "meeting", "review", "design", "release"]
FILLER = ["the", "we", "a", "to", "and", "is", "about", "for"]


def drafts(dice, words):
    """10 to 60 words each, by Zipf's law. Half of them are in alpha."""
    weights = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(words))))
    for _ in range(NOTES):
        length = dice.randint(10, 60)
        text = dice.choices(words, cum_weights=weights, k=length * 2 // 3) + dice.choices(
            FILLER, k=length // 3
        )
        project = dice.choices(["alpha", None, "beta", "small"], [50, 30, 19, 1])[0]
        tier = dice.choices(list(Tier), [10, 75, 10, 5])[0]
        yield typed(" ".join(text), Labels(project, tier, (dice.choice(COMMON),)))


async def measure(search, questions):
    times = []
    for _ in range(RUNS):
        question, started = questions(), time.perf_counter()
        await search(question)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


async def main(folder):
    dice = random.Random(5)
    words = COMMON + [
        "".join(dice.choices("bcdfgklmnprstvaeiou", k=dice.randint(4, 9))) for _ in range(30_000)
    ]
    agent, asker = NotesAgent(folder), Asker("did:web:mythos.agent", "conn_1", "thread")
    notes, started = list(drafts(dice, words)), time.perf_counter()
    ids = await agent.library.storage.save(notes)
    print(f"stored {NOTES:,} notes in {time.perf_counter() - started:.1f} s")
    searches = {
        "peer, large project": lambda text: agent.find(Search("alpha", text), asker, OPEN_TIERS),
        "peer, small project": lambda text: agent.find(Search("small", text), asker, OPEN_TIERS),
        "owner, all notes": lambda text: agent.library.page(NoteFilter(query=text), 0, 100),
    }
    kinds = {
        "a rare word": lambda: dice.choice(words[1000:]),
        "a common word": lambda: dice.choice(COMMON),
        "a plain question": lambda: f"what do we know about {dice.choice(words[:100])}?",
        "common and rare": lambda: f"Is the {dice.choice(COMMON)} for {dice.choice(words[100:])} ready?",
        "three common words": lambda: "What's the {} {} for the {}?".format(*dice.sample(COMMON, 3)),
    }
    slowest = 0
    for (who, search), (kind, questions) in itertools.product(searches.items(), kinds.items()):
        median, p95 = await measure(search, questions)
        slowest = max(slowest, median)
        print(f"{who:<21}{kind:<20}median {median:5.1f} ms   p95 {p95:5.1f} ms")
    median, _ = await measure(
        lambda at: agent.library.page(NoteFilter(), at, 100), lambda: dice.randrange(NOTES)
    )
    print(f"a page of 100 at a random place: median {median:.1f} ms")
    started = time.perf_counter()
    await agent.library.forget(ids[:1])
    await agent.library.scrub()
    print(f"forgot a note in {time.perf_counter() - started:.1f} s")
    await agent.close()
    return slowest < TARGET_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if asyncio.run(main(Path(scratch))) else 1)
