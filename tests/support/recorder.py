"""Stand-ins for our programs and for the service managers."""

import json
import os
import sys

import pytest

from tests.support.waiting import wait_until

_RECORDER = """\
#!{python}
import json, pathlib, sys
with open({calls!r}, "a") as calls:
    calls.write(json.dumps([pathlib.Path(sys.argv[0]).name, *sys.argv[1:]]) + "\\n")
print({output!r}, end="")
sys.exit({status})
"""


class Recorder:
    """Programs that only note how they were called."""

    def __init__(self, folder):
        self.folder = folder
        self._calls = folder / "calls.jsonl"
        self._calls.touch()

    def add(self, path, output="", status=0):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            _RECORDER.format(python=self.python, calls=str(self._calls), output=output, status=status)
        )
        path.chmod(0o755)

    python = os.path.realpath(sys.executable)

    def calls(self):
        return [
            json.loads(line) for line in self._calls.read_text().splitlines(keepends=True) if "\n" in line
        ]

    def wait_for(self, *call):
        wait_until(lambda: list(call) in self.calls())


@pytest.fixture
def recorder(tmp_path_factory, monkeypatch):
    """First on PATH, with the service managers failing, so that no test reaches the real ones."""
    if os.name != "posix":
        pytest.skip("the recording programs need #! lines")
    recorder = Recorder(tmp_path_factory.mktemp("bin"))
    monkeypatch.setenv("PATH", f"{recorder.folder}{os.pathsep}{os.environ['PATH']}")
    for name in ("systemctl", "loginctl", "launchctl"):
        recorder.add(name, status=1)
    return recorder


@pytest.fixture
def install(recorder, monkeypatch):
    """Makes this process a frozen build in the given folder."""

    def install_in(folder):
        for name in ("arpc", "arp-desktop", "arpc.exe", "arp-desktop.exe"):
            recorder.add(folder / name)
        monkeypatch.setattr(sys, "frozen", True, raising=False)
        monkeypatch.setattr(sys, "executable", str(folder / "arpc"))
        return folder

    return install_in
