import pytest

from tests.support.town import Town


@pytest.fixture
async def town(tmp_path):
    async with Town(tmp_path) as town:
        yield town


@pytest.fixture
async def signed_in(town):
    await town.sign_in()
    return town
