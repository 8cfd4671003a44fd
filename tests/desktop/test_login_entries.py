"""The Linux login entries, as read by the system's own tools."""

import subprocess
from pathlib import Path

import pytest

from arp_desktop.system.autostart import autostart_status, enable_autostart
from arp_desktop.system.home import Home
from tests.support.recorder import install, recorder  # noqa: F401

pytestmark = pytest.mark.parametrize("name", ["plain", "Zoë Smith", 'it\'s "100%u" $HOME `id` a=b \\ ;'])


@pytest.fixture
def home(install, tmp_path, name):  # noqa: F811
    install(tmp_path / name)
    return Home(tmp_path / name / "home")


def entry_of(home):
    enable_autostart(home, start_now=False)
    return Path(autostart_status(home).location)


def test_glib_starts_the_desktop_entry_with_its_arguments_intact(home, recorder):  # noqa: F811
    entry = entry_of(home)
    assert subprocess.check_output(["desktop-file-validate", entry], text=True) == ""
    subprocess.run(["gio", "launch", entry], check=True)
    recorder.wait_for("arp-desktop", "--home", str(home.path), "--hidden")


def test_systemd_accepts_the_unit(home, monkeypatch):
    monkeypatch.delenv("DISPLAY")
    command = ["systemd-analyze", "--user", "verify", entry_of(home)]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert (verdict.returncode, verdict.stderr) == (0, "")
