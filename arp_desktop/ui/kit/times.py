"""Times as people say them."""

import time

from PySide6.QtCore import QDateTime, QLocale

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def relative(at: float) -> str:
    """Such as "just now", "5 minutes ago" or "in 30 days"."""
    ahead = at - time.time()
    for unit, seconds in _UNITS:
        if abs(ahead) >= seconds:
            count = round(abs(ahead) / seconds)
            span = f"{count} {unit}{'' if count == 1 else 's'}"
            return f"in {span}" if ahead > 0 else f"{span} ago"
    return "in under a minute" if ahead > 1 else "just now"


def day(at: float) -> str:
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)), "d MMM yyyy")


def clock(at: float) -> str:
    """In the owner's time zone and format."""
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(at)).time(), QLocale.FormatType.ShortFormat)


def exact(at: float) -> str:
    return f"{day(at)}, {clock(at)}"
