"""The programs that subprocess tests start."""

import os
import sys
from pathlib import Path


def program(name):
    """.ci/run points ARP_TEST_BIN at an installation outside the checkout."""
    folder = Path(os.environ.get("ARP_TEST_BIN") or Path(sys.executable).parent)
    return str(folder / (f"{name}.exe" if sys.platform == "win32" else name))
