"""Where a host keeps its state."""

import os
from pathlib import Path

from arp_desktop.protocol.names import domain

REPLACED_PREFIX = "replaced-"
BACKUP_OF_REPLACED = "before.arpbackup"


class Home:
    """A host's folder and the files in it: ARP_HOME, else ~/.arp as for the official tool."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or Path(os.environ.get("ARP_HOME") or "~/.arp")).expanduser().absolute()
        self.host_file = self.path / "host.yaml"
        self.lock_file = self.path / "host.lock"
        self.pid_file = self.path / "host.pid"
        self.log_file = self.path / "host.log"
        # What a program that we start in the background prints. Not the log, which the host rotates.
        self.output_file = self.path / "host.out"
        # Empty. It says that the agents in host.yaml are ours, and no longer the official tool's.
        self.switched_file = self.path / "switched"
        self.control_file = self.path / "control.json"
        self.database = self.path / "arp.db"
        # Empty. It says that there was a database, so that a missing one is not taken for a first start.
        self.used_file = self.path / "used"
        self.agents = self.path / "agents"
        self.gateway_database = self.path / "gateway.db"
        self.standalone_gateway_database = self.path / "standalone-gateway.db"
        # The gateway's port. Not in a database, which may be set aside as damaged.
        self.gateway_file = self.path / "gateway.json"
        # Where a backup is unpacked before it takes the place of anything.
        self.unpacking = self.path / "unpacking"

    @classmethod
    def usual(cls) -> "Home":
        """~/.arp, whatever ARP_HOME says. The official tool knows no other."""
        return cls(Path.home() / ".arp")

    def is_same_as(self, other: "Home") -> bool:
        return self.path.resolve() == other.path.resolve()

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def replaced_copies(self, did: str) -> list[Path]:
        """The files in which restores have kept this agent's notes and Activity."""
        return [
            file
            for replaced in map(Home, sorted(self.path.glob(f"{REPLACED_PREFIX}*")))
            if (folder := replaced.agent_folder(did)).exists()
            for file in (
                *replaced.path.glob(BACKUP_OF_REPLACED),
                *replaced.path.glob("arp.db*"),
                *folder.glob("*.db*"),
                *folder.glob("*.backup*"),
            )
        ]

    def agent_folder(self, did: str) -> Path:
        """The folder of an agent's notes, and of its config unless the owner added a folder of their own."""
        return self.agents / domain(did)
