import pytest

from tests.support.hosts import Stage
from tests.support.kyberbot import KyberBot


@pytest.fixture
async def bot(tmp_path):
    async with KyberBot(tmp_path / "atlas") as running:
        running.open_note = running.add("Hiring: an ML lead joined", "alpha")
        running.add("Hiring: the salary band is L6", "alpha", "confidential")
        running.add("Hiring: the lead lives at 1 Example Street", "alpha", "pii")
        running.add("Hiring: beta freezes headcount", "beta")
        running.add("Hiring: private doubts")
        yield running


@pytest.fixture
async def stage(tmp_path, bot):
    async with Stage(tmp_path, bot.answerer) as running:
        yield running
