import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arp_desktop.errors import Problem
from arp_desktop.mcp.assistants import ASSISTANTS, add_server
from arp_desktop.mcp.json_edit import with_value
from arp_desktop.system.home import Home

ATLAS = "did:web:atlas.agent"
MAC = "Library/Application Support"


def install(client, saved=None):
    path = ASSISTANTS[client].settings_file()
    if saved is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(saved)
    return add_server(ASSISTANTS[client], ATLAS, Home()).read_bytes().decode()


def on(system, monkeypatch):
    monkeypatch.setattr("arp_desktop.mcp.assistants.sys", SimpleNamespace(platform=system))


@pytest.mark.parametrize(
    ("system", "client", "file", "key"),
    [
        ("darwin", "claude-desktop", f"{MAC}/Claude/claude_desktop_config.json", "mcpServers"),
        ("win32", "claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json", "mcpServers"),
        ("linux", "claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
        ("darwin", "vscode", f"{MAC}/Code/User/mcp.json", "servers"),
        ("win32", "vscode", "AppData/Roaming/Code/User/mcp.json", "servers"),
        ("linux", "vscode", ".config/Code/User/mcp.json", "servers"),
        ("linux", "claude-code", ".claude.json", "mcpServers"),
        ("win32", "cursor", ".cursor/mcp.json", "mcpServers"),
    ],
)
def test_each_client_gets_its_own_file_and_shape(system, client, file, key, user_home, monkeypatch):
    on(system, monkeypatch)
    install(client)
    entry = json.loads((user_home / file).read_text())[key]["arp-atlas"]
    assert Path(entry["command"]).is_absolute() and Path(entry["command"]).is_file()
    assert entry["args"] == ["mcp", "--as", ATLAS, "--home", str(user_home / ".arp")]
    assert entry.get("type") == (None if client == "claude-desktop" else "stdio")


def test_a_packaged_claude_desktop_and_a_moved_claude_code_are_followed(user_home, monkeypatch):
    on("win32", monkeypatch)
    copy = user_home / "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json"
    copy.parent.mkdir(parents=True)
    copy.write_text("{}")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user_home / "work"))
    install("claude-desktop")
    install("claude-code")
    assert "arp-atlas" in copy.read_text() and "arp-atlas" in (user_home / "work/.claude.json").read_text()


@pytest.mark.parametrize(("saved", "used"), [("{}", ".claude/.config.json"), ("", ".claude.json")])
def test_claude_codes_older_file_is_used_unless_it_is_empty(user_home, saved, used):
    (user_home / ".claude").mkdir()
    (user_home / ".claude/.config.json").write_text(saved)
    install("claude-code")
    assert "arp-atlas" in (user_home / used).read_text()


def test_the_frozen_app_names_the_arpc_beside_it(tmp_path, monkeypatch):
    arpc = tmp_path / ("arpc.exe" if sys.platform == "win32" else "arpc")
    arpc.touch()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "arp-desktop"))
    assert json.loads(install("cursor"))["mcpServers"]["arp-atlas"]["command"] == str(arpc)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("comma", ["", ","])
def test_comments_and_layout_are_kept(encoding, comma):
    head = '// Mine, é\r\n{\r\n\t"servers": {\r\n\t\t/* } */ "web": {"url": "http://localhost/*,}"}'
    tail = '\r\n\t},\r\n\t"inputs": [],\r\n}\r\n'
    text = install("vscode", f"{head}{comma} // one, two{tail}".encode(encoding))
    assert text.startswith(f'{head}, // one, two\r\n\t\t"arp-atlas": {{\r\n\t\t\t"type": "stdio",\r\n')
    assert text.endswith(f"\r\n\t\t}}{tail}") and "\n" not in text.replace("\r\n", "")
    assert install("vscode") == text


def test_installing_again_mends_the_command_and_keeps_what_was_added():
    saved = {"mcpServers": {"arp-atlas": {"command": "/gone/arpc", "env": {"A": "1"}}}, "theme": "dark"}
    now = json.loads(install("claude-code", json.dumps(saved).encode()))
    entry = now["mcpServers"]["arp-atlas"]
    assert Path(entry["command"]).is_file() and (entry["env"], now["theme"]) == ({"A": "1"}, "dark")


@pytest.mark.parametrize("saved", [b"", b" \n", b"// Nothing yet"])
def test_an_empty_file_is_filled(saved):
    text = install("vscode", saved).removeprefix("// Nothing yet\n")
    assert list(json.loads(text)["servers"]) == ["arp-atlas"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b'{\n"mcpServers": {', "not valid JSON at line 2"),
        (b"{\n// Mine\n}", "not valid JSON at line 2"),
        (b"[]", "its content is not a JSON object"),
        (b'{"mcpServers": []}', "'mcpServers' is not a JSON object"),
        (b"[" * 200_000, "nests too deeply"),
        (b'{"a": "\xe9"}', "is not UTF-8"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_understood_is_left_alone(saved, cause):
    with pytest.raises(Problem, match=cause):
        install("claude-desktop", saved)
    assert ASSISTANTS["claude-desktop"].settings_file().read_bytes() == saved


TEXT = st.text('ab"\\/*,}] \n', max_size=6)
VALUES = st.recursive(
    TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=6
)


@given(st.dictionaries(TEXT, VALUES), st.dictionaries(TEXT, VALUES), st.sampled_from([None, 2, "\t"]))
def test_nothing_else_changes(settings, servers, indent):
    text = json.dumps({"servers": servers} | settings, indent=indent)
    edited = with_value(text, ["servers", "ours"], [1], comments=True)
    assert json.loads(edited) == settings | {"servers": servers | {"ours": [1]}}
