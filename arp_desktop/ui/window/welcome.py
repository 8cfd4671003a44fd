"""The window before there is an agent."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel

from arp_desktop.ui.icons import app_icon
from arp_desktop.ui.kit.layout import STRETCH, column, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import GAP, MARGIN
from arp_desktop.ui.kit.widgets import button

_ICON = 88


class Welcome(QFrame):
    def __init__(self, ways_to_add: dict[str, Callable[[], object]]) -> None:
        super().__init__()
        self.setProperty("kind", "drop")
        picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        picture.setPixmap(app_icon().pixmap(_ICON))
        choose, *others = ways_to_add.items()
        about = (
            "Its key moves into your keychain, and your agent goes online.\nNothing is shared until you pair."
        )
        title = Text("Drop your agent's handoff file here", "title", centred=True)
        top = column(picture, title, Text(about, "muted", centred=True), gap=12)
        bottom = column(
            Text("No handoff yet?", "muted", centred=True),
            row(STRETCH, *(button(*way) for way in others), STRETCH),
            gap=GAP + 2,
        )
        bottom.setContentsMargins(0, MARGIN, 0, 0)
        choosing = row(STRETCH, button(*choose, "primary"), STRETCH)
        self.setLayout(column(STRETCH, top, choosing, bottom, STRETCH, gap=MARGIN, margin=MARGIN))
