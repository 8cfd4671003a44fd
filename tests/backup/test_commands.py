"""arpc backup and restore, as they are typed."""

import asyncio
import os

import pytest

from arp_desktop.control.backup import BackUp, Restore
from arp_desktop.control.notes import Remember
from tests.support.backups import PASSPHRASE, cheap_passphrases
from tests.support.hosts import Stage
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.shell import Shell, line_with

__all__ = ["cheap_passphrases"]


async def test_a_server_with_no_keychain_and_no_host_moves_to_another(tmp_path):
    async with ScriptedGateway() as gateway, Shell(tmp_path / "old") as old, Shell(tmp_path / "new") as new:
        file, atlas = tmp_path / "all.arpbackup", gateway.add("atlas")
        folder = old.agent_folder("atlas", gateway.handoff(atlas))
        await old.ok("host", "add", folder)
        await old.ok("remember", "hiring two engineers")
        assert "Backed up Atlas" in await old.ok("backup", file, typed=f"{PASSPHRASE}\n")
        folder.rename(tmp_path / "gone")
        assert "arpc restore" in (await new.run("import", file)).err
        # As Notepad saves it.
        said = await new.ok("restore", file, typed=f"\ufeff{PASSPHRASE}\r\n")
        assert "Restored Atlas" in said and "Sharing is paused" in said and "arpc resume" in said
        assert "engineers" in await new.ok("recall", "hiring")
        assert atlas.key.reveal() in await new.ok("export")
        again = await new.run("restore", file, typed=PASSPHRASE)
        assert again.code == 1 and "--replace" in again.err
        for typed in ("", "two\nlines here"):
            assert (await new.run("backup", "other", typed=typed)).code == 2


async def test_both_wait_for_the_click_while_the_tray_is_the_host(tmp_path, cheap_passphrases):
    asked, answers = [], [False, True, False, True]

    async def click(confirmation):
        asked.append(confirmation)
        return answers.pop(0)

    async with Stage(tmp_path, kind="tray", confirmer=click) as stage:
        shell, file = Shell(tmp_path / "anna", stage.home), tmp_path / "all.arpbackup"
        assert "not approved" in (await shell.run("backup", file, typed=PASSPHRASE)).err
        assert not file.exists()
        await shell.ok("backup", file, typed=PASSPHRASE)
        assert "not approved" in (await shell.run("restore", file, "--replace", typed=PASSPHRASE)).err
        assert not stage.host.status().sharing_paused
        await shell.ok("restore", file, "--replace", typed=PASSPHRASE)
        assert stage.host.status().sharing_paused
    assert all(str(file) in each.details[0] and PASSPHRASE not in repr(each) for each in asked)
    assert "Atlas" in asked[-1].details[1]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("second", [PASSPHRASE, "a slip of the finger"])
async def test_at_a_terminal_the_passphrase_is_hidden_and_asked_twice(tmp_path, cheap_passphrases, second):
    async with Stage(tmp_path) as stage:
        shell, file = Shell(tmp_path / "anna", stage.home), tmp_path / "all.arpbackup"
        keyboard, terminal = os.openpty()
        async with shell.started("backup", file, stdin=terminal, start_new_session=True) as process:
            for prompt, typed in ((b"(hidden): ", PASSPHRASE), (b"Once more: ", second)):
                await asyncio.wait_for(process.stderr.readuntil(prompt), 30)
                os.write(keyboard, f"{typed}\n".encode())
            if second != PASSPHRASE:
                await line_with(process.stderr, "differ")
            await process.wait()
        os.set_blocking(keyboard, False)
        with pytest.raises(BlockingIOError):
            os.read(keyboard, 100)
        for each in (keyboard, terminal):
            os.close(each)
    assert file.exists() == (process.returncode == 0) == (second == PASSPHRASE)


@pytest.fixture
async def restored(tmp_path, cheap_passphrases):
    """A terminal at a home with two notes, and the backup that a restore kept there."""
    async with Stage(tmp_path) as stage:
        for text in ("one", "two"):
            await stage.host.run(Remember("atlas", text))
        await stage.host.run(BackUp(file := str(tmp_path / "backup"), PASSPHRASE))
        await stage.host.run(Restore(file, PASSPHRASE, replace=True))
        yield Shell(tmp_path / "anna", stage.home), next(stage.home.path.glob("replaced-*/before.arpbackup"))


@pytest.mark.parametrize("command", [("forget", "2"), ("audit", "erase", "--all")])
async def test_what_a_restore_kept_is_deleted_only_after_a_yes(restored, command):
    shell, kept = restored
    assert f"may remain in {kept}" in await shell.ok("forget", "1")
    assert kept.exists()
    await shell.ok(*command, "--yes")
    assert not kept.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("command", [("forget", "2"), ("audit", "erase", "--all")])
async def test_at_a_terminal_it_is_named_first(restored, command):
    (shell, kept), (keyboard, terminal) = restored, os.openpty()
    async with shell.started(*command, stdin=terminal) as process:
        asked = await asyncio.wait_for(process.stderr.readuntil(b"[y/N]"), 30)
        assert str(kept) in asked.decode() and kept.exists()
        os.write(keyboard, b"y\n")
        assert await process.wait() == 0
    for each in (keyboard, terminal):
        os.close(each)
    assert not kept.exists()
