"""The fields of a block of front matter.

YAML, TOML, JSON and Logseq's properties are read by one forgiving rule, because a mark must count in a block
that their own parsers refuse. Values stay as written: a project called 2026.10 or No is no number or truth.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple


class Field(NamedTuple):
    """Each item of a list is a field of its own."""

    # With its parent's before it, as in `params.private`.
    key: str
    value: str
    # One that is nested, or stands far down the note, may be about something else. It can only narrow.
    of_note: bool = True


_INVISIBLE = r"\xad\u200b-\u200f\u2060"
_KEY = rf"""["'“”‘’{_INVISIBLE}]?+(\w[\w .$/{_INVISIBLE}-]{{0,63}}+)["'“”‘’]?+\s*+(?:::|:(?!//)|=|：)"""
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""
# These items of a list have a colon, and no key: `- "Re: tea"`, `- 10:30`.
_MERE_ITEM = rf"- ++(?:(?:{_QUOTED})(?! *+:)|[^:=]*+[:=]:?+(?!true|false)\S)"
FIELD_LINE = re.compile(rf"(?!{_MERE_ITEM})(?:[-*] ++|\#\+|:)?{_KEY}[ \t]*+(.*)")
_COLON_LEFT_OUT = re.compile(r"([\w-]++) ++(true|false|yes|no)$", re.IGNORECASE)
_QUOTED_VALUE = re.compile(rf"({_QUOTED})[ \t]*+,?[ \t]*+(?:#.*)?")
_ITEM = re.compile(rf"{_QUOTED}|\[\[[^\[\]]*+\]\]|[^\s,\[\]{{}}][^,\[\]{{}}]*+")
_INNER_FIELD = re.compile(rf"[{{,]\s*+{_KEY}\s*+(\[[^\[\]]*+\]|[^,{{}}\[]*+)")
_TABLE = re.compile(r"\[\[?([\w.-]++)\]\]?")
_LONG_TEXT = re.compile(r"[|>][+\d-]{0,2}(?: ++#.*)?")


def fields_in(block: str) -> list[Field]:
    if block.lstrip().startswith("{"):
        try:
            return list(_json_fields("", json.loads(block, object_pairs_hook=tuple, parse_float=str)))
        except (ValueError, RecursionError):
            block = block.replace(", ", ",\n").replace("{", "\n").replace("}", "\n")
    return [field for entry in _entries(block) for field in entry.fields()]


def _json_fields(key: str, value: object) -> Iterator[Field]:
    if isinstance(value, tuple):
        for name, inner in value:
            yield from _json_fields(f"{key[-64:]}.{name}" if key else name, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _json_fields(key, item)
    else:
        yield Field(key, "" if value is None else str(value), "." not in key)


class _Entry(NamedTuple):
    key: str
    indent: int
    # What follows the key on its line, and then the lines below it that have no key.
    lines: list[str]

    def fields(self) -> Iterator[Field]:
        first, *rest = self.lines
        written = " ".join(self.lines).strip()
        if self.key.lower() == "tags" and first[:1].isalpha() and "," not in first:
            # One tag to us, but several to Jekyll, and any of them may be a mark.
            yield from (Field(self.key, word, False) for word in first.split())
        if _LONG_TEXT.fullmatch(first):
            values = [" ".join(rest)]
        elif written.startswith(("[", "{")) and not written.startswith("{{"):
            written = " ".join(map(_uncommented, self.lines))
            for key, inner in _INNER_FIELD.findall(written):
                yield from (Field(f"{self.key}.{key}", item, False) for item in _items(inner))
            values = [""] if written.lstrip().startswith("{") else _items(written)
        elif rest and rest[0].startswith("-"):
            values = [_scalar(line.removeprefix("-").strip()) for line in self.lines if line]
        else:
            values = [_scalar(written)]
        for value in values:
            yield Field(self.key, value, "." not in self.key)


def _entries(block: str) -> list[_Entry]:
    entries: list[_Entry] = []
    parents: list[_Entry] = []
    remarks: list[_Entry] = []
    table = ""
    for line in block.split("\n"):
        written = line.strip()
        if not written:
            continue
        indent = len(line) - len(line.lstrip())
        last = entries[-1] if entries else None
        if last and indent > last.indent and _LONG_TEXT.fullmatch(last.lines[0]):
            last.lines.append(written)
        elif field := FIELD_LINE.match(written) or _COLON_LEFT_OUT.match(written):
            # YAML lets a list stand level with its key.
            indent += 2 * written.startswith("- ")
            while parents and parents[-1].indent >= indent:
                parents.pop()
            parent = parents[-1].key[-64:] if parents else table
            key = field[1].strip()
            entries.append(_Entry(f"{parent}.{key}" if parent else key, indent, [field[2]]))
            parents.append(entries[-1])
        elif not indent and (header := _TABLE.fullmatch(written)):
            table = header[1][-64:]
        elif last and (indent or written[0] in "-]") and not written.startswith("# "):
            last.lines.append(written)
        else:
            # A comment or a line with no key may be a banner.
            remarks.append(_Entry("label", 0, [written.lstrip("# ")]))
    return entries + remarks


def _items(written: str) -> list[str]:
    return [_scalar(item.strip()) for item in _ITEM.findall(written)] or [""]


def _uncommented(written: str) -> str:
    """`#private` is a comment to YAML, and a tag to whoever wrote it."""
    return written if written.endswith("]") else written.partition(" # ")[0]


def _scalar(written: str) -> str:
    if quoted := _QUOTED_VALUE.fullmatch(written):
        if written[0] == "'":
            return quoted[1][1:-1].replace("''", "'")
        try:
            return str(json.loads(quoted[1]))
        except ValueError:
            return quoted[1][1:-1]
    written = f" {written}".partition(" # ")[0].strip()
    if written.startswith(("“", "‘")):
        return written.strip("“”‘’")
    return "" if written in ("~", "null", "Null", "NULL") else written
