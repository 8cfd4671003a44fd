import plistlib
import shutil
import stat
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system.autostart import (
    autostart_status,
    disable_autostart,
    enable_autostart,
    repair_autostart,
)
from arp_desktop.system.home import Home

RUN = r"Software\Microsoft\Windows\CurrentVersion\Run"
APPROVED = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
AWKWARD = 'Zoë\'s "100%u" $HOME `id` a=b \\ &<x>'

every_kind = pytest.mark.parametrize("kind", ["xdg", "systemd", "launchd", "run-key"])


class Registry:
    """The part of winreg that the Run key needs, so that no test writes the real registry."""

    HKEY_CURRENT_USER, REG_SZ, REG_BINARY = "HKCU", 1, 3

    def __init__(self):
        self.keys = {}

    def CreateKey(self, hive, path):
        return nullcontext(self.keys.setdefault((hive, path), {}))

    def OpenKey(self, hive, path):
        if (hive, path) not in self.keys:
            raise FileNotFoundError
        return nullcontext(self.keys[hive, path])

    def QueryValueEx(self, key, name):
        if name not in key:
            raise FileNotFoundError
        return key[name]

    def SetValueEx(self, key, name, reserved, value_type, value):
        key[name] = (value, value_type)

    def DeleteValue(self, key, name):
        del key[name]


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setitem(sys.modules, "winreg", registry := Registry())
    return registry


@pytest.fixture
def use(monkeypatch, install, registry, tmp_path):
    """Makes this a system with the given kind of entry, and returns the installation's folder."""

    def use_kind(kind, folder="My Apps"):
        monkeypatch.setattr(sys, "platform", {"launchd": "darwin", "run-key": "win32"}.get(kind, "linux"))
        monkeypatch.setenv("DISPLAY", "" if kind == "systemd" else ":none")
        monkeypatch.delenv("SSH_CONNECTION", raising=False)
        return install(tmp_path / folder)

    return use_kind


def turn_on(home=None):
    enable_autostart(home or Home(), start_now=False)
    return Path(autostart_status(home or Home()).location)


@every_kind
def test_it_turns_on_and_off(use, kind):
    use(kind)
    assert not autostart_status(Home()).installed
    for _ in range(2):
        turn_on()
        status = autostart_status(Home())
        assert (status.installed, status.kind, status.points_here) == (True, kind, True)
    for _ in range(2):
        disable_autostart(Home())
        assert not autostart_status(Home()).installed


@every_kind
def test_each_home_has_its_own_setting(use, kind, tmp_path):
    use(kind)
    anna, bob = Home(tmp_path / "anna"), Home(tmp_path / "bob")
    turn_on(anna)
    turn_on(bob)
    disable_autostart(bob)
    assert [autostart_status(home).installed for home in (anna, bob, Home())] == [True, False, False]


@every_kind
def test_repair_follows_a_program_that_moved(use, kind):
    old = use(kind)
    turn_on()
    shutil.rmtree(old)
    use(kind, "elsewhere")
    assert not autostart_status(Home()).points_here
    repair_autostart(Home())
    assert autostart_status(Home()).points_here


@every_kind
def test_repair_leaves_the_entry_of_another_installation(use, kind):
    use(kind)
    turn_on()
    use(kind, "a checkout")
    repair_autostart(Home())
    status = autostart_status(Home())
    assert (status.installed, status.points_here) == (True, False)


@every_kind
def test_repair_turns_nothing_on(use, kind):
    use(kind)
    repair_autostart(Home())
    assert not autostart_status(Home()).installed


@pytest.mark.parametrize("kind", ["xdg", "systemd", "launchd"])
def test_an_awkward_path_is_read_back(use, kind, tmp_path):
    use(kind, AWKWARD)
    home = Home(tmp_path / AWKWARD / "home")
    turn_on(home)
    assert autostart_status(home).points_here


@every_kind
def test_a_line_break_in_a_path_is_refused(use, kind, tmp_path):
    use(kind)
    home = Home(tmp_path / "two\nlines")
    with pytest.raises(Problem, match="Rename it"):
        turn_on(home)
    assert not autostart_status(home).installed


@pytest.mark.parametrize("kind", ["xdg", "systemd", "launchd"])
@pytest.mark.parametrize("damage", [b"", b"\xff\xfe\xfd", b"<?xml version='1.0'?><plist><dict>"])
def test_a_damaged_entry_is_off_and_can_be_turned_on(use, kind, damage):
    use(kind)
    turn_on().write_bytes(damage)
    assert not autostart_status(Home()).installed
    turn_on()
    assert autostart_status(Home()).installed


@pytest.mark.parametrize("line", ["Hidden=true", "Hidden = true", "X-GNOME-Autostart-enabled=false"])
def test_an_entry_switched_off_in_the_desktops_settings_stays_off(use, line, user_home):
    old = use("xdg")
    entry = turn_on()
    assert entry == user_home / ".config/autostart/arp-desktop.desktop"
    entry.write_text(f"{entry.read_text()}{line}\n")
    shutil.rmtree(old)
    use("xdg", "elsewhere")
    repair_autostart(Home())
    assert not autostart_status(Home()).installed
    turn_on()
    assert autostart_status(Home()).installed


