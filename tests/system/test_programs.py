import os
import subprocess
import sys
from pathlib import Path

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system.programs import has_desktop, program_command, start_detached
from tests.support.waiting import wait_until


@pytest.mark.parametrize("name", ["arpc", "arp-desktop"])
def test_the_program_is_this_installations_whatever_is_on_path(recorder, name):
    recorder.add(name)
    assert program_command(name) == [str(Path(sys.executable).with_name(name))]


def test_a_frozen_build_finds_its_sibling_or_says_that_it_is_missing(install, tmp_path):
    install(tmp_path)
    assert program_command("arp-desktop") == [str(tmp_path / "arp-desktop")]
    (tmp_path / "arp-desktop").unlink()
    with pytest.raises(Problem, match="arp-desktop is missing"):
        program_command("arp-desktop")


@pytest.mark.parametrize(
    ("platform", "variable", "expected"),
    [
        ("linux", "DISPLAY", True),
        ("linux", "WAYLAND_DISPLAY", True),
        ("linux", "UNRELATED", False),
        ("darwin", "UNRELATED", True),
        ("win32", "SSH_CONNECTION", False),
    ],
)
def test_has_desktop(monkeypatch, platform, variable, expected):
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    monkeypatch.setenv(variable, "1")
    monkeypatch.setattr(sys, "platform", platform)
    assert has_desktop() is expected


def test_a_detached_process_outlives_its_parent_and_holds_none_of_its_pipes(tmp_path):
    go, log = tmp_path / "go", tmp_path / "new folder" / "log"
    child = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)\nprint('still here')"
    parent = (
        "import sys, pathlib; from arp_desktop.system.programs import start_detached;"
        "print(start_detached([sys.executable, '-c', sys.argv[1]], pathlib.Path(sys.argv[2])).pid)"
    )
    try:
        pid = int(subprocess.check_output([sys.executable, "-c", parent, child, log], timeout=60))
        if os.name == "posix":
            assert os.getsid(pid) == pid, "in a session of its own, the terminal's hang-up cannot reach it"
            assert log.stat().st_mode & 0o777 == 0o600
    finally:
        go.touch()
    wait_until(lambda: "still here" in log.read_text())


def test_a_program_that_cannot_start_is_named(tmp_path):
    with pytest.raises(Problem, match="absent cannot be started"):
        start_detached([str(tmp_path / "absent")], tmp_path / "log")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such limit")
def test_on_macos_the_limit_on_open_files_is_raised():
    script = (
        "import sys; from resource import *; from arp_desktop.system.programs import allow_more_open_files;"
        "setrlimit(RLIMIT_NOFILE, (256, getrlimit(RLIMIT_NOFILE)[1])); sys.platform = 'darwin';"
        "allow_more_open_files(); print(getrlimit(RLIMIT_NOFILE)[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 1024
