"""Pauses and revocations that the database had no room for, as empty files, which a full disk takes."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from arp_desktop.errors import Problem

UnsavedHold = Literal["revoked", "paused"]


class Unsaved:
    """A `subject` is any text that names what is paused or revoked."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._files = set(database.parent.glob(f"{database.name}.unsaved-*"))

    def hold_on(self, subject: str) -> UnsavedHold | None:
        return next(
            (hold for hold in get_args(UnsavedHold) if self._file(subject, hold) in self._files), None
        )

    def add(self, subject: str, hold: UnsavedHold) -> None:
        file = self._file(subject, hold)
        try:
            file.touch(mode=0o600)
        except OSError as error:
            raise Problem(
                f"The change holds only until ARP Desktop stops, since it cannot be saved: {error.strerror}.",
                "Free some disk space, then make it again.",
                code="store",
            ) from None
        self._files.add(file)

    def clear(self, subject: str) -> None:
        """Removes the files, once the database has the subject's present state."""
        for file in self._files & {self._file(subject, hold) for hold in get_args(UnsavedHold)}:
            with suppress(OSError):
                file.unlink(missing_ok=True)
                self._files.remove(file)

    def _file(self, subject: str, hold: UnsavedHold) -> Path:
        digest = hashlib.sha256(subject.encode()).hexdigest()[:32]
        return self._database.with_name(f"{self._database.name}.unsaved-v1-{hold}-{digest}")
