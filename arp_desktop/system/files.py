"""Reading files as people save them, and replacing them whole."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from arp_desktop.errors import Problem

MAX_CONFIG_BYTES = 1024 * 1024
# On Windows a file is as private as its folder, whatever mode it is given.
HAS_MODES = sys.platform != "win32"
_PAUSES_S = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


def read_text(path: Path, max_bytes: int = MAX_CONFIG_BYTES) -> str:
    """Read a file that is UTF-8 or UTF-16, with or without a BOM. Raises a Problem that names it."""
    try:
        if path.exists() and not path.is_file():
            raise Problem(f"{path} is a folder or a device, not a file.", "Choose the file itself.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise Problem(
            f"{path} cannot be read: {error.strerror}.", "Check its name and permissions."
        ) from None
    if len(data) > max_bytes:
        raise Problem(
            f"{path} is too large: over {max_bytes // 1024} KiB.", "Check that it is the right file."
        )
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 or UTF-16 text, or is cut short.", "Save it as UTF-8.") from None


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(text.encode())


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Give a new file to write, which takes the place of `path` in one step if the block ends well.

    A link is followed. An existing file keeps its mode, unless `private` makes it the owner's alone.
    """
    target = path.resolve()
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "w+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if HAS_MODES and not private and target.exists():
                draft.chmod(target.stat().st_mode)
            _replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(
            f"{path} cannot be written: {error.strerror}.", "Check its permissions and the free disk space."
        ) from None


def _replace(draft: Path, target: Path) -> None:
    """Rename, trying again on Windows, which refuses while a program such as a scanner has a file open."""
    for pause_s in _PAUSES_S:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause_s)
    draft.replace(target)
