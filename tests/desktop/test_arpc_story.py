"""Two owners go from a download to an answer, as they would type it. Pairing needs a keychain."""

import json
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.support.kyberbot import KyberBot
from tests.support.recorder import recorder
from tests.support.shell import Shell, line_with
from tests.support.sign_up import sign_up

__all__ = ["recorder"]


@asynccontextmanager
async def owner_with_a_download(folder, origin, name):
    phrase = await sign_up(origin, name, folder / "Downloads" / "arp-handoff.json")
    async with Shell(folder) as shell, KyberBot(folder / name, name=name) as bot:
        shell.phrase, shell.bot = phrase, bot
        yield shell


async def pair(anna, bob):
    for shell in (anna, bob):
        await shell.ok("login", typed=shell.phrase)
    link = await anna.ok("pair", "invite", "mythos", "--project", "alpha", "--yes")
    await bob.ok("pair", "accept", link.strip(), "--chat", "--yes")


@pytest.mark.parametrize("kind", ["headless", "tray"])
async def test_from_a_download_to_an_answer(kind, tmp_path, recorder, monkeypatch):
    if kind == "headless":
        monkeypatch.delenv("DISPLAY")
    async with AsyncExitStack() as stack:
        cloud = await stack.enter_async_context(Shell(tmp_path / "cloud").started("gateway", "--port", "0"))
        origin = (await line_with(cloud.stdout, "http://")).split()[-1]
        anna = await stack.enter_async_context(owner_with_a_download(tmp_path / "anna", origin, "atlas"))
        bob = await stack.enter_async_context(owner_with_a_download(tmp_path / "bob", origin, "mythos"))
        anna.bot.add("Alpha is hiring an ML lead", project="alpha")
        anna.bot.add("The hiring budget is secret", project="alpha", tier="confidential")
        anna.bot.add("Beta is hiring too", project="beta")
        bob.bot.reply = "Hello, Atlas."

        for shell, name in ((anna, "atlas"), (bob, "mythos")):
            line = (
                f"mv ~/Downloads/arp-handoff.json ~/{name}/ && cd ~/{name} && arpc init --framework kyberbot"
            )
            await shell.line(line)
            shell.cwd = shell.bot.root
        if kind == "tray":  # Once it runs, pairing waits for clicks.
            await pair(anna, bob)
        for shell in (anna, bob):
            out = await shell.line("arpc service install && arpc service status && arpc host status")
            status = await shell.json("host", "status")
            assert status["kind"] == kind
            assert f"\narpc service · installed · loaded · pid {status['pid']}\n" in out
            assert f"\narpc host · running · pid {status['pid']}\n" in out
        if kind == "headless":
            await pair(anna, bob)

        search = 'arpc request atlas notes.search --param collection_id=alpha --param query="hiring"'
        out = await bob.line(f"{search} --param limit=10")
        answer = json.loads(out.partition("reply from did:web:atlas.agent:\n")[2])
        assert [item["content"] for item in answer["items"]] == ["Alpha is hiring an ML lead"]
        out = await anna.line('arpc send mythos "hi"')
        assert out.endswith("reply from did:web:mythos.agent:\nHello, Atlas.\n")

        out = await bob.line("arpc request atlas knowledge.query --param kb_id=alpha --param query=hiring")
        assert "ML lead" in out
        denied = await bob.run("send", "atlas", "hi")
        assert (denied.code, "search project alpha" in denied.err) == (3, True)
        await anna.line("arpc doctor")
