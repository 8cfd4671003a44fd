"""What one peer may have, and what an answer was made from."""

from collections.abc import Mapping

import msgspec

from arp_desktop.policy.obligations import Duty
from arp_desktop.policy.tiers import Placement, Tier, why_withheld


class Access(msgspec.Struct, frozen=True):
    """What one peer may have now. Only the gate makes one, in `admission.access_for`."""

    peer: str
    connection_id: str
    projects: Mapping[str, frozenset[Tier]]
    obligations: tuple[Duty, ...] = ()

    def permits(self, placement: Placement | None) -> bool:
        return any(
            why_withheld(placement, project, tiers) is None for project, tiers in self.projects.items()
        )


class NoteRef(msgspec.Struct, frozen=True):
    """One version of one note. Stored as JSON, with unsent answers and waiting prompts."""

    # The `source_path` that peers see, which is never a path on this computer.
    path: str
    # Changes whenever what a peer could get of the note does.
    revision: str


class Answer(msgspec.Struct, frozen=True):
    """Text that has passed the gate. Stored as JSON, with waiting prompts."""

    text: str
    sources: tuple[NoteRef, ...] = ()
    # How many matching notes the peer did not get.
    withheld: int = 0
