import os

import pytest

from arp_desktop.errors import Problem
from arp_desktop.system import files
from arp_desktop.system.files import read_text, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "file").write_bytes("name: Zoë 🙂\n".encode(encoding))
    assert read_text(path) == "name: Zoë 🙂\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Zoë's".encode("cp1252"), "not UTF-8 or UTF-16"),
        ("text".encode("utf-16")[:-1], "cut short"),
        (b"x" * 1025, "too large: over 1 KiB"),
    ],
    ids=["cp1252", "cut", "large"],
)
def test_an_unusable_file_gets_its_cause(tmp_path, data, cause):
    (path := tmp_path / "file").write_bytes(data)
    with pytest.raises(Problem, match=cause):
        read_text(path, 1024)


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(Problem, match="cannot be read"):
        read_text(tmp_path / "absent")
    with pytest.raises(Problem, match="is a folder"):
        read_text(tmp_path)


@posix_only
def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Problem, match="not a file"):
        read_text(tmp_path / "pipe")


@posix_only
def test_writing_follows_a_link_and_keeps_the_mode_unless_private(tmp_path):
    target, link = tmp_path / "dotfiles" / "file", tmp_path / "link"
    write_text(target, "one")
    assert target.stat().st_mode & 0o777 == 0o600
    target.chmod(0o644)
    link.symlink_to(target)
    write_text(link, "two")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "two", 0o644)
    write_text(link, "secret", private=True)
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_text_and_no_draft(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write_text(path := tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(Problem, match="No space left"):
        write_text(path, "new")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_file_that_windows_holds_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, os.replace

    def held_open(draft, target):
        if refusals:
            raise refusals.pop()
        replace(draft, target)

    monkeypatch.setattr(files, "_PAUSES_S", (0, 0))
    monkeypatch.setattr(os, "replace", held_open)
    write_text(path := tmp_path / "file", "new")
    assert (refusals, path.read_text()) == ([], "new")
