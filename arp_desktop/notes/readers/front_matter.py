"""A note's front matter: its fields, and where the block starts and ends.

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


# Editors turn three hyphens into dashes or stars, or escape them.
_RULE = r"[\u200b\u200e\u200f\\]?(?:[-–—]{2,}+|[–—]|\+{3,}+|;;;|\*\*\*)"
_OPENING = re.compile(rf"^[^\S\n]*+{_RULE}[ \t]*+(?:ya?ml|toml|json)?[^\S\n]*+\n", re.MULTILINE)
_CLOSING = re.compile(rf"^(?:{_RULE}|\.\.\.|…| {{1,3}}---)[^\S\n]*+$\n?", re.MULTILINE)
_JSON = re.compile(r'\{\s*+"(?:.*\}[ \t]*+\n|(?s:.*?)\n\}[ \t]*+\n)(?=\s*+\S)')
_LOGSEQ = re.compile(r"(?:- )?(?:[ \t]*+[\w.-]++::(?: .*)?(?:\n|\Z))++")
_ORG = re.compile(r"(?:(?:#\+\w++:|:[\w-]++:|# ).*+(?:\n++|\Z))++")
_RST = re.compile(r"^(?::[\w -]++:(?: .*+)?(?:\n|\Z)(?:[ \t]++\S.*+\n)*+)++", re.MULTILINE)
_MULTIMARKDOWN = re.compile(r"(?:\w[\w -]{0,30}+:.*+\n(?:[ \t]++\S.*+\n)*+){2,}+(?=\s++\S)")
_NEVER_OPENED = re.compile(r"(?:[a-z][\w-]*+:.*+\n(?:[ \t]*+- .*+\n)*+)++(?=---[ \t]*+\n)")
_HEADINGS = re.compile(r"(?:\s*+(?:#{1,6} .*+|.++\n[=~-]{3,}+(?=\n))){0,2}\s*+")
# What tells front matter from prose with a colon in it.
_USUAL_KEY = re.compile(
    r"^\W{0,8}(?:title|tags?|keywords|alias(?:es)?|project(?:_id)?|classification|tier|private|draft|publish"
    r"|layout|slug)[\"' ]{0,8}(?:[:=]|(?<= )(?:true|false)$)",
    re.IGNORECASE | re.MULTILINE,
)
_PROSE_PARAGRAPH = re.compile(r"\n\n[^\W\d][^:=\n]*+$", re.MULTILINE)


def split(text: str, suffix: str) -> tuple[list[Field], str]:
    """The front matter at the very top, and the rest."""
    top = text.lstrip()
    if _NEVER_OPENED.match(top):
        top = f"---\n{top}"
    if opening := _OPENING.match(top):
        closing = _CLOSING.search(top, opening.end())
        block = top[opening.end() : closing.start()] if closing else ""
        # With prose in it, it may be the owner's text. `take_misplaced` hides it and erases nothing.
        if closing and _may_be_fields(block) and not _PROSE_PARAGRAPH.search(block):
            return fields_in(block), top[closing.end() :]
    elif bare := _unfenced(top, suffix):
        return fields_in(bare[0]), top[bare.end() :]
    return [], text


def take_misplaced(text: str, suffix: str) -> tuple[list[Field], str]:
    """Front matter that is unclosed, or stands below a heading or further down, and the text without it."""
    headings = _HEADINGS.match(text)
    top = headings.end() if headings else 0
    fields: list[Field] = []
    if bare := (_RST if suffix == ".rst" else _LOGSEQ).match(text, top):
        fields = fields_in(bare[0])
        # Under a heading, `key:: value` is part of the page.
        if suffix == ".rst" or not text[:top].strip():
            text = text[:top] + text[bare.end() :]
    kept, position, searched = [], 0, 0
    while opening := _OPENING.search(text, searched):
        start, at_top = opening.end(), opening.start() <= top
        closing = _CLOSING.search(text, start)
        block = text[start : closing.start()] if closing else ""
        run = _run_of_fields(text, start, closing.start() if closing else len(text))
        only_fields = bool(block.strip()) and not block[len(run) :].strip()
        is_first = at_top and not text[: opening.start()].strip()
        if closing and (
            (is_first and _may_be_fields(block))
            or (
                only_fields and (_USUAL_KEY.search(block) or run[:1].islower() or (at_top and run[0] != "\n"))
            )
        ):
            searched = closing.end()
        elif run and (is_first or (at_top and _USUAL_KEY.search(run))):
            block, searched = run, start + len(run)
        else:
            searched = max(start + len(run), closing.start() if closing else len(text))
            continue
        fields += (field._replace(of_note=field.of_note and at_top) for field in fields_in(block))
        kept.append(text[position : opening.start()])
        position = searched
    return fields, "\n".join([*kept, text[position:]])


def _unfenced(top: str, suffix: str) -> re.Match[str] | None:
    if suffix == ".org":
        return _ORG.match(top)
    if suffix == ".rst":
        return _RST.match(top)
    if found := _LOGSEQ.match(top) or _JSON.match(top):
        return found
    # "Date: Monday" and "Present: Anna" open the minutes of a meeting, and are part of them.
    found = _MULTIMARKDOWN.match(top) if suffix else None
    return found if found and re.search(r"(?im)^(?:title|tags|keywords):", found[0]) else None


def _may_be_fields(block: str) -> bool:
    lines = [line for line in map(str.strip, block.split("\n")) if line and not line.startswith("#")]
    if not lines:
        return not block.strip() or not block.startswith("\n")
    return bool(
        lines[0].startswith("{")
        or FIELD_LINE.match(lines[0])
        or _USUAL_KEY.search(block)
        or any(line[0].islower() and FIELD_LINE.match(line) for line in lines)
    )


def _run_of_fields(text: str, start: int, end: int) -> str:
    """The lines from `start` that read as fields. After a blank line it takes a lower-case key to go on."""
    length, taken, after_blank = 0, 0, False
    for line in text[start:end].split("\n"):
        length += len(line) + 1
        if not line.strip():
            after_blank = bool(taken)
            continue
        if after_blank:
            goes_on = bool(FIELD_LINE.match(line) and (line[0].islower() or _USUAL_KEY.match(line)))
        else:
            goes_on = bool(FIELD_LINE.match(line.lstrip()) or (taken and line[0] in " \t-[]#"))
        if not goes_on:
            break
        taken, after_blank = length, False
    return text[start : min(start + taken, end)]
