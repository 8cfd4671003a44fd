"""The commands of docs/walkthrough.md, read from the page and typed into two shells."""

import re
from contextlib import AsyncExitStack
from pathlib import Path

from tests.support.shell import Shell, line_with
from tests.support.sign_up import sign_up

PAGE = Path(__file__).parents[2] / "docs" / "walkthrough.md"


async def test_the_page_leads_to_bobs_first_answer(tmp_path):
    async with AsyncExitStack() as stack:
        cloud = await stack.enter_async_context(Shell(tmp_path / "cloud").started("gateway", "--port", "0"))
        origin = (await line_with(cloud.stdout, "http://")).split()[-1]
        shells, phrases, printed, link = {}, {}, {}, ""
        for person, agent in (("anna", "atlas"), ("bob", "mythos")):
            shells[person] = await stack.enter_async_context(Shell(tmp_path / person))
            download = tmp_path / person / "Downloads" / f"{agent}.agent.arp-handoff.json"
            phrases[person] = await sign_up(origin, agent, download)

        for person, line in re.findall(r"^    (\w+)\$ (.+)$", PAGE.read_text(encoding="utf-8"), re.MULTILINE):
            phrase = phrases[person] if line == "arpc login" else ""
            out = printed[line.split()[1]] = await shells[person].line(line.replace("LINK", link), phrase)
            link = out.strip() if " pair invite " in line else link

        assert re.findall(r"^    (.+)", printed["ask"], re.MULTILINE) == ["We are hiring an ML lead"]
        assert "Mythos asked to query project alpha" in printed["audit"]
        assert "can get 1 of your 3 notes" in printed["preview"]
        denied = await shells["bob"].run("request", "atlas", "notes.search", "--param", "collection_id=beta")
        assert denied.code == 3
        assert "We are hiring an ML lead" in await shells["bob"].ok("send", "atlas", "Who is hiring?")
