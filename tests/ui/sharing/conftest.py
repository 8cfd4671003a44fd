"""The window over a host that the scripted Mythos asks."""

import pytest

from tests.support.hosts import Stage


@pytest.fixture(autouse=True)
def only_the_loop_delivers_events(monkeypatch):
    """Between a test and its teardown pytest-qt would run a page's tasks with no loop running."""
    monkeypatch.setattr("pytestqt.plugin._process_events", lambda: None)


@pytest.fixture
def answerer():
    """The notes agent, unless a test module says otherwise."""


@pytest.fixture
async def stage(tmp_path, answerer):
    async with Stage(tmp_path, answerer, kind="tray") as stage:
        yield stage


@pytest.fixture
def host(stage):
    return stage.host
