"""A bar for an import, drawn only on a terminal."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arp_desktop.cli.session import Session
from arp_desktop.control.events import Event
from arp_desktop.control.notes import ImportProgress, NextImportProgress
from arp_desktop.errors import Problem

_WIDTH = 30
_LINE_WIDTH = 70


def draw_progress(event: Event | None) -> None:
    if isinstance(event, ImportProgress) and sys.stderr.isatty():
        bar = "#" * (_WIDTH * event.done // event.total)
        _redraw(f"[{bar:<{_WIDTH}}] {event.done:,} of {event.total:,} files")


@contextmanager
def import_progress(session: Session, agent: str) -> Iterator[None]:
    """Asks the running host. A host in this process calls `draw_progress` itself."""
    if not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()

    def follow() -> None:
        with suppress(Problem):
            while not finished.is_set():
                draw_progress(session.send(NextImportProgress(agent)))

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join(timeout=1)
        _redraw("")


def _redraw(line: str) -> None:
    print(f"{line:<{_LINE_WIDTH}}", end="\r", file=sys.stderr, flush=True)
