"""Commands that back up the whole home, and restore it."""

import msgspec

from arp_desktop.control.command import Command


class BackupReport(msgspec.Struct, frozen=True, kw_only=True):
    # When the backup was made.
    made_at: float
    # The names of the agents in it.
    agents: tuple[str, ...]
    # What the owner should know, in sentences: what was left out, or what to check now.
    remarks: tuple[str, ...]


class BackUp(Command[BackupReport], frozen=True):
    """`replace` lets it overwrite a file at `path`."""

    path: str
    passphrase: str
    replace: bool = False

    def __repr__(self) -> str:
        return "BackUp(…)"


class Restore(Command[BackupReport], frozen=True):
    """Without `replace`, a home that has agents refuses with the code "would_replace"."""

    path: str
    passphrase: str
    replace: bool = False

    def __repr__(self) -> str:
        return "Restore(…)"
