"""The material in ../shared, for the checks that only .ci/run makes."""

import json
import sys
from importlib import import_module
from pathlib import Path

SHARED = Path(__file__).parents[3] / "shared"
VECTORS = SHARED / "vectors"


def vector(name):
    return json.loads((VECTORS / name).read_text(encoding="utf-8"))


def load_arpwire():
    """The independent client."""
    sys.path.append(str(SHARED / "contract"))
    return import_module("arpwire")
