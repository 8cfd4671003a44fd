"""Spacing and colours. Colours are mixed from the system's palette, so they follow light and dark."""

from enum import StrEnum
from importlib.resources import files
from pathlib import Path

from PySide6.QtGui import QColor, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

TIGHT = 4
GAP = 8
WIDE = 16
MARGIN = 24
SCROLL_BAR = 10


class Tone(StrEnum):
    NEUTRAL = "neutral"
    INFO = "info"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


# On light, and on dark.
_HUES = {
    Tone.INFO: ("#2459c8", "#8ab4ff"),
    Tone.GOOD: ("#17703c", "#62cf8d"),
    Tone.WARNING: ("#8f5400", "#f0b849"),
    Tone.BAD: ("#b92a25", "#ff8f87"),
}
ACCENT = "#2f66d8"
ICONS = Path(str(files("arp_desktop.resources") / "icons"))


def is_dark() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128


def colour(tone: Tone) -> QColor:
    """Returns the tone's colour for text."""
    return shade(0.66) if tone is Tone.NEUTRAL else QColor(_HUES[tone][is_dark()])


def tint(tone: Tone, strength: float = 0.12) -> QColor:
    """Returns a background for text of that tone."""
    # The brown that is readable on light would make a muddy background.
    hue = QColor("#f0a010") if tone is Tone.WARNING else colour(tone)
    return _mix(shade(0), hue, strength)


def shade(strength: float) -> QColor:
    """Returns a grey, from a card's background at 0 to the text's colour at 1."""
    palette = QApplication.palette()
    return _mix(palette.color(QPalette.ColorRole.Base), palette.color(QPalette.ColorRole.Text), strength)


def restyle(widget: QWidget, **properties: str | bool) -> None:
    """Sets properties that the style sheet selects by."""
    for name, value in properties.items():
        if widget.property(name) != value:
            widget.setProperty(name, value)
            widget.style().unpolish(widget)
            widget.style().polish(widget)


def apply_theme(app: QApplication) -> None:
    """Sets the app's style sheet from its palette. Call it again when the palette changes."""
    sheet = _style_sheet(app.font().pointSizeF())
    if sheet != app.styleSheet():
        app.setStyleSheet(sheet)


def _mix(start: QColor, end: QColor, part: float) -> QColor:
    pairs = (start.red(), end.red()), (start.green(), end.green()), (start.blue(), end.blue())
    red, green, blue = (round(a + (b - a) * part) for a, b in pairs)
    return QColor(red, green, blue)


