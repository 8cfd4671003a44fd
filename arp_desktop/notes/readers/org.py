"""What a reader of an exported Org note sees."""

import re

from arp_desktop.notes.readers.markdown import Page, file_name, link

_BLOCK = re.compile(
    r"^[ \t]*+#\+begin_(src|example|comment)\b(?s:.*?)(?:(^[ \t]*+#\+end_\1).*|\Z)"
    r"|^[ \t]*+:(?!end:)[\w-]++:[ \t]*+(?:\n(?![ \t]*+:[\w-]++:[ \t]*+$).*+)*+\n[ \t]*+:end:.*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT = re.compile(r"^[ \t]*+#(?:\+\w++:.*|[ \t].*|$)\n?|@@comment:(?s:.*?)(@@|\Z)", re.MULTILINE)
_VERBATIM = re.compile(r"^[ \t]*+: .*|(?<![^\s(])(?:=[^=\n]++=|~[^~\n]++~)", re.MULTILINE)
_HEADLINE = re.compile(r"^(\*++) ++(.*)", re.MULTILINE)
_TAGS = re.compile(r":(?:[\w@#%-]++:)++")
_COMMENTED_OUT = re.compile(r"(?:[A-Z]++ )??(?:\[#\w\] )?COMMENT\b")
_LINK = re.compile(r"\[\[([^\[\]]++)\](?:\[([^\[\]]++)\])?\]")


def rendered(text: str, page: Page) -> str:
    def without_block(block: re.Match[str]) -> str:
        if not block[1]:
            return page.hide(block)
        hides = block[1].lower() == "comment" or ":exports none" in block[0].partition("\n")[0]
        if block[2]:
            return page.hide(block) if hides else page.set_aside(block[0])
        opening = f"#+begin_{block[1]}"
        if hides and not page.reads_on:
            page.unclosed = opening
            return page.hide(block)
        # No later block of its kind is closed either, but those of other kinds may be.
        rest = re.sub(f"(?i){re.escape(opening)}", lambda found: page.set_aside(found[0]), block[0])
        return _BLOCK.sub(without_block, rest)

    def without_comment(comment: re.Match[str]) -> str:
        if comment[1] == "":
            page.unclosed = "@@comment:"
            if page.reads_on:
                return _COMMENT.sub(without_comment, comment[0].removeprefix("@@comment:"))
        return page.hide(comment)

    text = _COMMENT.sub(without_comment, _BLOCK.sub(without_block, text))
    text = _LINK.sub(lambda found: link(found[2] or file_name(found[1]), found[1]), text)
    return _VERBATIM.sub(lambda found: page.set_aside(found[0]), _exported_sections(text, page))


def _exported_sections(text: str, page: Page) -> str:
    opening, *pieces = _HEADLINE.split(text)
    kept, hidden_level = [opening], 0
    for stars, headline, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if 0 < hidden_level < len(stars):
            continue
        title, _, last = headline.replace("\t", " ").rstrip().rpartition(" ")
        title, tags = (title, last.split(":")) if _TAGS.fullmatch(last) else (headline, [])
        is_hidden = "noexport" in tags or "ARCHIVE" in tags or _COMMENTED_OUT.match(title)
        hidden_level = len(stars) if is_hidden else 0
        if not is_hidden:
            page.tags += tags
            kept.append(f"{'#' * min(len(stars), 6)} {title.rstrip()}{body}")
    return "".join(kept)
