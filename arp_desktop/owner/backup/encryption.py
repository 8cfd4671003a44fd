"""A backup's file: one line with the format's version and a salt, then an age file of records.

The age key is derived from the passphrase here. pyrage's own passphrase mode has all of the file in memory,
holds the GIL for seconds, and picks its cost by timing this computer, so that a slower one may refuse it.
"""

import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from arp_desktop.errors import Problem
from arp_desktop.system.files import replacing

FORMAT_VERSION = 1
_MAGIC = b"arp-desktop-backup"
_FIRST_LINE = re.compile(rb"%b (\d{1,9})\b(?: ([0-9a-f]{32})\n)?" % _MAGIC)
_LONGEST_FIRST_LINE = 100
# What the age tool spends on a passphrase: 256 MiB, and about a second.
_SCRYPT_COST = 2**18
_LENGTH_BYTES = 4


def is_backup(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def write_records(path: Path, passphrase: str, records: Iterable[bytes]) -> None:
    """Encrypts the records to `path`, which is replaced only once the new file is whole. It blocks."""
    import pyrage
    from cryptography.hazmat.primitives import serialization

    salt = os.urandom(16)
    key = _derive_key(passphrase, salt)
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    source = _RecordSource(iter(records))
    with replacing(path, private=True) as file:
        start = file.write(b"%b %d %b\n" % (_MAGIC, FORMAT_VERSION, salt.hex().encode()))
        try:
            pyrage.encrypt_io(source, file, [pyrage.ssh.Recipient.from_str(public.decode())])
            # pyrage says nothing when its last write fails.
            file.seek(start)
            _decrypt(file, key, lambda record: None)
        except (pyrage.EncryptError, pyrage.DecryptError, OSError):
            cause = f"{path} could not be written whole."
            raise source.failure or Problem(cause, "Check the free space on that disk.") from None


def read_records(path: Path, passphrase: str, take: Callable[[bytes], None]) -> None:
    """Decrypts the file and passes each record to `take`. It blocks.

    Damage may show only at the end, so trust no record until this has returned.
    """
    import pyrage

    with _opened(path) as (file, salt):
        try:
            _decrypt(file, _derive_key(passphrase, salt), take)
        except pyrage.DecryptError as error:
            if "No matching keys" not in str(error):
                raise _cut_short(path) from None
            raise Problem(
                f"That is not the passphrase of {path.name}.",
                "Nothing was changed. Try again.",
                code="wrong_passphrase",
            ) from None
        except OSError:
            raise _cut_short(path) from None


def check_is_backup(path: Path) -> None:
    """Raises a Problem for any fault of the file that shows without the passphrase."""
    with _opened(path):
        pass


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, bytes]]:
    """Opens a backup. Yields the file, at the start of its age part, and the salt."""
    if path.exists() and not path.is_file():
        raise Problem(f"{path} is a folder or a device, not a file.", "Choose the backup itself.")
    try:
        file = path.open("rb")
    except OSError as error:
        cause = f"{path} cannot be read: {error.strerror}."
        raise Problem(cause, "Check its name and permissions.") from None
    with file:
        line = file.readline(_LONGEST_FIRST_LINE)
        if not _MAGIC.startswith(line[: len(_MAGIC)]):
            raise Problem(
                f"{path.name} is not a backup of ARP Desktop.",
                "A handoff or an exported key is imported instead.",
                terminal_hint="`arpc import FILE` does that.",
                code="bad_backup",
            )
        found = _FIRST_LINE.match(line)
        if found and int(found[1]) > FORMAT_VERSION:
            raise made_by_newer(path)
        if not (found and found[2]):
            raise _cut_short(path)
        yield file, bytes.fromhex(found[2].decode())


def made_by_newer(path: Path) -> Problem:
    return Problem(
        f"{path.name} was made by a newer ARP Desktop.", "Upgrade to restore it.", code="bad_backup"
    )


def _cut_short(path: Path) -> Problem:
    cause = f"{path.name} is cut short or damaged."
    return Problem(cause, "Nothing was changed. Copy it again, or use another backup.", code="bad_backup")


def _derive_key(passphrase: str, salt: bytes) -> Ed25519PrivateKey:
    """Derives an SSH key, the one kind of age key that can be made from bytes with no more libraries."""
    # Keyboards compose accents differently, and a pasted or piped passphrase brings spaces and line ends.
    typed = unicodedata.normalize("NFKC", passphrase).strip().encode()
    seed = hashlib.scrypt(typed, salt=salt, n=_SCRYPT_COST, r=8, p=1, maxmem=2**29, dklen=32)
    return Ed25519PrivateKey.from_private_bytes(seed)


def _decrypt(file: BinaryIO, key: Ed25519PrivateKey, take: Callable[[bytes], None]) -> None:
    import pyrage
    from cryptography.hazmat.primitives import serialization

    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    sink = _RecordSink(take)
    try:
        pyrage.decrypt_io(file, sink, [pyrage.ssh.Identity.from_buffer(private)])
    finally:
        if sink.failure:
            raise sink.failure


class _RecordSource:
    """A file for pyrage to read: each record after its length."""

    def __init__(self, records: Iterator[bytes]) -> None:
        self._records = records
        self._current = io.BytesIO()
        # Kept, since pyrage turns it into text.
        self.failure: Exception | None = None

    def read(self, size: int) -> bytes:
        if data := self._current.read(size):
            return data
        try:
            record = next(self._records, None)
        except Exception as error:
            self.failure = error
            raise
        if record is not None:
            self._current = io.BytesIO(len(record).to_bytes(_LENGTH_BYTES) + record)
        return self._current.read(size)


class _RecordSink:
    """A file for pyrage to write, which passes on each record once it is whole."""

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take
        self._pending = bytearray()
        # Kept, since pyrage may drop it.
        self.failure: Exception | None = None

    def write(self, data: bytes) -> int:
        # After a failure pyrage writes its buffer once more.
        if self.failure:
            raise self.failure
        pending = self._pending
        pending += data
        while len(pending) >= (end := _LENGTH_BYTES + int.from_bytes(pending[:_LENGTH_BYTES])):
            record = bytes(pending[_LENGTH_BYTES:end])
            del pending[:end]
            try:
                self._take(record)
            except Exception as error:
                self.failure = error
                raise
        return len(data)
