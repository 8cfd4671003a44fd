"""Stands in for a notification service, on a desktop that has none."""

from PySide6.QtWidgets import QWidget

from arp_desktop.ui.kit.layout import column
from arp_desktop.ui.kit.theme import GAP, MARGIN, WIDE, Tone
from arp_desktop.ui.kit.widgets import Banner, button
from arp_desktop.ui.session import Session


class News(QWidget):
    """It belongs at the foot of the window, so that little moves under the pointer when it comes."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        dismiss = button("Dismiss", lambda: session.set_news(None), "link")
        self._banner = Banner("", "", button("Show", self._open), dismiss)
        self.setLayout(column(self._banner))
        self.setContentsMargins(MARGIN, GAP, MARGIN, WIDE)
        session.news_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if news := self._session.news:
            self._banner.say(news.title, news.text, Tone.INFO)
        self.setVisible(news is not None)

    def _open(self) -> None:
        if news := self._session.news:
            self._session.set_news(None)
            news.on_click()
