import subprocess
import sys

HANGS = """
import asyncio

async def wait_for_ever():
    await asyncio.Event().wait()

def test_hangs():
    asyncio.run(asyncio.wait_for(wait_for_ever(), 600))
"""


def test_a_worker_that_runs_out_of_time_says_where_it_was(tmp_path, pytestconfig):
    (tmp_path / "test_hangs.py").write_text(HANGS)
    plugins = ["--disable-plugin-autoload", "-p", "xdist", "-p", "timeout", "-p", "tests.support.overdue"]
    as_on_windows = ["--numprocesses=1", "--timeout=1", "--timeout-method=thread"]
    command = [sys.executable, "-m", "pytest", *plugins, *as_on_windows, tmp_path]
    ran = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "test_hangs took more than 1 s" in ran.stderr
    assert "line 8 in test_hangs" in ran.stderr and "line 5 in wait_for_ever" in ran.stderr
