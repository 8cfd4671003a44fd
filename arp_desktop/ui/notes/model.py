"""Every matching note as a row, of which only the pages near the view are loaded."""

from collections.abc import Iterable

from arp_desktop.control.notes import ListNotes, NoteFilter, NotePage, NoteView
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import display_name
from arp_desktop.ui.kit.lines import ROOT, Index, Line, Lines
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.times import day
from arp_desktop.ui.notes.labels import chips_for
from arp_desktop.ui.session import Session

PAGE_ROWS = 100
_MOST_PAGES = 30


class Notes(Lines):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._showing = ("", NoteFilter())
        self._total = 0
        self._pages: dict[int, tuple[NoteView, ...]] = {}
        # Only the latest few: dragging the scroll bar passes hundreds of pages that nobody will look at.
        self._wanted: list[int] = []
        self._loading = False

    def rowCount(self, parent: Index = ROOT) -> int:
        return self._total

    def note(self, row: int) -> NoteView | None:
        """None unless it has been loaded."""
        page = self._pages.get(row // PAGE_ROWS, ())
        return page[row % PAGE_ROWS] if row % PAGE_ROWS < len(page) else None

    def loaded(self) -> dict[int, NoteView]:
        return {
            number * PAGE_ROWS + place: note
            for number, page in self._pages.items()
            for place, note in enumerate(page)
        }

    def line(self, row: int) -> Line:
        # The next page too, before it comes into view.
        for near in (min(row + PAGE_ROWS // 2, self._total - 1), row):
            self._want(near // PAGE_ROWS)
        if not (note := self.note(row)):
            return Line("…")
        source = f"From {display_name(note.source_did)}" if note.source_did else ""
        tags = " ".join(f"#{tag}" for tag in note.tags)
        about = " · ".join(filter(None, (note.audience.removesuffix("."), source, tags)))
        chips = (*_held_chip(note), *chips_for(note.project, note.tier))
        return Line(note.title or note.text, about, chips, day(note.created_at))

    def clear(self) -> None:
        self.beginResetModel()
        self._showing, self._total, self._pages = ("", NoteFilter()), 0, {}
        self.endResetModel()

    async def reload(self, agent: str, wanted: NoteFilter, top_row: int) -> bool:
        """Returns whether it is another search. The selection is lost if the rows are now other notes."""
        showing = (agent, wanted)
        another = showing != self._showing
        first = 0 if another else top_row // PAGE_ROWS
        found = await self._fetch(showing, first * PAGE_ROWS, 2 * PAGE_ROWS)
        before = [self.note(first * PAGE_ROWS + place) for place in range(len(found.notes))]
        same = (showing, found.total) == (self._showing, self._total) and all(
            old is None or old.id == new.id for old, new in zip(before, found.notes, strict=True)
        )
        if not same:
            self.beginResetModel()
        self._showing, self._total, self._wanted = showing, found.total, []
        self._pages = {first: found.notes[:PAGE_ROWS], first + 1: found.notes[PAGE_ROWS:]}
        if same:
            self._repaint()
        else:
            self.endResetModel()
        return another

    async def notes_in(self, spans: Iterable[range]) -> list[NoteView]:
        """Refuses when the rows have moved, since it would then give notes that the owner never chose."""
        showing, total, known = self._showing, self._total, self.loaded()
        notes: list[NoteView] = []
        for span in spans:
            if all(row in known for row in span):
                notes += (known[row] for row in span)
                continue
            found = await self._fetch(showing, span.start, len(span))
            seen = zip(map(known.get, span), found.notes, strict=False)
            if found.total != total or any(old and old.id != new.id for old, new in seen):
                raise Problem("The notes changed while you were choosing.", "Choose them again.")
            notes += found.notes
        return notes

    def _want(self, page: int) -> None:
        if page not in self._pages and page not in self._wanted:
            self._wanted = [*self._wanted[-2:], page]
            if not self._loading:
                self._loading = True
                self._session.start(self._load_wanted(), self)

    async def _load_wanted(self) -> None:
        try:
            while self._wanted:
                number, pages = self._wanted[-1], self._pages
                # If the fetch fails the page stays blank, and is not asked for again at every repaint.
                pages[number] = ()
                self._wanted.pop()
                pages[number] = (await self._fetch(self._showing, number * PAGE_ROWS, PAGE_ROWS)).notes
                if len(pages) > _MOST_PAGES:
                    del pages[max(pages, key=lambda other: abs(other - number))]
                self._repaint()
        finally:
            self._loading = False

    async def _fetch(self, showing: tuple[str, NoteFilter], offset: int, limit: int) -> NotePage:
        return await self._session.run(ListNotes(*showing, offset, limit))

    def _repaint(self) -> None:
        if self._total:
            self.dataChanged.emit(self.index(0), self.index(self._total - 1))


def _held_chip(note: NoteView) -> tuple[tuple[str, Tone], ...]:
    """A private note has nothing to be held back from."""
    if not (note.project and note.held):
        return ()
    return (("Partly held" if all(hold.paragraph for hold in note.held) else "Held back", Tone.WARNING),)
