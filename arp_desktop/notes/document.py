"""What a reader makes of a file, or of a note that was typed."""

import msgspec

from arp_desktop.notes.findings import Finding
from arp_desktop.policy.access import Tier


class Document(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    # The owner's text: with comments, and without front matter.
    text: str
    # What a reader of the rendered page sees, with `#` before headings and a blank line between paragraphs.
    # Nothing else can leave, and the findings' spans lie in it.
    visible: str
    # Its own title, else its file's name without the ending.
    title: str = ""
    # Other names that find it, and do not leave: its aliases and its file's name.
    names: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    # What it says of itself. The project is as written, not yet a slug.
    project: str | None = None
    tier: Tier = Tier.INTERNAL
    tags: tuple[str, ...] = ()
    created_at: float | None = None

    # Only in an export. A note that was in no project stays in none, wherever it is imported.
    arp_id: str | None = None
    exported_private: bool = False
    source_did: str | None = None
    connection_id: str | None = None
