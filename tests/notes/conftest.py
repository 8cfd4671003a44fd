import pytest

from tests.support.hosts import Stage


@pytest.fixture
async def stage(tmp_path):
    """Mythos is paired for alpha."""
    async with Stage(tmp_path) as running:
        await running.pair()
        yield running


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Anna's notés").mkdir()
    return (tmp_path / "Anna's notés").resolve()
