"""The chosen agent: its name and state, and its four pages."""

from typing import get_args

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from arp_desktop.control.status import AgentStatus
from arp_desktop.protocol.names import domain
from arp_desktop.ui.icons import STATE_TONES
from arp_desktop.ui.kit.layout import STRETCH, column, row
from arp_desktop.ui.kit.text import Chip, Text
from arp_desktop.ui.kit.theme import GAP, MARGIN
from arp_desktop.ui.kit.widgets import button, rule
from arp_desktop.ui.menu import start_pairing
from arp_desktop.ui.page import Page
from arp_desktop.ui.session import PageName, Session

PAGES: tuple[PageName, ...] = get_args(PageName)


class AgentView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._agent: AgentStatus | None = None
        self._pages: dict[PageName, Page] = {}
        self._name, self._domain = Text(kind="title", wrap=False), Text(kind="muted", wrap=False)
        self._state, self._local = Chip(), Chip("This computer only")
        self._pair = button("Pair…", self._start_pairing, "primary")
        self.tabs, self._stack = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        self.tabs.setAccessibleName("Pages")
        for name in PAGES:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(lambda _: self._show_page())
        names = column(row(self._name, self._state, self._local, STRETCH, gap=10), self._domain, gap=2)
        head = column(row(names, self._pair, gap=MARGIN, grow=names), self.tabs, gap=GAP)
        head.setContentsMargins(MARGIN, MARGIN - 4, MARGIN, 0)
        self.setLayout(column(head, rule(), self._stack, gap=0, grow=self._stack))

    def show_agent(self, agent: AgentStatus) -> None:
        self._agent = agent
        self._name.setText(agent.name)
        self._domain.setText(domain(agent.did) or agent.root)
        self._state.set(agent.doing.capitalize(), STATE_TONES[agent.state])
        self._local.setVisible(agent.this_computer_only)
        self._pair.setEnabled(bool(agent.did))
        if not agent.did:
            self.tabs.setCurrentIndex(0)
        for index in range(1, len(PAGES)):
            self.tabs.setTabEnabled(index, bool(agent.did))
        self._show_page()

    def go_to(self, name: PageName, entry: int | None) -> None:
        self.tabs.setCurrentIndex(PAGES.index(name))
        if entry is not None:
            from arp_desktop.ui.activity.page import ActivityPage

            if isinstance(page := self._stack.currentWidget(), ActivityPage):
                page.show_entry(entry)

    def _show_page(self) -> None:
        if self._agent:
            name = PAGES[self.tabs.currentIndex()]
            if name not in self._pages:
                self._pages[name] = _page_class(name)(self._session)
                self._stack.addWidget(self._pages[name])
            self._pages[name].show_agent(self._agent)
            # Qt would hand the keyboard to whichever button of the new page was made first.
            if self._stack.currentWidget() is not self._pages[name] and self._stack.isAncestorOf(
                self.focusWidget()
            ):
                self.tabs.setFocus()
            self._stack.setCurrentWidget(self._pages[name])

    def _start_pairing(self) -> None:
        if self._agent:
            start_pairing(self._session, self._agent.did)


def _page_class(name: PageName) -> type[Page]:
    """Imported when first shown, to keep the app small."""
    match name:
        case "Overview":
            from arp_desktop.ui.overview.page import OverviewPage

            return OverviewPage
        case "Connections":
            from arp_desktop.ui.connections.page import ConnectionsPage

            return ConnectionsPage
        case "Activity":
            from arp_desktop.ui.activity.page import ActivityPage

            return ActivityPage
        case "Notes":
            from arp_desktop.ui.notes.page import NotesPage

            return NotesPage
