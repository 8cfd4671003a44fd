"""The app's icon, and the tray's icon for each state."""

from functools import cache

from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon

from arp_desktop.control.status import State
from arp_desktop.ui.kit.theme import ICONS, Tone

APP_ICON = ICONS / "app.svg"
# Panels of 16, 22 and 24 points, at one to three pixels a point.
_SIZES = (16, 22, 24, 32, 44, 48, 64, 72)

STATE_TONES = {
    State.ONLINE: Tone.GOOD,
    State.CONNECTING: Tone.INFO,
    State.PAUSED: Tone.NEUTRAL,
    State.PROBLEM: Tone.BAD,
    State.NEEDS_YOU: Tone.WARNING,
}


def app_icon() -> QIcon:
    return QIcon(str(APP_ICON))


@cache
def state_icon(state: State) -> QIcon:
    """Draws the icon at every size, since a D-Bus tray is sent only the sizes that an icon lists."""
    drawing, icon = QIcon(str(ICONS / f"tray-{state.replace(' ', '-')}.svg")), QIcon()
    for size in _SIZES:
        icon.addPixmap(drawing.pixmap(QSize(size, size), 1))
    return icon
