"""arpc on a machine whose keychain holds the key."""

import json

from tests.support.scripted_gateway import ScriptedGateway
from tests.support.shell import Shell

KEY = "agent_private_key_multibase"


async def test_scripts_keep_working_once_the_key_has_left_the_folder(tmp_path):
    async with ScriptedGateway() as gateway, Shell(tmp_path) as shell:
        handoff = gateway.handoff(gateway.add("atlas"))
        shell.cwd = folder = shell.agent_folder("atlas", handoff, framework=None)
        for _ in range(2):
            await shell.ok("init", "--framework", "notes")
            await shell.ok("host", "add", folder)
            assert (await shell.json("send", "mythos", "hi", "--async"))["from"] == handoff["agent_did"]
            await shell.online()
            assert "ok      keychain" in await shell.ok("doctor")
            await shell.ok("host", "remove", folder)
            await shell.ok("host", "stop")
        assert json.loads(await shell.ok("export", "atlas")) == handoff | {"arp_desktop_export": 1}
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert not [path for path in files if handoff[KEY].encode() in path.read_bytes()]


async def test_a_stripped_file_is_no_use_once_its_key_is_deleted(tmp_path):
    async with ScriptedGateway() as gateway, Shell(tmp_path) as shell:
        file = shell.agent_folder("nova", gateway.handoff(gateway.add("nova"))) / "arp-handoff.json"
        await shell.ok("import", file)
        await shell.ok("remove", "nova", "--backup", "backup.json")
        ran = await shell.run("import", file)
        assert (ran.code, "the keychain has none" in ran.err) == (1, True)
        await shell.ok("import", "backup.json")
