"""Reading a note's file, and telling whether it has changed."""

import hashlib
import os
import stat
import time
from io import BufferedReader, FileIO
from typing import NamedTuple

import msgspec

from arp_desktop.errors import Problem

# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_OPEN_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))

# A file that was written to less than this long ago may be half saved, with its mark still to come.
REST_S = 1.0


# Kept from the garbage collector, since a start makes one for each file.
class Stamp(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """While it stays the same, the file need not be read again. Only its digest proves that, though."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)


class Content(NamedTuple):
    data: bytes
    digest: str
    stamp: Stamp


def read_content(path: str, max_bytes: int) -> Content:
    """Raises a Problem whose cause goes on from the file's name, as in "cannot be read: …"."""
    try:
        # `path` is resolved, so a link anywhere in it was put there later, and may lead out of its folder.
        if os.path.realpath(path) != path:
            raise OSError(0, "a link has taken its place")
        with _open_ordinary(path) as file:
            stamp = Stamp.of(os.fstat(file.fileno()))
            data = file.read(max_bytes + 1) if stamp.size <= max_bytes else b""
    except OSError as error:
        raise Problem(f"cannot be read: {error.strerror}", code="unreadable") from None
    if max(stamp.size, len(data)) > max_bytes:
        raise Problem(f"is larger than {max_bytes / 2**20:g} MiB", code="bad_note")
    return Content(data, hashlib.sha256(data).hexdigest(), stamp)


def has_digest(path: str, size: int, digest: str) -> bool:
    try:
        with _open_ordinary(path) as file:
            return hashlib.sha256(file.read(size + 1)).hexdigest() == digest
    except OSError:
        return False


def has_changed(path: str, since: Stamp | None) -> bool:
    """Without a stamp, only whether it has gone."""
    try:
        status = os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return since is not None and (since.size, since.modified_ns) != (status.st_size, status.st_mtime_ns)


def was_just_written(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return any(0 <= time.time() - written < REST_S for written in (status.st_mtime, status.st_ctime))


def _open_ordinary(path: str) -> BufferedReader:
    descriptor = os.open(path, _OPEN_FLAGS)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "it is not an ordinary file")
    return BufferedReader(FileIO(descriptor))
