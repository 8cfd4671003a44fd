import pytest

from tests.guard.bots import Scene
from tests.support.scripted_gateway import ScriptedGateway


@pytest.fixture
async def scene(tmp_path):
    async with ScriptedGateway() as gateway:
        scene = Scene(gateway, tmp_path)
        yield scene
        if scene.guarded:
            await scene.guarded.stop()
