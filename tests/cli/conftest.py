import pytest

from tests.support.hosts import Stage
from tests.support.recorder import recorder
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.shell import Shell

__all__ = ["recorder"]


@pytest.fixture
async def shell(tmp_path):
    async with Shell(tmp_path / "anna") as shell:
        yield shell


@pytest.fixture
async def gateway():
    async with ScriptedGateway() as gateway:
        yield gateway


@pytest.fixture
def atlas(shell, gateway):
    """The folder of an agent that is not set up yet."""
    return shell.agent_folder("atlas", gateway.handoff(gateway.add("atlas")))


@pytest.fixture
async def stage(tmp_path):
    """Its `shell` talks to the host in this process."""
    async with Stage(tmp_path) as stage:
        stage.shell = Shell(tmp_path / "anna", stage.home)
        yield stage
