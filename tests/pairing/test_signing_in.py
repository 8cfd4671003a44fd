import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from arp_desktop.control.agents import CreateLocalAgent, ImportHandoff
from arp_desktop.control.pairing import GetAccount, SignIn, SignOut
from arp_desktop.errors import Problem
from arp_desktop.host.host import open_host
from arp_desktop.owner.state import keys
from arp_desktop.protocol.handoff import Secrets
from arp_desktop.protocol.phrase import owner_keys
from arp_desktop.system.home import Home
from tests.local_gateway.clients import Owner
from tests.support.disk import bytes_in
from tests.support.town import ANNAS_PHRASE, BOBS_PHRASE


async def test_only_the_derived_key_is_kept_and_signing_out_removes_it(town):
    anna, entry = town.anna, keys.signed_in_entry(town.anna.browser.did)
    assert not (await anna.run(GetAccount(""))).signed_in
    (account,) = await anna.run(SignIn(phrase=f"  {ANNAS_PHRASE.upper()}\n"))
    assert (account.signed_in, account.local, account.console) == (True, False, town.gateway.origin)
    assert entry in anna.keychain.secrets
    await anna.start()
    assert (await anna.run(GetAccount(""))).signed_in
    await anna.stop()
    on_disk = bytes_in(anna.home.path)
    assert b"abandon" not in on_disk + str(anna.keychain.secrets).encode()
    assert anna.browser.key.reveal().encode() not in on_disk

    await anna.start()
    (account,) = await anna.run(SignOut())
    assert not account.signed_in
    assert entry not in anna.keychain.secrets
    assert not (await anna.invite(town.bob)).link


@pytest.mark.parametrize("signed_in_under_0_1_0", [False, True])
async def test_signing_out_of_one_home_leaves_another_signed_in(town, tmp_path, signed_in_under_0_1_0):
    anna, entry = town.anna, keys.signed_in_entry(town.anna.browser.did)
    await anna.sign_in()
    if signed_in_under_0_1_0:
        await keys.store(anna.keychain, entry, Secrets(anna.browser.key))
        await anna.start()
        await anna.poll()
    (path := tmp_path / "nova.json").write_text(json.dumps((await anna.browser.provision("nova")).handoff))
    async with open_host(Home(tmp_path / "other"), "command", keychain=anna.keychain) as other:
        await other.run(ImportHandoff(str(path)))
        await other.run(SignIn(phrase=ANNAS_PHRASE))
        (account,) = await other.run(SignOut())
        assert not account.signed_in
    await anna.start()
    assert (await anna.run(GetAccount(""))).signed_in
    await anna.run(SignOut())
    assert entry not in anna.keychain.secrets


async def test_an_older_account_signs_in_with_the_same_phrase(town, tmp_path):
    older = Owner(town.http, owner_keys(ANNAS_PHRASE)[1])
    await older.sign_up()
    (path := tmp_path / "old.json").write_text(json.dumps((await older.provision("elder")).handoff))
    await town.anna.run(ImportHandoff(str(path)))
    assert {each.owner for each in await town.anna.sign_in()} == {older.did, town.anna.browser.did}


async def test_someone_elses_phrase_is_refused(town):
    with pytest.raises(Problem, match=r"not the recovery phrase of the owner of atlas\.agent"):
        await town.anna.run(SignIn(phrase=BOBS_PHRASE))


async def test_a_local_agent_needs_no_phrase_and_survives_signing_out(town):
    await town.anna.sign_in()
    await town.anna.run(CreateLocalAgent("scratch"))
    await town.anna.run(SignOut())
    await town.anna.run(SignOut("scratch"))
    await town.anna.start()
    account = await town.anna.run(GetAccount("scratch"))
    assert (account.signed_in, account.local) == (True, True)


async def test_a_console_that_does_not_follow_from_the_handoff_is_asked_for(town):
    anna = town.anna
    await anna.start("command")
    handoff = anna.hosted.root / "arp-handoff.json"
    handoff.write_text(handoff.read_text().replace(town.gateway.ws_url, "wss://relay.invalid/ws"))
    await anna.start("command")
    with pytest.raises(Problem) as raised:
        await anna.sign_in()
    assert raised.value.code == "console_unknown"
    with pytest.raises(Problem, match="not a console's address"):
        await anna.run(SignIn(phrase=ANNAS_PHRASE, console="http://console.invalid"))
    await anna.run(SignIn(phrase=ANNAS_PHRASE, console=f"{town.gateway.origin}/dashboard"))
    await anna.start("command")
    assert (await anna.run(GetAccount(""))).console == town.gateway.origin


async def test_a_challenge_that_could_be_a_pairing_is_not_signed(town):
    asked = []

    async def challenge(request):
        asked.append(request.path)
        return web.json_response({"nonce": '{"audience":"did:web:mallory.agent"}'})

    console = web.Application()
    console.router.add_post("/api/auth/{step}", challenge)
    async with TestServer(console) as server:
        with pytest.raises(Problem, match="Nothing was signed"):
            await town.anna.run(SignIn(phrase=ANNAS_PHRASE, console=str(server.make_url(""))))
    assert asked == ["/api/auth/challenge"]
    assert not (await town.anna.run(GetAccount(""))).signed_in


async def test_polling_does_not_prompt_a_locked_keychain_again(signed_in):
    anna, prompts = signed_in.anna, []
    unlocked = anna.keychain.get

    async def locked(name):
        if name.startswith("owner "):
            prompts.append(name)
            raise Problem("The keychain is locked.", code="keychain_locked")
        return await unlocked(name)

    anna.keychain.get = locked
    await anna.start("command")
    for _ in range(3):
        await anna.poll()
    assert len(prompts) == 1
    anna.keychain.get = unlocked
    assert (await anna.run(GetAccount(""))).signed_in
