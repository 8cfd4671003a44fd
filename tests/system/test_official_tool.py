import os
import subprocess
import sys

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system.home import Home
from arp_desktop.system.official_tool import find_official_tool, turn_off_official_tool

# Answers as the official host does; with "200" for a command, as ours does.
HOST = """
import http.server, json, os, pathlib, signal, sys
control, command_status = pathlib.Path(sys.argv[1]), int(sys.argv[2])

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        known = self.headers["x-arp-control-token"] == "secret"
        self.send_response(401 if not known else 200 if self.path == "/agents" else command_status)
        self.end_headers()
    do_POST = do_GET

server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
signal.signal(signal.SIGTERM, lambda *_: (control.unlink(), os._exit(0)))
fields = {"port": server.server_port, "token": "secret", "pid": os.getpid(), "startedAt": 1}
control.write_text(json.dumps(fields))
print(flush=True)
server.serve_forever()
"""


@pytest.fixture
def home():
    home = Home()
    home.create()
    return home


@pytest.fixture
def start_host(home):
    started = []

    def start(command_status=404):
        command = [sys.executable, "-c", HOST, home.control_file, str(command_status)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def service(user_home):
    plist = user_home / "Library/LaunchAgents/com.kybernesis.arpc-host.plist"
    plist.parent.mkdir(parents=True)
    plist.write_text("theirs")
    return plist


def test_a_newcomer_has_none():
    assert find_official_tool() is None


def test_its_agents_are_found_from_any_home_until_we_have_run_there(home, monkeypatch, tmp_path):
    home.host_file.write_text("agents: []\n")
    monkeypatch.setenv("ARP_HOME", str(tmp_path))
    assert find_official_tool().host_file == home.host_file
    home.database.touch()
    assert find_official_tool() is None


def test_its_running_host_is_found_and_stopped(start_host):
    process = start_host()
    tool = find_official_tool()
    assert "secret" not in repr(tool)
    turn_off_official_tool(tool)
    assert process.wait(20) is not None
    assert find_official_tool() is None


def test_our_own_host_is_not_taken_for_it(start_host):
    start_host(command_status=200)
    assert find_official_tool() is None


def test_stale_files_name_no_process_to_stop(start_host, home):
    """The port and the pid now belong to others."""
    start_host()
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
