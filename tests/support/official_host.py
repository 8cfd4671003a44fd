"""A process that stands in for the official arpc's host."""

import subprocess
import sys

import pytest

from arp_desktop.system.home import Home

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
def start_official_host():
    home = Home()
    home.create()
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
