"""All that a new owner does, in the installed arp-desktop, with a real mouse and keyboard.

Anna is at the desk. The cloud and her peers' hosts run in the test. ARP_SCREENSHOTS=DIR keeps each screen.
"""

import asyncio
import json
import os
import secrets
import shlex
import subprocess
import sys
from configparser import RawConfigParser
from contextlib import AsyncExitStack

import aiohttp
import pytest
from mnemonic import Mnemonic

from arp_desktop.control.host import GetStatus
from arp_desktop.control.pairing import ListInvitations
from arp_desktop.control.status import State
from arp_desktop.host.host import open_host
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.protocol.phrase import owner_keys
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import SERVICE, MemoryKeychain
from tests.local_gateway.clients import Owner
from tests.support import drag_source
from tests.support.desk import at_the_desk, readable, tool
from tests.support.processes import Process
from tests.support.screen import another_desktop, in_tray, notifications, window
from tests.support.tray_app import ask, ends_cleanly, started, status_once
from tests.support.waiting import eventually
from tests.ui.pairing.owners import Person, notes_of

MAIN = "ARP Desktop"
HIRING = "Hiring: two backend engineers by March."
SALARY = "Hiring: the band for the lead is L6."
FROZEN = "Hiring for beta is frozen."
CONFIRM_EACH = {"type": "require_principal_confirmation", "params": {"max_age_seconds": 3600}}


@pytest.fixture
async def desk(monkeypatch):
    """A desktop of its own, so that its keychain and its notifications are only the walk's."""
    with another_desktop(monkeypatch):
        async with at_the_desk() as desk:
            yield desk


