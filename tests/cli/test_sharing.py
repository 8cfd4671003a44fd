from tests.support.hosts import CHAT, search
from tests.support.waiting import eventually


async def test_approvals_are_listed_denied_and_remembered(stage):
    shell = stage.shell
    await stage.list_only(CHAT)
    thid = await stage.send(search(query="hi\x1b[2J\n9: fake"))
    approval = await stage.approval()
    listed = await shell.ok("approvals")
    assert listed.startswith(f"{approval.id}: mythos.agent asks atlas.agent to ")
    assert "\x1b" not in listed
    assert "\n9: fake" not in listed
    await shell.ok("approvals", "deny", approval.id)
    assert (await stage.answer(thid))["ok"] is False
    assert (await shell.run("approvals", "allow", approval.id)).code == 1

    thid = await stage.send(search("beta"))
    await shell.ok("approvals", "allow", (await stage.approval()).id, "--remember")
    assert (await stage.answer(thid))["ok"]
    assert (await stage.ask(search("beta")))["ok"]
    assert await shell.json("approvals") == []


async def test_pause_and_resume(stage):
    await stage.shell.ok("pause")
    assert "Sharing is paused" in await stage.shell.ok("host", "status")
    await stage.shell.ok("resume")
    assert not stage.host.status().sharing_paused


async def test_reconnect_takes_over(stage):
    await stage.gateway.sockets[stage.atlas.did].close(code=4000)
    await eventually(lambda: stage.status.troubles)
    assert (await stage.shell.run("doctor")).code == 1
    await stage.shell.ok("reconnect")
    await stage.shell.online()
    assert "second bridge  This one holds" in await stage.shell.ok("doctor")


async def test_closing_one_connection_says_what_stays_open(stage):
    await stage.pair()
    await stage.pair({"notes.search": {"collection_id": "beta"}}, "conn_beta")
    for verb in ("pause", "revoke"):
        said = await stage.shell.ok("connections", verb, "conn_test")
        assert "Mythos still has 1 other active connection with Atlas, sharing beta." in said
    assert "still has" not in await stage.shell.ok("connections", "revoke", "conn_beta")
