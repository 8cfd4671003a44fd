"""The search field and the filters above the notes."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QComboBox, QWidget

from arp_desktop.control.notes import NoteFilter, NotesOverview
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.fields import Choice
from arp_desktop.ui.kit.layout import row
from arp_desktop.ui.kit.lines import search_field
from arp_desktop.ui.notes.labels import TIER_NAMES
from arp_desktop.wording import one_line

# No project's slug is empty.
_PRIVATE = ""


class Filters(QWidget):
    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__()
        self.search = search_field("Search notes, or #tag", on_change)
        self.project, self.tier, self.source = Choice(), Choice(), Choice()
        for name, choice in (("Project", self.project), ("Tier", self.tier), ("Who said it", self.source)):
            choice.setAccessibleName(name)
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            choice.setMaximumWidth(170)
            choice.currentIndexChanged.connect(lambda: on_change())
        _offer(self.tier, [("All tiers", None), *((name, tier) for tier, name in TIER_NAMES.items())])
        self.setLayout(row(self.search, self.project, self.tier, self.source, grow=self.search))

    def offer(self, overview: NotesOverview, peers: Iterable[str]) -> None:
        projects = [(f"{one_line(each.slug, 40)} ({each.notes:,})", each.slug) for each in overview.projects]
        _offer(
            self.project, [("All projects", None), (f"Private ({overview.private:,})", _PRIVATE), *projects]
        )
        sources = [(f"From {one_line(display_name(peer), 30)}", peer) for peer in sorted(set(peers))]
        _offer(self.source, [("From anyone", None), *sources])
        self.source.setVisible(bool(sources))

    def wanted(self) -> NoteFilter:
        words, project = self.search.text().split(), self.project.currentData()
        tag = next((word for word in words if word.startswith("#") and len(word) > 1), "")
        return NoteFilter(
            query=" ".join(word for word in words if word != tag),
            tag=tag[1:] or None,
            project=project or None,
            private=project == _PRIVATE,
            tier=self.tier.currentData(),
            peer=self.source.currentData(),
        )

    def reset(self) -> None:
        self.search.clear()
        for choice in (self.project, self.tier, self.source):
            choice.setCurrentIndex(0)


def _offer(choice: QComboBox, items: list[tuple[str, str | None]]) -> None:
    """Keeps what is chosen, if that is still on offer."""
    if items == [(choice.itemText(at), choice.itemData(at)) for at in range(choice.count())]:
        return
    values, chosen = [value for _, value in items], choice.currentData()
    choice.blockSignals(True)
    choice.clear()
    for text, value in items:
        choice.addItem(text, value)
    choice.setCurrentIndex(values.index(chosen) if chosen in values else 0)
    choice.blockSignals(False)
