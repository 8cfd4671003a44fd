"""A real host and real widgets on one qasync loop, as in the app. ARP_TEST_DARK=1 gives dark screenshots."""

import os

import pytest
from PySide6.QtCore import QEvent, QObject, QUrl, Slot
from PySide6.QtGui import QColor, QDesktopServices, QPalette
from PySide6.QtWidgets import QApplication

from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.control.events import StatusChanged
from arp_desktop.control.status import State
from arp_desktop.host.host import open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from arp_desktop.ui.kit.theme import apply_theme, shade
from arp_desktop.ui.lifetime import reporting_faults
from arp_desktop.ui.loop import Loop
from arp_desktop.ui.session import Session
from tests.support.waiting import eventually


class HoldCallbacks(QObject):
    """Between a test's phases Qt goes on processing events, and would step tasks with no loop running."""

    def __init__(self, loop):
        super().__init__(loop._timer)
        self.loop = loop
        for timers in (loop._timer, loop._timers):
            timers.installEventFilter(self)

    def eventFilter(self, timer, event):
        return event.type() == QEvent.Type.Timer and not (self.loop.is_running() or self.loop.is_closed())


def qt_loop():
    return HoldCallbacks(Loop(QApplication.instance() or QApplication([]))).loop


def pytest_asyncio_loop_factories(config, item):
    return {"qt": qt_loop}


@pytest.fixture(autouse=True)
def only_the_loop_delivers_events(monkeypatch):
    """Between a test and its teardown pytest-qt would run a page's tasks with no loop running."""
    monkeypatch.setattr("pytestqt.plugin._process_events", lambda: None)


class Browser(QObject):
    def __init__(self):
        super().__init__()
        self.opened = []

    @Slot(QUrl)
    def open(self, url):
        self.opened.append(url.toString())


@pytest.fixture(autouse=True)
def browser(qapp):
    """Takes the place of the real one in every test."""
    browser = Browser()
    for scheme in ("http", "https"):
        QDesktopServices.setUrlHandler(scheme, browser, "open")
    yield browser
    for scheme in ("http", "https"):
        QDesktopServices.unsetUrlHandler(scheme)


@pytest.fixture(autouse=True)
def themed(qapp):
    qapp.setQuitOnLastWindowClosed(False)
    if os.environ.get("ARP_TEST_DARK"):
        qapp.setPalette(QPalette(QColor("#323236"), QColor("#242427")))
        palette = qapp.palette()
        palette.setColor(QPalette.ColorRole.Base, QColor("#242427"))
        qapp.setPalette(palette)
    apply_theme(qapp)
    yield
    for widget in qapp.topLevelWidgets():
        if widget.parent() is None:
            widget.hide()
            widget.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
async def host(tmp_path):
    async with open_host(Home(tmp_path / "arp"), "tray", keychain=MemoryKeychain()) as host:
        yield host


@pytest.fixture
async def session(host, caplog):
    """Fails the test if the window met a fault, unless the test has cleared `caplog`."""
    session = Session(host)
    yield session
    await session.close()
    faults = [each for each in caplog.get_records("call") if each.name == "arp_desktop.ui.session"]
    if faults:
        raise faults[0].exc_info[1]


@pytest.fixture
async def app(session, monkeypatch):
    """The whole app with its window open, as on a desktop."""
    from arp_desktop.ui.app import App

    monkeypatch.setattr("arp_desktop.system.autostart.has_desktop", lambda: True)
    with reporting_faults(session):
        app = App(session)
        app.show_in_tray(None)
        app.open()
        yield app


@pytest.fixture
def local_agent(session):
    """`await local_agent("atlas")` is the status of a new agent, once it is online."""

    async def create(name):
        did = (await session.run(CreateLocalAgent(name))).did
        await eventually(lambda: session.agent(did).state is State.ONLINE)
        return session.agent(did)

    return create


@pytest.fixture
def show_page(session):
    """`show_page(NotesPage(session), agent)` shows it alone, at the size that it has in the window."""

    def show(page, agent):
        session.main_window = page
        session.listen(StatusChanged, lambda _: page.show_agent(session.agent(agent.did)), page)
        palette = page.palette()
        palette.setColor(QPalette.ColorRole.Window, shade(0.02))
        page.setPalette(palette)
        page.resize(780, 560)
        page.show_agent(agent)
        page.show()
        return page

    return show


@pytest.fixture(autouse=True)
def no_local_models(monkeypatch):
    """No test reaches the developer's own Ollama or LM Studio."""
    monkeypatch.setattr("arp_desktop.owner.model.LOCAL_SERVERS", {})
