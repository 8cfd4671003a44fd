import os

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import find_official_tool, mark_switched, turn_off_official_tool


@pytest.fixture
def home():
    home = Home()
    home.create()
    return home


@pytest.fixture
def service(user_home):
    plist = user_home / "Library/LaunchAgents/com.kybernesis.arpc-host.plist"
    plist.parent.mkdir(parents=True)
    plist.write_text("theirs")
    return plist


def test_a_newcomer_has_none():
    assert find_official_tool() is None


def test_its_agents_are_found_from_any_home_until_the_owner_has_switched(home, monkeypatch, tmp_path):
    home.host_file.write_text("agents: []\n")
    monkeypatch.setenv("ARP_HOME", str(tmp_path))
    home.database.touch()
    assert find_official_tool().host_file == home.host_file
    mark_switched(home)
    assert find_official_tool() is None


def test_its_running_host_is_found_and_stopped(start_official_host):
    process = start_official_host()
    tool = find_official_tool()
    assert "secret" not in repr(tool)
    turn_off_official_tool(tool)
    assert process.wait(20) is not None
    assert find_official_tool() is None


def test_our_own_host_is_not_taken_for_it(start_official_host):
    start_official_host(command_status=200)
    assert find_official_tool() is None


def test_stale_files_name_no_process_to_stop(start_official_host, home):
    """The port and the pid now belong to others."""
    start_official_host()
    home.control_file.write_text(home.control_file.read_text().replace("secret", "older"))
    home.pid_file.write_text(str(os.getpid()))
    assert find_official_tool() is None


def test_its_service_is_switched_off_and_its_file_kept(service, recorder):
    recorder.add("launchctl")
    turn_off_official_tool(find_official_tool())
    target = f"gui/{os.getuid()}/com.kybernesis.arpc-host"
    assert recorder.calls()[-2:] == [["launchctl", "disable", target], ["launchctl", "bootout", target]]
    assert service.read_text() == "theirs"
    recorder.add("launchctl", '"com.kybernesis.arpc-host" => disabled')
    assert find_official_tool() is None


def test_a_service_that_stays_on_is_reported(service, recorder):
    with pytest.raises(Problem, match="launchctl unload -w"):
        turn_off_official_tool(find_official_tool())