def _style_sheet(points: float) -> str:
    card, page, side, line, edge, faint, text = (
        shade(strength).name() for strength in (0, 0.02, 0.055, 0.13, 0.24, 0.42, 1)
    )
    muted, chosen, bad = colour(Tone.NEUTRAL).name(), tint(Tone.INFO, 0.16).name(), colour(Tone.BAD).name()
    ring, icons = _mix(QColor(ACCENT), shade(1), 0.5).name(), ICONS.as_posix()
    # On dark the accent is too faint for a thin line, and a dialog casts no shadow to stand out by.
    focus, raised = colour(Tone.INFO).name(), side if is_dark() else page
    fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    tones = "".join(
        f"""
        QLabel[tone="{tone}"] {{ color: {colour(tone).name()}; }}
        QLabel[kind="chip"][tone="{tone}"] {{ background: {tint(tone).name()}; }}
        QFrame[kind="banner"][tone="{tone}"] {{
            background: {tint(tone, 0.09).name()}; border: 1px solid {tint(tone, 0.3).name()}; }}
        """
        for tone in Tone
    )
    return f"""
        QMainWindow, QFrame[kind="page"] {{ background: {page}; }}
        QDialog {{ background: {raised}; }}
        QScrollArea, QWidget[kind="scrolled"] {{ background: transparent; border: none; }}
        QFrame[kind="sidebar"] {{ background: {side}; border-right: 1px solid {line}; }}
        QFrame[kind="guide"] {{ background: {tint(Tone.INFO, 0.09).name()}; border-top: 1px solid {line}; }}
        QFrame[kind="card"] {{ background: {card}; border: 1px solid {line}; border-radius: 8px; }}
        QFrame[kind="banner"] {{ border-radius: 8px; }}
        QFrame[kind="rule"] {{ background: {line}; min-height: 1px; max-height: 1px; }}
        QFrame[kind="drop"] {{ border: 2px dashed {edge}; border-radius: 14px; }}
        QFrame[kind="dropping"] {{ background: {chosen}; border: 2px dashed {focus}; border-radius: 14px; }}

        QLabel[kind="title"] {{ font-size: {points * 1.55:.1f}pt; font-weight: 600; }}
        QLabel[kind="heading"] {{ font-size: {points * 1.12:.1f}pt; font-weight: 600; }}
        QLabel[kind="strong"] {{ font-weight: 600; }}
        QLabel[kind="muted"] {{ color: {muted}; }}
        QLabel[kind="code"] {{ font-family: "{fixed}"; }}
        QLabel[kind="chip"] {{ border-radius: 8px; padding: 2px 8px; font-size: {points * 0.92:.1f}pt; }}
        {tones}

        QPushButton {{ background: {card}; color: {text}; border: 1px solid {edge}; border-radius: 6px;
            padding: 6px 14px; outline: none; }}
        QPushButton:hover {{ background: {side}; }}
        QPushButton:pressed, QPushButton:checked {{ background: {line}; }}
        QPushButton[kind="primary"] {{ background: {ACCENT}; border-color: {ACCENT}; color: white; }}
        QPushButton[kind="primary"]:hover {{ background: #2858bd; }}
        QPushButton[kind="danger"] {{ color: {bad}; }}
        QPushButton[kind="link"] {{ background: transparent; border: none; border-radius: 2px; padding: 3px 0;
            color: {colour(Tone.INFO).name()}; }}
        QPushButton[kind="link"]:hover {{ text-decoration: underline; }}
        QPushButton[kind="link"]:focus {{ background: {chosen}; text-decoration: underline; }}
        QPushButton[kind="normal"]:focus, QPushButton[kind="danger"]:focus {{
            border: 2px solid {focus}; padding: 5px 13px; }}
        QPushButton[kind="primary"]:focus {{ border: 2px solid {ring}; padding: 5px 13px; }}
        QPushButton[kind]:disabled, QPushButton:disabled {{
            background: {side}; border-color: {line}; color: {faint}; }}

        QLineEdit, QPlainTextEdit {{ background: {card}; border: 1px solid {edge}; border-radius: 6px;
            padding: 5px 6px; }}
        QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {focus}; }}
        QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
        QAbstractSpinBox {{ min-height: 26px; }}
        QComboBox {{ background: {card}; color: {text}; border: 1px solid {edge}; border-radius: 6px;
            padding: 5px 8px; combobox-popup: 0; }}
        QComboBox:focus {{ border-color: {focus}; }}
        QComboBox:disabled {{ background: {side}; border-color: {line}; color: {faint}; }}
        QComboBox::drop-down {{ border: none; width: 22px; }}
        QComboBox::down-arrow {{ image: url("{icons}/chevron.svg"); width: 10px; height: 10px; }}
        QComboBox QAbstractItemView {{ background: {card}; border: 1px solid {edge}; outline: none;
            selection-background-color: {chosen}; selection-color: {text}; }}
        QCheckBox, QRadioButton {{ spacing: {GAP}px; }}
        QCheckBox::indicator, QRadioButton::indicator, QListWidget::indicator {{
            width: 14px; height: 14px; background: {card}; border: 1px solid {muted}; border-radius: 4px; }}
        QRadioButton::indicator {{ border-radius: 8px; }}
        QCheckBox::indicator:checked, QRadioButton::indicator:checked, QListWidget::indicator:checked {{
            background: {ACCENT}; border-color: {ACCENT}; image: url("{icons}/tick.svg"); }}
        QRadioButton::indicator:checked {{ image: url("{icons}/dot.svg"); }}
        QCheckBox::indicator:focus, QRadioButton::indicator:focus {{
            width: 12px; height: 12px; border: 2px solid {ring}; }}
        QCheckBox::indicator:disabled, QRadioButton::indicator:disabled, QListWidget::indicator:disabled {{
            background: {edge}; border-color: {edge}; }}

        QTableView {{ background: {card}; border: 1px solid {line}; border-radius: 8px; }}
        QListWidget {{ background: transparent; border: none; outline: none; }}
        QListWidget::item {{ border: 1px solid transparent; border-radius: 6px; }}
        QListWidget::item:selected {{ background: {chosen}; }}
        QListWidget::item:focus {{ border-color: {focus}; }}
        QListWidget[kind="ticks"] {{ background: {card}; border: 1px solid {line}; border-radius: 8px; }}
        QListWidget[kind="ticks"]::item {{ padding: {TIGHT}px; color: {text}; }}
        QSplitter::handle {{ background: transparent; }}

        QTabBar {{ outline: none; }}
        QTabBar::tab {{ background: transparent; color: {muted}; padding: 8px 2px; margin-right: 20px;
            border: none; border-bottom: 2px solid transparent; }}
        QTabBar::tab:hover {{ color: {text}; }}
        QTabBar::tab:disabled {{ color: {edge}; }}
        QTabBar::tab:selected {{ color: {text}; border-bottom-color: {focus}; }}
        QTabBar::tab:selected:focus {{ background: {chosen}; }}

        QScrollBar {{ background: transparent; }}
        QScrollBar:vertical {{ width: {SCROLL_BAR}px; }}
        QScrollBar:horizontal {{ height: {SCROLL_BAR}px; }}
        QScrollBar::handle {{ background: {edge}; border-radius: 3px; margin: 2px;
            min-height: 24px; min-width: 6px; }}
        QScrollBar[keys="true"]::handle {{ background: {focus}; }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
        QProgressBar {{ background: {line}; border: none; border-radius: 2px; max-height: 4px; }}
        QProgressBar::chunk {{ background: {ACCENT}; border-radius: 2px; }}
    """
