"""arpc model, as it is typed."""

import pytest

from arp_desktop.cloud.model_api import base_url
from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.model import CheckModel, SetModel
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import MemoryKeychain
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.hosts import Stage
from tests.support.model_server import ModelServer
from tests.support.shell import Shell

__all__ = ["cheap_passphrases"]


@pytest.fixture
async def model():
    async with ModelServer("tiny:latest", "huge:cloud") as server:
        yield server


async def test_it_is_set_shown_and_turned_off_with_no_host_and_no_keychain(shell, model):
    said = await shell.ok("model", "set", model.origin, "tiny")
    assert said.startswith("tiny on this computer writes") and len(said.splitlines()) == 1
    assert "does not list tinny. It lists tiny:latest" in await shell.ok("model", "set", model.url, "tinny")
    refused = await shell.run("model", "set", model.url, "tiny", "--key", typed="sk-1")
    assert refused.code == 1 and "No keychain" in refused.err
    await model.stop()
    shown = await shell.json("model")
    assert shown["model"]["name"] == "tinny" and "cannot be reached" in shown["trouble"]
    assert "model's server" in (await shell.run("doctor")).out
    assert "No model" in await shell.ok("model", "off")
    assert await shell.json("model") == {"model": None, "trouble": None}
    assert model.bodies == []


async def test_one_off_this_computer_needs_a_yes_and_the_trays_click(tmp_path, model):
    asked, answers = [], [False, True]

    async def click(confirmation):
        asked.append(confirmation.question)
        return answers.pop(0)

    async with Stage(tmp_path, kind="tray", confirmer=click) as stage:
        shell, words = Shell(tmp_path / "anna", stage.home), ("model", "set", model.url, "huge:cloud")
        unasked = await shell.run(*words)
        assert unasked.code == 2 and "notes go to Ollama's cloud" in unasked.err
        assert "not approved" in (await shell.run(*words, "--yes")).err
        assert model.authorizations == [] and (await shell.json("model"))["model"] is None
        model.key = "sk-secret"
        said = await shell.ok(*words, "--yes", "--key", typed="\ufeffsk-secret\r\n")
        assert len(said.splitlines()) == 1 and "sk-secret" not in said
        assert asked == ["Send shared notes to Ollama's cloud?"] * 2
        await shell.ok("model", "off")
        assert "sk-secret" not in stage.keychain.secrets.values()


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["models.example", "localhost.example", "127.0.0.1.example:8080"])
async def test_the_question_names_where_notes_go(stage, scheme, host):
    """Asking contacts nobody."""
    asked = await stage.host.run(GetQuestion.about(SetModel(f"{scheme}://{host}/v1", "big")))
    assert asked.question == f"Send shared notes to {host}?"
    assert ("not https" in asked.details[-1]) == (scheme == "http")


async def test_a_backup_carries_the_model_and_its_key(stage, model, tmp_path, cheap_passphrases):
    model.key, file = "sk-secret", str(tmp_path / "all.arpbackup")
    await stage.host.run(SetModel(model.url, "huge:cloud", model.key))
    await stage.host.run(BackUp(file, PASSPHRASE))
    async with open_host(Home(tmp_path / "new"), "command", keychain=MemoryKeychain()) as new:
        assert "notes go to Ollama's cloud" in " ".join((await new.run(Restore(file, PASSPHRASE))).remarks)
        await new.run(CheckModel())
    assert model.authorizations == ["Bearer sk-secret"]


@pytest.mark.parametrize(
    "typed",
    [
        "localhost:8080",
        " HTTP://LocalHost:8080/ ",
        "localhost:8080/v1/",
        "http://localhost:8080/v1/chat/completions",
    ],
)
def test_a_url_may_be_typed_in_any_usual_way(typed):
    assert base_url(typed) == "http://localhost:8080/v1"


@pytest.mark.parametrize(
    "typed",
    [
        *("", "llama3", "models.example/v1", "ftp://localhost", "http://[::1", "http://localhost:99999"),
        *("http://localhost\\@models.example", "http://localhost:secret@models.example"),
        *("https://models.example/v1?key=secret", "http://local\nhost"),
    ],
)
def test_a_doubtful_url_is_refused_without_being_repeated(typed):
    with pytest.raises(Problem) as refusal:
        base_url(typed)
    assert "secret" not in str(refusal.value)
