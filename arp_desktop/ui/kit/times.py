"""Times in the owner's own format."""

from PySide6.QtCore import QDateTime, QLocale


def day(at: float) -> str:
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)), "d MMM yyyy")


def clock(at: float) -> str:
    """In the owner's time zone and format."""
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)).time(), QLocale.FormatType.ShortFormat)


def exact(at: float) -> str:
    return f"{day(at)}, {clock(at)}"
