import pytest

from arp_desktop.config.host_file import change_roots, read_roots
from arp_desktop.errors import Problem

CLEAN = "# Mine\nagents:\n  - root: atlas\n  - root: Zoë's notes\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "host.yaml"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(": ", ":\xa0").replace("  - ", "\xa0\xa0-\xa0").encode(),
        f"---\n{CLEAN}  - root: atlas/\n\n".encode(),
    ],
    ids=["clean", "notepad", "powershell", "web page", "repeated"],
)
def test_it_reads_the_same_however_it_was_saved(path, saved):
    path.write_bytes(saved)
    assert read_roots(path) == ([path.parent / "atlas", path.parent / "Zoë's notes"], [])


@pytest.mark.parametrize("text", ["", "# None yet\n", "agents:\n", "agents: []\n"])
def test_an_empty_list_takes_its_first_agent(path, text):
    path.write_text(text)
    assert read_roots(path) == ([], [])
    change_roots(path, add=path.parent / "atlas")
    assert read_roots(path) == ([path.parent / "atlas"], [])
    assert ("# None yet" in path.read_text()) == ("#" in text)


@pytest.mark.parametrize("name", ["a #1", "yes", "2026", "no\xa0break", "👩‍💻", "it's [x] & {y}"])
def test_any_folder_that_is_added_is_read_back(path, name):
    change_roots(path, add=path.parent / name)
    assert read_roots(path) == ([path.parent / name], [])


def test_a_tilde_is_the_users_home(path, user_home):
    path.write_text("agents:\n  - root: ~/atlas\n")
    assert read_roots(path)[0] == [user_home / "atlas"]


def test_a_bad_entry_is_reported_with_its_line_and_the_others_run(path):
    path.write_text("agents:\n  - root: atlas\n  - rot: mythos\n")
    roots, [mistake] = read_roots(path)
    assert roots == [path.parent / "atlas"]
    assert mistake.cause.startswith(f"{path}, line 3: ")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("agents:\n\t- root: atlas\n", "line 2: .* tab"),
        ("agents: atlas\n", "line 1: `agents` must be a list"),
        ("agent:\n  - root: atlas\n", "no `agents:` list"),
        ("agents: []\nagents: []\n", "line 2: .* twice"),
        ("- root: atlas\n", "name: value"),
        ("agents: " + "[" * 5000, "nests too deeply"),
    ],
    ids=["tab", "no list", "misspelt", "twice", "no mapping", "deep"],
)
def test_a_bad_file_is_named_and_never_overwritten(path, text, cause):
    path.write_text(text)
    with pytest.raises(Problem, match=cause):
        read_roots(path)
    with pytest.raises(Problem, match=cause):
        change_roots(path, add=path.parent)
    assert path.read_text() == text


def test_rewriting_keeps_comments_and_what_we_do_not_know(path):
    kept = "# Mine\ntheme: 'dark'\nagents:\n  - root: atlas  # work\n    colour: red\n"
    path.write_text(kept)
    change_roots(path, add=path.parent / "atlas")
    change_roots(path, add=path.parent / "mythos")
    change_roots(path, remove=path.parent / "mythos")
    assert path.read_text() == kept
