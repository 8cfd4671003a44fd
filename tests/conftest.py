"""Keeps every test, and every process that it starts, away from the developer's own state."""

import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.overdue"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# .ci/run sets this inside the private desktop, whose keychain and display are the ones under test.
ON_PRIVATE_DESKTOP = os.environ.get("ARP_TEST_DESKTOP") == "1"

# Else pydantic-ai may look for updates, and LangGraph send traces to the developer's account.
os.environ |= {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}
for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
    del os.environ[name]

if not ON_PRIVATE_DESKTOP:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP"):
        os.environ.pop(name, None)

OWN_FOLDERS = ("ARP_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR")


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("APPDATA", str(home / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(home / "AppData" / "Local"))
    for name in list(os.environ):
        if name in OWN_FOLDERS or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return home


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    """Tests write files whole, so no answer need wait for one to rest."""
    monkeypatch.setattr("arp_desktop.notes.files.REST_S", 0)
