"""Real processes, on Qt's offscreen platform."""

import asyncio
import signal
import subprocess
import sys

import pytest

from arp_desktop.system.home import Home
from tests.support.processes import Process, needs_signals
from tests.support.programs import program
from tests.support.tray_app import ends_cleanly, started, status_once

# The app itself, with something done to it from inside once its window and a dialog are up.
INSIDE = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from arp_desktop.ui import app, main
from arp_desktop.ui.kit.dialogs import tell

def and_then(self, arguments=(), opening=app.App.open):
    opening(self, arguments)
    qt, session = QApplication.instance(), self._session
    session.start(tell(None, "A dialog"))

    def act():
        if sum(each.isVisible() for each in qt.topLevelWidgets()) < 2:
            return QTimer.singleShot(10, act)
        exec(sys.argv[1], globals(), dict(qt=qt, session=session))

    act()

app.App.open = and_then
sys.exit(main.main([]))
"""


def inside(action):
    return Process(sys.executable, "-c", INSIDE, action, stderr=subprocess.PIPE)


@pytest.fixture
def home(user_home):
    return Home()


@needs_signals
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_ends_it_cleanly(home, number):
    async with started() as app:
        await status_once(home)
        app.send_signal(number)
        await ends_cleanly(app)
    assert not home.control_file.exists()


@pytest.mark.parametrize(
    "action",
    ["session.host.stop_requested.set()", "qt.quit()", "qt.exit()"],
    ids=["Quit", "the system's Quit", "logout"],
)
async def test_quitting_with_a_dialog_open_cleans_up(home, action):
    async with inside(action) as app:
        await ends_cleanly(app.running)
    assert home.database.exists() and not home.control_file.exists()


async def test_closing_the_window_and_the_last_dialog_does_not_quit(home):
    closed = home.path / "closed"
    async with inside(f"qt.closeAllWindows(); open({str(closed)!r}, 'w').close()") as app:
        await status_once(home, lambda _: closed.exists())
        async with started("--hidden") as second:
            await ends_cleanly(second)
        assert app.running.returncode is None


async def test_starts_that_race_end_as_one_even_after_a_crash(home):
    async with started() as crashing:
        await status_once(home)
        crashing.kill()
    assert home.control_file.exists()
    async with started() as one, started() as two:
        ending = {asyncio.ensure_future(each.wait()): each for each in (one, two)}
        (ended,), (running,) = await asyncio.wait(ending, return_when=asyncio.FIRST_COMPLETED)
        await ends_cleanly(ending[ended])
        await status_once(home)
        assert not running.done()


async def test_it_takes_over_from_a_headless_host(home):
    async with Process(program("arpc"), "host") as headless:
        await status_once(home, lambda status: status.kind == "headless")
        async with started("--hidden"):
            await status_once(home)
            assert await headless.running.wait() == 0


async def test_its_own_home_is_apart(home, tmp_path):
    async with started("--home", tmp_path / "other home", "--hidden"):
        await status_once(Home(tmp_path / "other home"))
    assert not home.path.exists()


async def test_the_demo_takes_no_file():
    async with started("--demo", "arp-handoff.json") as app:
        assert "--demo takes no file" in (await app.communicate())[1].decode()
        assert app.returncode == 2
