"""Which of release 0.1.0's connections still let chat reach the whole model."""

import json

from arp_desktop.policy.chat import reaches_model
from arp_desktop.store import connections
from arp_desktop.store.schema import open_database
from tests.support.released import run_released

WRITE_HOME = """
import asyncio, json, sys
from pathlib import Path
from arp_desktop.control.pairing import SignOut
from tests.support.hosts import CHAT, SHARE_ALPHA
from tests.support.town import Town, notes_of

async def main(place):
    async with Town(Path(place)) as town:
        anna, bob, ids = town.anna, town.bob, {}
        await town.sign_in()

        async def in_browser(name, scopes, in_return):
            proposal, _ = await town.browser_invitation(scopes)
            await bob.browser.accept(proposal, await bob.browser.amendment(proposal, in_return))
            ids[name] = proposal.connection_id

        ids["ticked"] = await town.pair(notes_of("alpha", chat=True), notes_of("beta", chat=True))
        ids["no chat"] = await town.pair(notes_of("alpha"), notes_of("beta"))
        await in_browser("browser", SHARE_ALPHA | CHAT, CHAT | SHARE_ALPHA)
        await in_browser("chat alone", CHAT, CHAT)
        for person in (anna, bob):
            await person.poll()
            assert all(person.record(each).terms for each in ids.values())
        await bob.run(SignOut(bob.agent.did))
        proposal, link = await town.browser_invitation()
        await bob.accept(link, notes_of("beta", chat=True))
        ids["signed out"] = proposal.connection_id
        print(json.dumps([ids, {p.agent.did: str(p.home.database) for p in (anna, bob)}]))

asyncio.run(main(*sys.argv[1:]))
"""


async def test_only_chat_that_was_given_in_the_app_or_alone_keeps_the_whole_model(tmp_path):
    (tmp_path / "town").mkdir()
    ids, homes = json.loads(run_released(WRITE_HOME, tmp_path / "release", tmp_path / "town"))
    reaching = {}
    for agent, path in homes.items():
        database = open_database(tmp_path / path)
        opened = {each.id for each in connections.load_all(database.reader, agent) if reaches_model(each)}
        await database.close()
        reaching[agent] = {name for name, id_ in ids.items() if id_ in opened}
    assert reaching == {
        "did:web:atlas.agent": {"ticked", "chat alone"},
        "did:web:mythos.agent": {"ticked", "chat alone", "signed out"},
    }
