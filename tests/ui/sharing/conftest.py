"""The window over a host that the scripted Mythos asks."""

import pytest

from tests.support.hosts import Stage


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
