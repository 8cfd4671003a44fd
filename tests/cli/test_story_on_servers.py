"""Two owners with no keychain, who therefore cannot sign in, pair in their browsers."""

import json
from contextlib import AsyncExitStack

import aiohttp

from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.protocol.links import long_link
from arp_desktop.protocol.phrase import owner_keys
from tests.local_gateway.clients import Owner
from tests.support.hosts import CHAT
from tests.support.kyberbot import KyberBot
from tests.support.shell import Shell
from tests.support.town import ANNAS_PHRASE, BOBS_PHRASE


async def set_up(stack, folder, http, name, phrase):
    shell = await stack.enter_async_context(Shell(folder / name))
    shell.bot = await stack.enter_async_context(KyberBot(shell.user_home / name, name=name))
    shell.browser = Owner(http, owner_keys(phrase)[0])
    await shell.browser.sign_up()
    shell.agent = await shell.browser.provision(name)
    shell.cwd = shell.agent_folder(name, shell.agent.handoff, framework=None)
    assert "no keychain here" in await shell.ok("init", "--framework", "kyberbot")
    await shell.ok("host", "start")
    return shell


async def test_a_search_and_a_chat_are_answered_with_no_phrase_and_no_prompt(tmp_path):
    async with AsyncExitStack() as stack:
        gateway = await stack.enter_async_context(LocalGateway(tmp_path / "cloud.db"))
        http = aiohttp.ClientSession(gateway.origin, cookie_jar=aiohttp.DummyCookieJar())
        await stack.enter_async_context(http)
        anna = await set_up(stack, tmp_path, http, "atlas", ANNAS_PHRASE)
        bob = await set_up(stack, tmp_path, http, "mythos", BOBS_PHRASE)
        anna.bot.add("Alpha is hiring an ML lead", project="alpha")
        bob.bot.reply = "Hello, Atlas."
        refused = await anna.run("login", typed=ANNAS_PHRASE)
        assert (refused.code, "Pair in the browser" in refused.err) == (1, True)

        proposal = await anna.browser.propose(anna.agent, bob.agent)
        link = long_link(gateway.origin, proposal)
        await anna.ok("pair", "accept", link, "--yes")
        assert link in await bob.ok("pair", "accept", link, "--chat", "--yes")
        await bob.browser.accept(proposal, await bob.browser.amendment(proposal, CHAT))

        params = ("--param", "collection_id=alpha", "--param", "query=hiring", "--param", "limit=10")
        answer = json.loads((await bob.json("request", "atlas", "notes.search", *params))["reply"]["text"])
        assert [item["content"] for item in answer["items"]] == ["Alpha is hiring an ML lead"]
        assert (await anna.ok("send", "mythos", "hi")).endswith("Hello, Atlas.\n")
