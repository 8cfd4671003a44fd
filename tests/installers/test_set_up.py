import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run


def test_the_lock_pins_every_dependency_within_its_range_and_names_no_host():
    project = tomllib.loads((run.ROOT / "pyproject.toml").read_text())["project"]
    lock = run.LOCK.read_text()
    pins = re.findall(r"^([\w-]+)==(\S+)", lock, re.MULTILINE)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if (name := canonicalize_name(wanted.name)) == project["name"]:
                continue
            assert any(pin == name and version in wanted.specifier for pin, version in pins), wanted
    assert "://" not in lock


def test_an_unknown_action_prints_the_usage_and_sets_nothing_up(tmp_path):
    script = shutil.copy(run.__file__, tmp_path)
    result = subprocess.run([sys.executable, script, "dmeo"], capture_output=True, text=True)
    assert (result.returncode, (tmp_path / ".venv").exists()) == (2, False)
    assert "run.py demo" in result.stdout


class Machine:
    """Notes the commands that would make an environment and install into it."""

    def __init__(self):
        self.steps = []
        self.pip_status = 0

    def run(self, python, _, module, *arguments):
        self.steps.append(module)
        if module == "pip":
            return self.pip_status
        shutil.rmtree(arguments[-1], ignore_errors=True)
        for name in ("bin/python", "Scripts/python.exe"):
            (path := arguments[-1] / name).parent.mkdir(parents=True)
            path.touch(0o755)
        return 0


@pytest.fixture
def machine(monkeypatch, tmp_path):
    machine = Machine()
    monkeypatch.setattr(run, "run", machine.run)
    monkeypatch.setattr(run, "install_debian_packages", machine.steps.extend)
    monkeypatch.setattr(run, "LOCK", shutil.copyfile(run.LOCK, tmp_path / "lock"))
    return machine


def test_it_installs_again_only_when_something_changed(machine, tmp_path):
    venv = tmp_path / "venv"
    for install in (["."], ["."], [".[dev]"], ["."], [".[dev]"]):
        run.set_up(venv, install)
    assert machine.steps == ["venv", "pip", "pip"]
    run.LOCK.write_text("other==1\n")
    run.set_up(venv, ["."])
    run.set_up(venv.rename(tmp_path / "moved"), ["."])
    assert machine.steps[3:] == ["venv", "pip"] * 2


def test_a_failed_install_is_tried_again(machine, tmp_path):
    machine.pip_status = 1
    with pytest.raises(SystemExit, match="could not be installed"):
        run.set_up(tmp_path / "venv", ["."])
    machine.pip_status = 0
    run.set_up(tmp_path / "venv", ["."])
    assert machine.steps == ["venv", "pip", "pip"]
