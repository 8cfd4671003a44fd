"""Small pieces of the sentences that owners read."""

import re
import time
from collections.abc import Iterable, Sequence

from arp_desktop.protocol.encoding import utc_time

DAY_S = 86400
_MOST_NAMES = 5
# The end of the year 3000, past which Windows cannot name a date.
_LAST_DATE = 32_535_000_000
# Persian words and many emoji are spelt with these.
_JOINERS = "\u200c\u200d"
_NEW_BLOCK = re.compile(r"\n(?=\s*[\n#>|*+-])|```.*")
_LINE_MARKS = re.compile(r"^(?:\s*(?:#{1,6} |>|[-*+] |\d{1,9}[.)] |\[[ xX]\] ))+")
_LINK = re.compile(r"!?\[\[(?:[^][|]*\|)?([^][]*)\]\]|!?\[([^][]*)\]\([^()]*\)")
_CODE_OR_WEB_LINK = re.compile(
    r"```.*?```|`[^`\n]*+`|!?\[([^][]*+)\]\((https?://(?:[^\s()]|\(\w*+\))++)\)", re.DOTALL
)
_EMPHASIS = re.compile(r"(?<!\w)(\*{1,3}|`|~~|==)(\S(?:.*?\S)?)\1(?!\w)")


def first_words(markdown: str) -> str:
    """Its first heading or paragraph as a reader sees it: with no marks of headings, links or stress."""
    opening = markdown.lstrip()[:400]
    first = next((each for each in _NEW_BLOCK.split(opening) if any(map(str.isalnum, each))), opening).strip()
    first = first.partition("\n")[0] if first.startswith("#") else first
    return " ".join(_EMPHASIS.sub(r"\2", _LINK.sub(r"\1\2", _LINE_MARKS.sub("", first))).split())


def with_addresses_below(markdown: str) -> str:
    """For where Markdown is shown as it is, and an address would break up its sentence."""
    below: dict[str, str] = {}

    def label(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        below.setdefault(found[2], " ".join(found[1].split()))
        return found[1]

    text = _CODE_OR_WEB_LINK.sub(label, markdown)
    listed = "\n".join(f"{words}: {address}" if words else address for address, words in below.items())
    return f"{text}\n\n{listed}" if listed else text


def one_line(text: str, most: int = 200) -> str:
    """Someone else's text, unable to start a line of its own or to turn the writing around."""
    read = text[: most * 4]
    line = " ".join("".join(c if c.isprintable() or c in _JOINERS else " " for c in read).split())
    return line if len(line) <= most and read == text else f"{line[: most - 1]}…"


def escaped(text: str) -> str:
    """For a log: nothing is lost, and nothing starts a line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def storable(text: str) -> str:
    """Without halves of surrogate pairs, which file names and escapes can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def joined(words: Iterable[str], last_by: str = "and") -> str:
    """Anna, Bob and Carol"""
    *others, last = words
    return f"{', '.join(others)} {last_by} {last}" if others else last


def abridged(names: Sequence[str]) -> str:
    """Anna, Bob and 48 others"""
    return joined(names if len(names) <= _MOST_NAMES else [*names[:2], f"{len(names) - 2:,} others"])


def as_typed(value: object) -> str:
    return (
        ", ".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
    )


def tier_words(tiers: Iterable[str]) -> str:
    return " and ".join("personal" if tier == "pii" else tier for tier in tiers)


def only_words(shared: Sequence[str]) -> str:
    if not shared:
        return "No project is shared."
    return f"Only {joined(shared)} {'is' if len(shared) == 1 else 'are'} shared."


def expiry_words(expires_at: float | None, now: float) -> str:
    if expires_at is None:
        return "No expiry is known."
    if expires_at <= now:
        return f"Expired on {_date(expires_at)}." if expires_at > DAY_S else "Expired."
    if expires_at > _LAST_DATE:
        return "Expires after the year 3000."
    return f"Expires on {_date(expires_at)}, in {span_words(expires_at - now)}."


def span_words(seconds: float) -> str:
    for unit, length in (("year", 365 * DAY_S), ("day", DAY_S), ("hour", 3600)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(1, round(seconds / 60)), "minute")


def ago_words(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{span_words(seconds)} ago"


def moment_words(at: float) -> str:
    """In this computer's time zone."""
    return f"{_date(at)} at {time.strftime('%H:%M', _local(at))}"


def _date(at: float) -> str:
    return time.strftime("%d %B %Y", _local(at)).lstrip("0")


def _local(at: float) -> time.struct_time:
    """In UTC for the years in which Windows knows no time zone."""
    return time.localtime(at) if DAY_S < at < _LAST_DATE else utc_time(at).timetuple()
