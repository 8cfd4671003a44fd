import json
import re

import pytest

from arp_desktop.config.agent_folder import find_handoff, read_answerer, write_answerer
from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.control.answerers import HttpAnswerer, KyberBotAnswerer, NotesAnswerer
from arp_desktop.errors import Problem
from tests.support.disk import needs_modes

URL = "http://127.0.0.1:8080/arp"


@pytest.fixture
def manifest(tmp_path):
    return tmp_path / "arp.json"


def test_with_no_manifest_only_an_identity_file_says_who_answers(tmp_path):
    assert read_answerer(tmp_path) is None
    (tmp_path / "identity.yaml").touch()
    assert read_answerer(tmp_path) == KyberBotAnswerer(str(tmp_path))


def test_each_answerer_is_read_back_and_unknown_fields_are_kept(manifest):
    root = manifest.parent
    manifest.write_text('{"mine": "Zoë", "kyberbot": {"port": 1}}', encoding="utf-16")
    for answerer in (
        HttpAnswerer(URL, "token"),
        HttpAnswerer(URL, None),
        KyberBotAnswerer(str(root / "no\xa0break")),
        NotesAnswerer(),
        KyberBotAnswerer(str(root)),
    ):
        write_answerer(root, answerer)
        assert read_answerer(root) == answerer
    fields = json.loads(manifest.read_bytes())
    assert (fields["mine"], fields["kyberbot"]) == ("Zoë", {"port": 1, "root": "."})


@needs_modes
def test_a_manifest_with_a_token_becomes_private(manifest):
    manifest.write_text("{}")
    manifest.chmod(0o644)
    write_answerer(manifest.parent, HttpAnswerer(URL, "token"))
    assert manifest.stat().st_mode & 0o777 == 0o600


def test_variables_are_expanded_and_an_unset_one_is_named(manifest, monkeypatch):
    fields = {"framework": "generic-http", "generic-http": {"url": URL, "token": "${AGENT_TOKEN}"}}
    manifest.write_text(json.dumps(fields, indent=2))
    with pytest.raises(Problem, match="line 5: The variable AGENT_TOKEN is not set"):
        read_answerer(manifest.parent)
    monkeypatch.setenv("AGENT_TOKEN", "secret")
    assert read_answerer(manifest.parent) == HttpAnswerer(URL, "secret")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"framework": "notes",\n}', "trailing comma"),
        ('{\n// mine\n"framework": "notes"}', "line 2: .* comments"),
        (r'{"framework": "kyberbot", "kyberbot": {"root": "C:\Users"}}', "backslash"),
        (r'{"framework": "kyberbot", "kyberbot": {"root": "C:\new"}}', "backslash"),
        ('{\n"framework": "langchain"}', "line 2: .* one of kyberbot, generic-http, notes"),
        ('{"framework": "generic-http"}', 'needs a "url"'),
        ('{"framework": "kyberbot", "kyberbot": "."}', "must be an object"),
        ("[]", "Expected an object"),
        ("[" * 200_000, "nests too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_gets_its_cause(manifest, text, cause):
    manifest.write_text(text)
    with pytest.raises(Problem) as caught:
        read_answerer(manifest.parent)
    assert re.search(cause, caught.value.cause.removeprefix(str(manifest)))


def test_the_handoff_is_found_under_its_download_name_and_never_guessed(manifest):
    root = manifest.parent
    with pytest.raises(Problem, match="has no arp-handoff"):
        find_handoff(root)
    (atlas := root / "atlas.agent.arp-handoff.json").touch()
    assert find_handoff(root) == atlas
    (root / "mythos.agent.arp-handoff.json").touch()
    with pytest.raises(Problem, match="several handoff files"):
        find_handoff(root)
    manifest.write_text(json.dumps({"handoff": f"./{atlas.name}"}))
    assert find_handoff(root) == atlas


def test_a_bad_handoff_is_named_without_quoting_it(tmp_path):
    (path := tmp_path / "mine.json").write_text('{"agent_private_key_multibase": "zSecret')
    with pytest.raises(Problem, match=r"mine\.json cannot be used") as caught:
        read_handoff(path)
    assert "zSecret" not in str(caught.value)
