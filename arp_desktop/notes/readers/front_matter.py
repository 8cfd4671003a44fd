"""Where a note's front matter starts and ends."""

import re

from arp_desktop.notes.readers.fields import FIELD_LINE, Field, fields_in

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
