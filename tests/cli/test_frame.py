import asyncio
import json
import os
import subprocess
import sys

import pytest

from arp_desktop import __version__
from arp_desktop.cli.main import COMMANDS, main
from arp_desktop.cli.terminal import say, say_json, say_text
from arp_desktop.control.host import PauseSharing
from arp_desktop.host.host import open_host
from tests.support.hosts import Stage
from tests.support.shell import Shell, line_with
from tests.support.waiting import eventually


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name, capsys):
    with pytest.raises(SystemExit) as ended:
        main(["help", name])
    assert ended.value.code == 0
    assert "arpc" in capsys.readouterr().out.partition("examples:")[2]


@pytest.mark.parametrize("words", [["version"], ["-v"], ["--version"]])
def test_version(words, capsys):
    assert main(words) == 0
    assert capsys.readouterr().out == f"arp-desktop {__version__}\n"
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"app": "arp-desktop", "version": __version__}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("sned mythos hi", "Did you mean send?"),
        ("send mythos hi there", "unrecognized arguments: there"),
        ("send mythos hi --asy", "unrecognized arguments: --asy"),
        ("send mythos", "required: TEXT"),
        ("send mythos hi --timeout nan", "number of seconds"),
        ("send mythos hi --as=", "--as is empty"),
        ("send mythos \udcff", "not UTF-8"),
        ("request mythos notes.search --param query", "name=value"),
        ("request mythos notes.search --param a=1 --param a=2", "given twice"),
        ("host restart", "invalid choice"),
        ("version 2", "unrecognized"),
        ("--home", "needs a folder"),
        ("retention --home=", "needs a folder"),
        ("retention --home --json", "needs a folder"),
    ],
)
def test_bad_usage_is_exit_2_and_starts_nothing(words, said, capsys, user_home):
    assert main(words.split()) == 2
    assert said in capsys.readouterr().err
    assert not (user_home / ".arp").exists()


def test_a_peers_text_stays_text(capsys):
    say("a\x1b[2J\x9b\u202eb\nreply from me")
    say_text("one\r\ntwo\rover")
    say_json("\x1b\x9b")
    assert capsys.readouterr().out.splitlines() == [
        r"a\u001b[2J\u009b\u202eb reply from me",
        "one",
        r"two\u000dover",
        r'"\u001b\u009b"',
    ]


def test_send_loads_no_heavy_library():
    code = "import sys, arp_desktop.cli.main, arp_desktop.cli.messages; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"aiohttp", "asyncio", "cryptography", "ruamel", "sqlite3", "filelock"}


async def test_a_closed_pipe_and_an_ascii_locale_give_no_traceback(shell):
    reading, writing = os.pipe()
    os.close(reading)
    async with shell.started("--help", stdout=writing) as process:
        os.close(writing)
        assert await process.stderr.read() == b""
    shell.env |= {"PYTHONIOENCODING": "ascii"}
    assert (await shell.ok("host", "status")).startswith("arpc host · stopped\n")


async def test_home_option_wins(shell, tmp_path):
    await shell.ok("--home", tmp_path / "other", "retention", "7")
    assert await shell.json(f"--home={tmp_path / 'other'}", "retention") == {"days": 7}
    assert await shell.json("retention") == {"days": 90}


async def test_home_option_stands_anywhere_before_a_double_dash(stage, shell):
    home = stage.home.path
    await shell.ok("retention", "--home", home, "7")
    assert await shell.json("retention", f"--home={home}") == {"days": 7}
    assert (await shell.json("host", "--home", home, "status"))["running"]
    await shell.ok("remember", "--home", home, "--", "--home")
    assert [note["text"] for note in (await stage.shell.json("recall"))["notes"]] == ["--home"]
    assert not shell.home.path.exists()


@pytest.mark.parametrize(
    ("words", "code", "error"),
    [
        ("--json sned", 2, "usage"),
        ("send mythos --json", 2, "usage"),
        ("recall --json", 1, "sender_not_supervised"),
    ],
)
async def test_json_is_printed_for_an_error_too(shell, words, code, error):
    ran = await shell.run(*words.split())
    printed = json.loads(ran.out)
    assert (ran.code, printed["error"]) == (code, error)
    assert ran.err.endswith(f"{printed['cause']}\n{printed['remedy']}\n")


async def test_commands_take_turns_with_the_lock(shell):
    async with open_host(shell.home, "command"):
        waiting = [asyncio.create_task(shell.ok("pause")), asyncio.create_task(shell.ok("retention", "5"))]
        await shell.ok("host", "list")
        assert not any(task.done() for task in waiting)
    await asyncio.gather(*waiting)
    assert (await shell.json("host", "status"))["sharing_paused"]


async def test_a_control_file_left_by_a_crash_is_passed_over(shell, gateway):
    shell.home.create()
    shell.home.control_file.write_text(f'{{"port": {gateway.port}, "token": "t", "pid": 1, "startedAt": 1}}')
    assert (await shell.ok("host", "status")).startswith("arpc host · stopped")


async def test_a_widening_command_says_that_it_waits_for_the_click(tmp_path):
    clicks = []

    async def confirmer(confirmation):
        clicks.append(asyncio.get_running_loop().create_future())
        return await clicks[-1]

    async with Stage(tmp_path, kind="tray", confirmer=confirmer) as stage:
        shell = Shell(tmp_path / "anna", stage.home)
        await stage.host.run(PauseSharing())
        for allowed in (None, False, True):
            assert stage.host.status().sharing_paused
            async with shell.started("resume") as process:
                await line_with(process.stderr, "Waiting for your click")
                if allowed is not None:
                    clicks[-1].set_result(allowed)
                    assert await process.wait() == (0 if allowed else 1)
            # A prompt whose command was killed is withdrawn.
            await eventually(clicks[-1].done)
        assert not stage.host.status().sharing_paused