@pytest.fixture
async def people(tmp_path):
    """Anna, whose handoff is not imported yet, and the owners of Mythos, Vega and Orion."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        cloud = await enter(LocalGateway(tmp_path / "cloud.db"))
        http = await enter(aiohttp.ClientSession(cloud.origin, cookie_jar=aiohttp.DummyCookieJar()))
        phrase = Mnemonic("english").to_mnemonic(secrets.token_bytes(16))
        owner = Owner(http, owner_keys(phrase)[0])
        await owner.sign_up()
        people = [Person(None, phrase, owner, await owner.provision("atlas"))]
        for name in ("mythos", "vega", "orion"):
            host = await enter(open_host(Home(tmp_path / name), "headless", keychain=MemoryKeychain()))
            people.append(await Person.with_agent(name, host, http, tmp_path))
            await people[-1].sign_in()
        yield people


@pytest.mark.timeout(600)
async def test_the_walk(desk, people, tmp_path):
    anna, mythos, vega, orion = people
    async with started(env=readable()) as app:
        await desk.sees("Drop your agent's handoff file here")
        await eventually(in_tray)
        await desk.photograph("01-first-start")
        await try_the_demo(desk)
        await drop_the_handoff(desk, anna, tmp_path / "Téléchargements d'Anna")
        await tag_notes(desk)
        await invite(desk, anna, mythos)
        await approve_and_ask(desk, anna, vega)
        await pair_in_the_console(anna, orion)
        await hear_of_a_denial(desk, anna, mythos)
        await allow_a_request(desk, anna, orion)
        await read_activity(desk)
        await revoke(desk, anna, mythos)
        await desk.open_tray_menu()
        await desk.photograph("25-tray-menu")
        # Quit is its last line.
        await desk.press("Up", "Return")
        await ends_cleanly(app)
    await eventually(lambda: not in_tray())

    async with Process(*login_command(), env=os.environ | readable(), stderr=subprocess.PIPE) as app:
        await status_once(Home(), lambda status: status.state is State.ONLINE)
        assert await vega.search(anna, "beta") == [FROZEN]
        assert not window(MAIN)
        await desk.click_tray()
        await remove_the_agent(desk, anna)
        await desk.press("ctrl+q")
        await ends_cleanly(app.running)


async def try_the_demo(desk):
    await desk.click("Try the demo")
    for number, (said, label) in enumerate(
        (
            ("step 1 of 5", "Invite Mythos"),
            ("Mythos will be able to ask Atlas to…", "Approve"),
            ("They are paired.", "Ask about alpha"),
            ("withheld 1 marked personal", "Ask about beta"),
            ("Mythos asked about beta, and was denied.", "Close the demo"),
        ),
        1,
    ):
        await desk.sees(said)
        await desk.control(label)
        await desk.photograph(f"02-demo-{number}")
        await desk.click(label)
    await eventually(lambda: not window("ARP Desktop demo"))
    assert (await ask(Home(), GetStatus())).agents == ()


async def drop_the_handoff(desk, anna, folder):
    folder.mkdir()
    (file := folder / "arp-handoff (1).json").write_text(json.dumps(anna.agent.handoff))
    source = await asyncio.create_subprocess_exec(
        sys.executable, drag_source.__file__, file, env=os.environ | readable(), stdout=subprocess.PIPE
    )
    try:
        async with desk.dragging("The file", onto="Drop your agent's handoff file here"):
            await desk.sees("Let go to add it")
            await desk.photograph("03-dragging")
        # After a move, a file manager would delete the file.
        assert await source.stdout.readline() == b"CopyAction\n"
        await desk.sees("Who answers for Atlas?")
    finally:
        source.kill()
        await source.communicate()
    await desk.click("A KyberBot")
    await desk.control("KyberBot folder")
    await desk.photograph("04-who-answers")
    await desk.click("The built-in notes agent")
    await desk.sees_no("KyberBot folder")
    await desk.click("Done")
    await desk.sees("Atlas, Online")
    await desk.photograph("05-overview")
    key = anna.agent.handoff["agent_private_key_multibase"]
    assert key in await tool("secret-tool", "search", "--all", "service", SERVICE)
    assert key not in file.read_text()


async def tag_notes(desk):
    adding = "Add a note…"
    for text, project in ((HIRING, "Project Alpha"), (SALARY, "alpha"), (FROZEN, "")):
        await desk.click(adding)
        await desk.fill("The note's text", text)
        if project:
            await desk.fill("Project", project)
        await desk.photograph("07-add-note")
        await desk.click("Save")
        await desk.control(text)
        adding = "Add note…"
    await desk.click(FROZEN)
    await desk.click("Retag…")
    await desk.sees("Retag 1 note")
    await desk.fill("Project", "beta")
    await desk.photograph("08-retag")
    await desk.click("Retag")
    await desk.sees(f"{FROZEN}\nbeta")
    await desk.click(SALARY)
    await desk.click("Edit…")
    await desk.sees("Edit the note")
    await desk.click("Tier")
    await desk.click("Confidential")
    await desk.click("Save")
    await desk.sees(f"{SALARY}\nConfidential, alpha")
    await desk.photograph("09-notes")


async def invite(desk, anna, mythos):
    await desk.click("Pair…")
    await desk.control("Invite in the browser")
    await desk.photograph("10-signed-out")
    await desk.click("Sign in…")
    await desk.fill("Recovery phrase", anna.phrase)
    await desk.photograph("11-sign-in")
    await desk.click("Sign in")
    await desk.fill("Peer", "mythos")
    await desk.fill("Project", "alpha")
    await desk.fill("Purpose", ("Hiring for the spring launch. " * 7)[:200])
    await desk.sees("search project alpha")
    await desk.photograph("12-invite")
    await desk.click("What can they see?")
    await desk.sees("Held back (2)")
    await desk.photograph("13-preview")
    await desk.click("Close")
    await desk.sees_no("Held back")
    await desk.click("Invite")
    await desk.click("Copy link")
    await desk.sees("Copied")
    await desk.photograph("14-link")
    await desk.click("Done")
    await desk.sees("has not approved it yet")
    await desk.photograph("15-open-invitation")
    (invitation,) = await ask(Home(), ListInvitations())
    await mythos.accept(invitation.link)
    assert await mythos.search(anna, "alpha") == [HIRING]
    await desk.control("Mythos, Active")


async def approve_and_ask(desk, anna, vega):
    await vega.remember("Hiring: two designers start in May.", "gamma")
    link = await vega.invite(anna, notes_of("gamma"), purpose="Comparing our hiring plans")
    # As a click on a link does.
    async with started(link) as second:
        await ends_cleanly(second)
    await desk.sees("Atlas will be able to ask Vega to…")
    await desk.click("Share a project's notes")
    await desk.fill("Project", "beta")
    await desk.sees("search project beta")
    await desk.photograph("16-approve")
    await desk.click("Approve")
    await desk.click("Vega, Active")
    await desk.sees("search project gamma")
    await desk.photograph("17-connection")
    await eventually(vega.connections)
    assert await vega.search(anna, "beta") == [FROZEN]
    await desk.click("Ask")
    await desk.fill("Words to look for", "hiring")
    await desk.press("Return")
    await desk.sees("two designers start in May")
    await desk.click("Read all of: Hiring: two designers start in May.")
    await desk.sees("Read a note in project gamma")
    await desk.photograph("18-answer")


async def hear_of_a_denial(desk, anna, mythos):
    assert await mythos.search(anna, "beta") is None
    # The gateway denied it, which the app learns at its next poll.
    await eventually(lambda: any(each["summary"] == "Mythos was denied" for each in notifications()), 60)
    await desk.click("Activity")
    await desk.click("Mythos sent a message")
    await desk.control("Change scopes…")
    await desk.photograph("20-denial")


async def pair_in_the_console(anna, orion):
    """With terms that ask Anna about each request."""
    proposal = await anna.owner.propose(anna.agent, orion.agent, obligations=[CONFIRM_EACH])
    assert (await orion.owner.accept(proposal))[0] == 200


async def allow_a_request(desk, anna, orion):
    await desk.click("Connections")
    await desk.click("Orion, ")
    await desk.click("Access")
    await desk.sees("Orion can ask Atlas to…")
    asking = asyncio.create_task(orion.search(anna, "alpha"))
    await desk.sees("orion.agent asks Atlas to search project alpha")
    await desk.control("Allow once")
    assert (await ask(Home(), GetStatus())).state is State.NEEDS_YOU
    assert not asking.done()
    await desk.photograph("21-approval")
    await desk.click("Allow once")
    assert await asking == [HIRING]


async def read_activity(desk):
    await desk.click("Activity")
    await desk.click("Orion asked to search project alpha")
    await desk.sees("1 matching note was withheld")
    await desk.photograph("22-activity")
    await desk.click("Verify that no entry was altered")
    await desk.sees("No altered entry was found")
    await desk.click("OK")
    await desk.click("Overview")
    await desk.sees("Recent requests")
    await desk.photograph("23-overview")


async def revoke(desk, anna, mythos):
    await desk.click("Connections")
    await desk.click("Mythos, Active")
    await desk.sees("mythos.agent")
    await desk.click("Revoke…")
    await desk.sees("Revoke the connection with mythos.agent?")
    await desk.click("Revoke")
    await desk.control("Mythos, Revoked")
    await desk.photograph("24-revoked")
    assert await mythos.search(anna, "alpha") is None


def login_command():
    entry = RawConfigParser()
    entry.read(Home().path.parent / ".config/autostart/arp-desktop.desktop")
    return shlex.split(entry["Desktop Entry"]["Exec"])


async def remove_the_agent(desk, anna):
    await desk.sees("Signed in")
    await desk.scroll_to_end(over="Recent requests")
    await desk.click("Remove this agent…")
    await desk.click("Delete its key from the keychain")
    await desk.photograph("26-remove")
    await desk.click("Remove")
    await desk.sees_no("Remove Atlas?")
    await desk.sees("Drop your agent's handoff file here")
    key = anna.agent.handoff["agent_private_key_multibase"]
    assert key not in await tool("secret-tool", "search", "--all", "service", SERVICE)
