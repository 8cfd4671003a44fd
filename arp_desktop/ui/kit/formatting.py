"""Times, as text for the owner to read."""

from PySide6.QtCore import QDateTime, QLocale


def day(at: float) -> str:
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)), "d MMM yyyy")


def clock(at: float) -> str:
    """Formats the time of day in the owner's zone and style."""
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)).time(), QLocale.FormatType.ShortFormat)


def exact(at: float) -> str:
    return f"{day(at)}, {clock(at)}"
