import pytest

from arp_desktop.answerers.open import open_answerer
from arp_desktop.cloud.http import Http
from tests.support.kyberbot import KyberBot


@pytest.fixture
async def opened(tmp_path):
    """Opens agents, all with one data folder, and closes them."""
    http, agents = Http(), []

    def open_one(answerer):
        agents.append(open_answerer(answerer, tmp_path / "ours", http))
        return agents[-1]

    yield open_one
    for agent in agents:
        await agent.close()
    await http.close()


@pytest.fixture
async def bot(tmp_path):
    async with KyberBot(tmp_path / "my atlas #é") as running:
        yield running


@pytest.fixture
def kyberbot(opened, bot):
    return opened(bot.answerer)
