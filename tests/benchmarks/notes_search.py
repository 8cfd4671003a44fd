"""What a followed folder costs, beside release 0.1.0 and bare FTS5. It fails where a target is missed.

Run `python -m tests.benchmarks.notes_search SOURCE_OF_0.1.0`.
"""

import argparse
import itertools
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.benchmarks import notes_probe
from tests.benchmarks.made_up_notes import COMMON, WORDS, made_up_notes
from tests.benchmarks.notes_probe import medians, timed

RUNS = 120
# The two hosts take turns, so that a change in the machine's speed falls on both.
RUNS_EACH_TURN = 5
# Who searches, and in which project.
ASKERS = {"peer, large project": "alpha", "peer, small project": "small", "owner": None}
FILES_EACH_FOLDER = 100
# The most that each may take, as a multiple of what it is compared with. The rest is 0.1.0's time.
ALLOWED = {"first index": 3, "unchanged start": 3}
# What watching may add to an idle host, in percent of a core.
IDLE_PERCENT = 0.1
# How much more a file may cost in the largest folder than in the smallest.
GROWTH = 1.5


def write_folder(folder, count):
    for number, (text, labels) in enumerate(made_up_notes(random.Random(5), count)):
        path = folder / (labels.project or "rest") / str(number // FILES_EACH_FOLDER) / f"n{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nclassification: {labels.tier}\ntags: [{labels.tags[0]}]\n---\n{text}\n")


def make_questions():
    dice = random.Random(6)
    kinds = {
        "a rare word": lambda: dice.choice(WORDS[1000:]),
        "a common word": lambda: dice.choice(COMMON),
        "a plain question": lambda: f"what do we know about {dice.choice(WORDS[:100])}?",
        "common and rare": lambda: f"Is the {dice.choice(COMMON)} for {dice.choice(WORDS[100:])} ready?",
        "three common words": lambda: "What's the {} {} for the {}?".format(*dice.sample(COMMON, 3)),
    }
    return {kind: [question() for _ in range(RUNS)] for kind, question in kinds.items()}


@contextmanager
def running_host(source, folder, how, count):
    """Gives its figures, which are complete once it has ended, and a function that times searches."""
    with subprocess.Popen(
        [sys.executable, "-P", notes_probe.__file__, folder, how],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(source)},
    ) as probe:

        def ask(project, questions):
            print(json.dumps([project, questions]), file=probe.stdin, flush=True)
            return json.loads(probe.stdout.readline())

        taken_in, figures = json.loads(probe.stdout.readline())
        assert taken_in == count, f"{source} took in {taken_in} of {count} notes"
        yield figures, ask
        figures |= json.loads(probe.communicate()[0])


def search_in_turns(hosts, questions):
    for (who, project), (kind, some) in itertools.product(ASKERS.items(), questions.items()):
        times = [[] for _ in hosts]
        for start in range(0, RUNS, RUNS_EACH_TURN):
            for its_times, (_, ask) in zip(times, hosts, strict=True):
                its_times += ask(project, some[start : start + RUNS_EACH_TURN])
        for its_times, (figures, _) in zip(times, hosts, strict=True):
            figures[f"{who}: {kind}"] = medians(its_times)
    for who, (figures, _) in itertools.product(ASKERS, hosts):
        by_kind = (figures[f"{who}: {kind}"] for kind in questions)
        figures[who] = [statistics.mean(column) for column in zip(*by_kind, strict=True)]


def bare(folder, questions):
    """The least that the job takes: whole files in FTS5 with its own ranking."""
    figures = {}
    with closing(sqlite3.connect(folder.with_suffix(".db"))) as db:
        db.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = porter)")
        with timed(times := []), db:
            db.executemany("INSERT INTO notes VALUES (?)", ([p.read_text()] for p in folder.rglob("*.md")))
        figures["first index"] = medians(times)
        for kind, some in questions.items():
            times = []
            for question in some:
                words = (word.strip("?") for word in question.split())
                match = " OR ".join(f'"{word}"' for word in words if word in WORDS)
                with timed(times):
                    db.execute("SELECT * FROM notes(?) ORDER BY rank LIMIT 10", (match,)).fetchall()
            figures[f"owner: {kind}"] = medians(times)
    return figures


def measure(release, count):
    """Our figures, 0.1.0's and the bare ones. Each is in seconds on the clock, and of CPU."""
    questions = make_questions()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "notes"
        write_folder(folder, count)
        with (
            running_host(Path(__file__).parents[2], folder, "follow", count) as ours,
            running_host(release, folder, "import", count) as old,
        ):
            search_in_turns([ours, old], questions)
        least = bare(folder, questions) | {"unchanged start": ours[0].pop("bare walk")}
        return ours[0], old[0], least


def show(count, *columns):
    heads = "".join(f"{head:>22}" for head in ("now", "0.1.0", "bare"))
    print(f"\n{f'{count:,} files, in ms (and CPU)':<42}{heads}")
    for name in columns[0]:
        cells = (
            "{:,.1f} ({:,.1f})".format(*(1000 * seconds for seconds in each[name])) if name in each else ""
            for each in columns
        )
        print(f"{name:<42}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def cost(figures, name):
    """CPU time, which a busy machine blurs less. A first index also takes a child process and the disk."""
    seconds, cpu = figures[name]
    return seconds if name == "first index" else cpu


def misses(ours, old, least):
    for name, (seconds, cpu) in ours.items():
        if name == "idle":
            if (percent := 100 * (cpu - old[name][1]) / seconds) > IDLE_PERCENT:
                yield f"watching takes {percent:.2f}% of a core"
            continue
        ratio = cost(ours, name) / cost(old if name in old else least, name)
        if ratio > (allowed := ALLOWED.get(name, 1)):
            yield f"{name} takes {ratio:.2f} times as long, where {allowed} is allowed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a folder with the source of release 0.1.0")
    parser.add_argument("--files", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    results = {}
    for count in sorted(arguments.files):
        results[count] = measure(arguments.release.resolve(), count)
        show(count, *results[count])
    few, many = min(results), max(results)
    missed = list(misses(*results[many]))
    for name in ALLOWED:
        growth = (cost(results[many][0], name) / many) / (cost(results[few][0], name) / few)
        if growth > GROWTH:
            missed.append(f"{name} takes {growth:.2f} times as long for each file as with {few:,}")
    for each in missed:
        print(f"Missed with {many:,} files: {each}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
