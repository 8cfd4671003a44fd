"""Following a long command from another process."""

from arp_desktop.control.command import Command
from arp_desktop.control.notes import ImportProgress


class NextImportProgress(Command[ImportProgress | None], frozen=True):
    """The next step of the agent's import, or None when a moment passes without one."""

    agent: str
