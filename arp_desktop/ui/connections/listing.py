"""The list of connections and open invitations."""

from collections.abc import Sequence

from arp_desktop.control.connections import ConnectionView
from arp_desktop.control.pairing import OpenInvitation
from arp_desktop.protocol.names import display_name, domain
from arp_desktop.ui.kit.options import Option, OptionList
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.wording import one_line

Entry = ConnectionView | OpenInvitation

_STATES = {
    "active": ("Active", Tone.GOOD),
    "waiting": ("Waiting", Tone.INFO),
    "paused": ("Paused", Tone.WARNING),
    "ended": ("Ended", Tone.NEUTRAL),
    "expired": ("Expired", Tone.NEUTRAL),
    "revoked": ("Revoked", Tone.NEUTRAL),
}


def entry_id(entry: Entry) -> str:
    return entry.id if isinstance(entry, ConnectionView) else entry.connection_id


def state_of(entry: Entry) -> tuple[str, Tone]:
    if isinstance(entry, OpenInvitation):
        return "Invited", Tone.INFO
    if entry.state == "active" and entry.expires_soon:
        return "Expires soon", Tone.WARNING
    return _STATES[entry.state]


def matches(entry: Entry, words: Sequence[str]) -> bool:
    about = f"{domain(entry.peer)} {state_of(entry)[0]} {entry.purpose}".casefold()
    return all(word in about for word in words)


class Listing(OptionList):
    def __init__(self) -> None:
        super().__init__("Connections and open invitations")
        self.setFixedWidth(200)
        self._entries: Sequence[Entry] = ()

    def chosen(self) -> Entry | None:
        return self._entries[self.currentRow()] if self.currentRow() >= 0 else None

    def show_entries(self, entries: Sequence[Entry], wanted: str = "") -> None:
        """Chooses `wanted`, else what was chosen or what replaced it."""
        before = self.chosen()

        def closeness(index: int) -> tuple[bool, ...]:
            entry = entries[index]
            kept = (entry_id(entry) == entry_id(before), entry.peer == before.peer) if before else ()
            return entry_id(entry) == wanted, *kept

        self._entries = entries
        chosen = max(range(len(entries)), key=closeness, default=-1)
        self.show_options([_option(entry) for entry in entries], chosen)


def _option(entry: Entry) -> Option:
    state, tone = state_of(entry)
    return Option(display_name(entry.peer), " · ".join(filter(None, (state, one_line(entry.purpose)))), tone)
