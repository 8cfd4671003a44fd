"""Looking at what is on disk."""

import os

import pytest

needs_modes = pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes")


def files_in(folder):
    """Without locks and SQLite's log index: they hold no text, and Windows lets nobody read them."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if not path.name.endswith((".lock", "-shm"))]


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in files_in(folder))


def files_with(folder, text):
    return [path for path in files_in(folder) if text.encode() in path.read_bytes()]
