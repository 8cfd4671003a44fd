"""The `console` blocks of the README and the guides, typed as they stand into each person's shell."""

import json
import os
import re
import shlex
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.conftest import ON_PRIVATE_DESKTOP
from tests.support.public_gateway import free_port
from tests.support.shell import Shell, line_with
from tests.support.sign_up import sign_up
from tests.support.vault import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The pages are written for a POSIX shell.")

ROOT = Path(__file__).parents[2]
ANNAS_NOTES = {
    "Hiring plan.md": "# Hiring plan\n\nWe are hiring an ML lead, who starts in March.\n",
    "Offer.md": "# Offer\n\n#private\n\nWe are hiring Priya, if she accepts.\n",
}
# These ask for a "y", and a test has no terminal to type it in.
ASK_FIRST = re.compile(r"arpc (join|pair accept|people remove|gateway members remove) ")
FILE_KEYCHAIN = {
    "PYTHON_KEYRING_BACKEND": "tests.support.file_keychain.FileKeychain",
    "PYTHONPATH": str(ROOT),
}


def steps(page):
    """Each command of a page, with who types it and the output that is shown under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)
    found = re.findall(r"^(\w+)\$ (.+)\n((?:(?!\w+\$ ).*\n)*)", "".join(blocks), re.M)
    assert found
    return found


def is_shown_as(printed, shown):
    """An ellipsis stands for anything. A note's number may differ, since files are read side by side."""
    printed, shown = (re.sub(r"^\d+  ", "N  ", each.strip(), flags=re.M) for each in (printed, shown))
    return re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.S)


class Readers:
    """Anna, Bob and a server, each with a home of their own."""

    def __init__(self, shells, stack):
        self.shells, self.stack = shells, stack
        self.phrases, self.link = {}, ""

    async def sign_up(self):
        """Does what Anna and Bob do in ARP Cloud's console, on a gateway that stands in for it."""
        origin = await self.serve("server", "arpc gateway --port 0")
        for person, agent in (("anna", "atlas"), ("bob", "mythos")):
            download = self.shells[person].user_home / "Downloads" / f"{agent}.agent.arp-handoff.json"
            self.phrases[person] = await sign_up(origin, agent, download)

    async def serve(self, person, line):
        gateway = await self.stack.enter_async_context(self.shells[person].started(*shlex.split(line)[1:]))
        return (await line_with(gateway.stdout, "://")).split()[-1]

    async def follow(self, page_steps):
        for person, line, shown in page_steps:
            if "--public-url" in line:
                await self.serve(person, re.sub(r"https://\S+", f"https://127.0.0.1:{free_port()}", line))
                continue
            typed = self.phrases[person] if line == "arpc login" else ""
            line = line.replace("LINK", self.link) + (" --yes" if ASK_FIRST.match(line) else "")
            printed = await self.shells[person].line(line, typed)
            assert not shown.strip() or is_shown_as(printed, shown), f"{line}\n{printed}"
            if " invite" in line:
                self.link = printed.strip()

    async def pair(self):
        """Follows the first guide until Bob can ask."""
        await self.sign_up()
        guide = steps("docs/share-a-folder.md")
        await self.follow(guide[: [line.split()[1] for _, line, _ in guide].index("ask")])


@pytest.fixture
async def readers(tmp_path):
    async with AsyncExitStack() as stack:
        shells = {}
        for person in ("server", "anna", "bob"):
            shells[person] = await stack.enter_async_context(Shell(tmp_path / person))
            shells[person].env |= {} if ON_PRIVATE_DESKTOP else FILE_KEYCHAIN
        write(tmp_path / "anna" / "Notes" / "Alpha", ANNAS_NOTES)
        yield Readers(shells, stack)


async def test_share_a_folder(readers):
    await readers.sign_up()
    *sharing, removing = steps("docs/share-a-folder.md")
    await readers.follow(sharing)
    anna, bob = readers.shells["anna"], readers.shells["bob"]
    assert "Mythos asked to look up an answer in project alpha" in await anna.ok("audit")
    assert "can get 1 of your 2 notes" in await anna.ok("preview", "mythos")
    assert (await bob.run("request", "atlas", "notes.search", "--param", "collection_id=beta")).code == 3
    assert "We are hiring an ML lead" in await bob.ok("send", "atlas", "Who is hiring?")

    await readers.follow([removing])
    refused = await bob.run("ask", "atlas", "Who are we hiring?")
    assert refused.code and "ML lead" not in refused.out


async def test_the_readme_and_asking_from_an_assistant(readers):
    await readers.pair()
    await readers.follow(steps("README.md") + steps("docs/ask-from-your-assistant.md"))
    bob = readers.shells["bob"]
    entry = json.loads((bob.user_home / ".cursor/mcp.json").read_text())["mcpServers"]["arp-mythos"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=os.environ | bob.env)
    async with Client(server) as assistant:
        page = (ROOT / "docs/ask-from-your-assistant.md").read_text("utf-8")
        tools = (await assistant.list_tools()).tools
        assert {tool.name for tool in tools} == set(re.findall(r"^\| `(\w+)", page, re.M))
        answer = await assistant.call_tool("ask_peer", {"peer": "Atlas", "question": "Who are we hiring?"})
    assert "an ML lead" in answer.content[0].text and "Priya" not in answer.content[0].text


async def test_work_with_your_team(readers):
    await readers.follow(steps("docs/work-with-your-team.md"))
    members = await readers.shells["server"].ok("gateway", "members")
    assert "atlas" in members and "mythos" not in members
