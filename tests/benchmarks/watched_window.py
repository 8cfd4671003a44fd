"""The tray app, which on SIGUSR1 shows each page in turn and writes down how long its window stood still."""

import asyncio
import itertools
import json
import signal
import statistics
import sys
import time
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from arp_desktop.ui.main import main
from arp_desktop.ui.window import PAGES, Window

TICK_MS = 5
ON_EACH_PAGE_S = 8


async def tour(report):
    """A Qt timer waits its turn as a click or a repaint does."""
    (window,) = (each for each in QApplication.topLevelWidgets() if isinstance(each, Window))
    timer, ticks, stalls = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer), [], {}
    timer.timeout.connect(lambda: ticks.append(time.perf_counter() * 1000))
    timer.start()
    for page in PAGES:
        ticks[:] = [time.perf_counter() * 1000]
        window.go_to(window.agents.agents[0].did, page, None)
        await asyncio.sleep(ON_EACH_PAGE_S)
        gaps = [later - earlier for earlier, later in itertools.pairwise(ticks)]
        stalls[page] = (statistics.median(gaps), statistics.quantiles(gaps, n=100)[-1], max(gaps))
    report.write_text(json.dumps(stalls))


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: asyncio.ensure_future(tour(Path(sys.argv[1]))))
    sys.exit(main([]))