def test_xdg_config_home_is_honoured(use, monkeypatch, tmp_path):
    use("xdg")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert turn_on() == tmp_path / "config/autostart/arp-desktop.desktop"


def test_a_desktop_entry_is_still_the_setting_over_ssh(use):
    use("xdg")
    entry = turn_on()
    use("systemd")
    assert turn_on() == entry
    disable_autostart(Home())
    assert not entry.exists()


def test_a_desktop_entry_replaces_the_unit(use):
    use("systemd")
    unit = turn_on()
    use("xdg")
    assert autostart_status(Home()).kind == "systemd"
    assert turn_on().suffix == ".desktop"
    assert not unit.exists()


def test_start_now_starts_the_hidden_app_in_its_home(use, recorder, tmp_path):
    use("xdg")
    enable_autostart(Home(tmp_path / "other"), start_now=True)
    recorder.wait_for("arp-desktop", "--home", str(tmp_path / "other"), "--hidden")


def test_with_no_systemd_running_the_host_is_started_directly_and_the_status_says_so(use, recorder):
    use("systemd")
    enable_autostart(Home(), start_now=True)
    recorder.wait_for("arpc", "host")
    assert "systemd is not running" in autostart_status(Home()).caveat


def test_a_running_systemd_starts_the_unit(use, recorder):
    use("systemd")
    recorder.add("systemctl")
    enable_autostart(Home(), start_now=True)
    assert recorder.calls() == [
        ["systemctl", "--user", "daemon-reload"],
        ["systemctl", "--user", "start", "arp-desktop.service"],
    ]
    assert not Home().output_file.exists()
    assert autostart_status(Home()).caveat == ""
    recorder.add("loginctl", "Linger=no\n")
    assert "enable-linger" in autostart_status(Home()).caveat


def test_a_disabled_or_masked_unit_is_off(use):
    use("systemd")
    unit = turn_on()
    assert "\nRestart=on-failure\n" in unit.read_text()
    (unit.parent / "default.target.wants" / unit.name).unlink()
    assert not autostart_status(Home()).installed
    turn_on().unlink()
    unit.symlink_to("/dev/null")
    assert not autostart_status(Home()).installed
    turn_on()
    assert autostart_status(Home()).installed
    assert not unit.is_symlink()


def test_the_launch_agent_follows_launchd_plist_5(use, user_home):
    """Label is a required string that names the file; ProgramArguments is an array of strings."""
    folder = use("launchd", AWKWARD)
    path = turn_on()
    job = plistlib.loads(path.read_bytes(), fmt=plistlib.FMT_XML)
    assert path == user_home / "Library/LaunchAgents" / f"{job['Label']}.plist"
    assert job["ProgramArguments"] == [str(folder / "arp-desktop"), "--hidden"]
    assert job["RunAtLoad"] is True
    assert job["LimitLoadToSessionType"] == "Aqua"
    assert "KeepAlive" not in job, "Quit must stay quit"
    assert not path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH), "launchd refuses such a file"


@pytest.mark.parametrize(("word", "on"), [("disabled", False), ("true", False), ("enabled", True)])
def test_launchds_own_switch_counts(use, recorder, word, on):
    use("launchd")
    turn_on()
    assert any(call[1] == "enable" and call[2].endswith("/app.arp-desktop") for call in recorder.calls())
    recorder.add("launchctl", f'disabled services = {{\n\t"x" => disabled\n\t"app.arp-desktop" => {word}\n}}')
    assert autostart_status(Home()).installed is on


def test_the_run_value_is_a_command_line_with_its_program_in_quotes(use, registry):
    """By Microsoft's "Run and RunOnce Registry Keys"."""
    folder = use("run-key", "100% $Apps")
    turn_on(Home(Path("/Zoë Smith/arp")))
    [value] = registry.keys["HKCU", RUN].values()
    assert value == (f'"{folder}/arp-desktop.exe" --home "/Zoë Smith/arp" --hidden', Registry.REG_SZ)


def test_a_run_value_past_260_characters_is_refused(use, registry):
    use("run-key", "long" * 60)
    with pytest.raises(Problem, match="260 characters"):
        turn_on()
    assert not registry.keys


@pytest.mark.parametrize(("first_byte", "on"), [(2, True), (3, False)])
def test_task_managers_switch_counts(use, registry, first_byte, on):
    use("run-key")
    turn_on()
    registry.keys["HKCU", APPROVED] = {"arp-desktop": (bytes([first_byte] + [0] * 11), Registry.REG_BINARY)}
    assert autostart_status(Home()).installed is on
    turn_on()
    assert autostart_status(Home()).installed
