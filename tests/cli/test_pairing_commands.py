import pytest
from msgspec.structs import replace

from arp_desktop.control.agents import CreateLocalAgent
from arp_desktop.protocol.links import long_link
from tests.support.hosts import search
from tests.support.shell import Shell
from tests.support.town import Town


@pytest.fixture
async def town(tmp_path):
    async with Town(tmp_path) as town:
        for person in (town.anna, town.bob):
            person.shell = Shell(person.folder, person.home)
        yield town


async def test_two_owners_sign_in_pair_and_manage_the_connection(town):
    anna, bob = town.anna, town.bob
    for person in (anna, bob):
        assert "signed in as the owner" in await person.shell.ok("login", typed=f"{person.phrase}\n")
    invite = ("pair", "invite", "mythos", "--preset", "project_collaboration", "--project", "alpha")
    (link,) = (await anna.shell.ok(*invite)).splitlines()
    assert "/pair/accept#" in link
    listed = await anna.shell.ok("pair")
    assert link in listed and "/i#" in listed
    accept = (
        "pair",
        "accept",
        link,
        "--scope",
        "knowledge.query",
        "--project",
        "beta",
        "--param",
        "max_tokens=500",
    )
    unasked = await bob.shell.run(*accept)
    assert (unasked.code, await bob.agent.listed()) == (2, [])
    assert "look up an answer in project beta, up to 500 tokens" in await bob.shell.ok(*accept, "--yes")

    (view,) = await anna.shell.json("connections")
    assert (view["state"], view["outbound"]["projects"]) == ("active", ["beta"])
    await anna.shell.ok("connections", "tiers", view["id"], "--project", "alpha", "--tier", "confidential")
    assert len(await bob.search(anna)) == 2
    await anna.shell.ok("connections", "suspend", view["id"])
    assert "with mythos.agent  paused" in await anna.shell.ok("connections")
    await anna.shell.ok("connections", "resume", view["id"])
    assert "/pair/accept#" in await anna.shell.ok("connections", "renew", view["id"], "--days", 30)
    assert len(await bob.search(anna)) == 1
    await anna.shell.ok("connections", "revoke", view["id"])
    assert await anna.agent.revoked() == [view["id"]]
    assert "Signed out" in await anna.shell.ok("logout")


async def test_signed_out_a_link_is_shown_or_refused_and_inviting_points_to_the_browser(town):
    proposal, link = await town.browser_invitation(purpose="Hi\x1b[2J\nMythos will be able to")
    shown = await town.bob.shell.ok("pair", "show", link)
    assert "Mythos will be able to ask Atlas to…\n  - search project alpha" in shown
    assert "\x1b" not in shown
    assert await town.bob.shell.ok("pair", "show", "-", typed=link) == shown
    refused = await town.bob.shell.run("pair", "show", long_link(None, replace(proposal, purpose="Edited")))
    assert (refused.code, "bad signature" in refused.err) == (1, True)
    assert f"{town.gateway.origin}/pair/accept#" in await town.bob.shell.ok("pair", "accept", link, "--yes")
    invited = await town.anna.shell.run("pair", "invite", "mythos", "--project", "alpha")
    assert (invited.code, invited.out, f"{town.gateway.origin}/pair" in invited.err) == (1, "", True)


async def test_a_connection_between_two_agents_of_one_app_is_revoked_on_both_sides(town):
    anna = town.anna
    await anna.run(CreateLocalAgent("one"))
    await anna.run(CreateLocalAgent("two"))
    invited = await anna.shell.json("pair", "invite", "two", "--as", "one", "--project", "alpha")
    await anna.accept(invited["link"])
    await anna.shell.ok("connections", "revoke", invited["connection_id"])
    assert [view["state"] for view in await anna.shell.json("connections")] == ["revoked", "revoked"]


async def test_signed_out_a_renewal_that_gives_no_link_fails_and_names_the_commands(town):
    await town.sign_in()
    connection = await town.pair()
    await town.anna.shell.ok("logout")
    renewed = await town.anna.shell.run("connections", "renew", connection)
    assert (renewed.code, renewed.out, "`arpc login`" in renewed.err) == (1, "", True)
    await town.anna.shell.ok("connections", "rescope", connection, "--nothing")


async def test_a_phrase_is_read_as_windows_saves_it_and_never_as_an_argument(town):
    shell, phrase = town.anna.shell, town.anna.phrase
    async with shell.started("login") as process:
        out, _ = await process.communicate(f"{phrase}\r\n".encode("utf-16"))
    assert b"signed in as the owner" in out
    ran = await shell.run("login", *phrase.split())
    assert (ran.code, "abandon" in ran.err) == (2, False)


async def test_an_unset_variable_in_place_of_a_project_is_refused(town):
    await town.anna.sign_in()
    assert (await town.anna.shell.run("pair", "invite", "mythos", "--chat", "--project", "")).code == 2


async def test_a_changed_peer_is_shown_and_confirmed(stage):
    await stage.pair()
    await stage.ask(search())
    refused = await stage.shell.run("connections", "confirm", "conn_test")
    assert refused.code == 1 and "No change" in refused.err
    stage.mythos = stage.gateway.add("mythos")
    assert "mythos.agent has a new owner" in await stage.shell.ok("connections")
    assert "arpc connections confirm conn_test" in await stage.shell.ok("host", "status")
    assert "arpc connections confirm conn_test" in (await stage.shell.run("doctor")).out
    unasked = await stage.shell.run("connections", "confirm", "conn_test")
    assert unasked.code == 2 and f"Owner now: {stage.mythos.owner_did}" in unasked.err
    assert not (await stage.ask(search()))["ok"]
    assert "Confirmed" in await stage.shell.ok("connections", "confirm", "conn_test", "--yes")
    assert (await stage.ask(search()))["ok"]
