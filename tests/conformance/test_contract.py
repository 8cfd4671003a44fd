"""The contract of an ARP cloud, against the real `arpc gateway`."""

import os
import socket
import subprocess
import sys

import pytest

from tests.support.programs import program
from tests.support.shared import SHARED
from tests.support.waiting import wait_until

CONTRACT_TESTS = 17


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def gateway_origin():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([program("arpc"), "gateway", "--port", str(port)]) as gateway:
        try:
            wait_until(lambda: gateway.poll() is not None or listens(port))
            assert gateway.poll() is None, "arpc gateway exited"
            yield f"http://127.0.0.1:{port}"
        finally:
            gateway.terminate()


def test_the_whole_contract_passes(gateway_origin, tmp_path):
    contract = SHARED / "contract" / "test_gateway_contract.py"
    run = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", contract],
        cwd=tmp_path,
        env=os.environ | {"ARP_CLOUD_URL": gateway_origin, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.splitlines()[-1].startswith(f"{CONTRACT_TESTS} passed")
