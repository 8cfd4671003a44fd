import time

import aiohttp
import pytest

from arp_desktop.local_gateway.server import LocalGateway
from tests.local_gateway.clients import Owner, World


@pytest.fixture
async def gateway(tmp_path):
    async with LocalGateway(tmp_path / "gateway.db") as running:
        yield running


@pytest.fixture
async def http(gateway):
    async with aiohttp.ClientSession(gateway.origin, cookie_jar=aiohttp.DummyCookieJar()) as session:
        yield session


@pytest.fixture
async def w(http):
    anna, bob = Owner(http), Owner(http)
    await anna.sign_up()
    await bob.sign_up()
    return World(anna, bob, await anna.provision("atlas"), await bob.provision("mythos"))


@pytest.fixture
def days_pass(monkeypatch):
    """Moves the wall clock forward."""

    def move(days):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + days * 24 * 3600)

    return move
