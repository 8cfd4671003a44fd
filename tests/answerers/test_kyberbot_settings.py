import pytest

from arp_desktop.config.kyberbot import KyberBotSettings, read_settings
from arp_desktop.errors import Problem

IDENTITY = "agent_name: Zoë\nserver:\n  port: 4100\n"


def folder(path, identity=IDENTITY, env="", encoding="utf-8"):
    (path / "identity.yaml").write_bytes(identity.encode(encoding))
    (path / ".env").write_bytes(env.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "env",
    [
        "KYBERBOT_API_TOKEN=a${b}c",
        "KYBERBOT_API_TOKEN=old\r\nexport KYBERBOT_API_TOKEN = 'a${b}c' # new\r\n",
        'what is this line\n# KYBERBOT_API_TOKEN=old\nKYBERBOT_API_TOKEN="a${b}c"  \n',
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, encoding, env):
    root = folder(tmp_path, IDENTITY.replace("4100", '"4100"').replace("\n", "\r\n"), env, encoding)
    assert read_settings(root) == KyberBotSettings("Zoë", 4100, "a${b}c")


def test_the_port_and_the_token_may_be_left_out(tmp_path):
    root = folder(tmp_path, "agent_name: Atlas\nserver:\n", "KYBERBOT_API_TOKEN=\n")
    assert read_settings(root) == KyberBotSettings("Atlas", 3456, None)


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"identity": "agent_name: Atlas\nserver: 4100\n"}, "identity.yaml, line 2"),
        ({"identity": IDENTITY.replace("4100", "70000")}, "identity.yaml, line 3"),
        ({"identity": IDENTITY.replace("  port", "\tport")}, "identity.yaml, line 3"),
        ({"identity": IDENTITY.replace("  port", "port")}, "identity.yaml, line 3"),
        ({"identity": ""}, "identity.yaml: The file is empty"),
        ({"env": '\nA=1\n\nKYBERBOT_API_TOKEN="secret\n'}, ".env, line 4"),
        ({"env": "KYBERBOT_API_TOKEN=“secret”\n"}, ".env, line 1"),
        ({"env": "KYBERBOT_API_TOKEN: secret\n"}, ".env, line 1"),
    ],
)
def test_a_mistake_names_its_line_and_not_the_token(tmp_path, files, place):
    with pytest.raises(Problem, match=place) as raised:
        read_settings(folder(tmp_path, **files))
    assert "secret" not in str(raised.value)
