"""The HTML within a Markdown note: which of it is markup, and what that hides."""

import html
import re
from collections import defaultdict

from arp_desktop.notes.readers import limits, tidying
from arp_desktop.notes.readers.markdown import Page, stands_apart

_TAG = re.compile(r"""<(/?)([a-zA-Z][\w.-]*+)((?:[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+)?)>""")
_QUOTED = re.compile(r"""=\s*+(?:"[^"]*+"|'[^']*+')""")
_ATTRIBUTE = re.compile(r"""\s++[\w:-]++=["'{]""")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
# Each pair of groups is an opening and, if it is never closed, all that follows it.
# Neither `<?>` nor `List<? extends Note>` opens anything.
_INSTRUCTION = re.compile(
    r"""(<\?(?:[a-z]++|=|(?<![^\n>]<\?)(?!>))) (?:.*?\?>|(.*)) | (<!\[CDATA\[) (?:.*?\]\]>|(.*))
    | <\?(?!>|[ ](?:extends|super)[ ])(?:(?!<\?).)*?\?> | <![a-z-][^<>]*+>""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_HIDING_STYLE = re.compile(
    r"""display["':\s]++none|visibility["':\s]++(?:hidden|collapse)|[^-]color["':\s]++transparent
    |(?:font-?size|opacity|max-height)["':\s]++0(?:\.0++)?+(?![.\d])|(?:left|top|indent)["':\s]++-\d{4}""",
    re.IGNORECASE | re.VERBOSE,
)
_WHITE = r"""["'=:\s]++(?:white|\#fff(?:fff)?)\b"""
_WHITE_TEXT = re.compile(rf"(?<![\w-])color{_WHITE}", re.IGNORECASE)
_COLOURED_GROUND = re.compile(rf"(?:background(?:-?color)?+|bgcolor)(?!{_WHITE})", re.IGNORECASE)
_HIDING_WORD = re.compile(r"(?<![\w-])(?:hidden|d-none|sr-only|visually-hidden)(?![\w-])", re.IGNORECASE)
_OTHER_VALUE = re.compile(r"""(?<!class)(?<!classname)=\s*+(?:"[^"]*+"|'[^']*+')""", re.IGNORECASE)
_STYLED = re.compile(
    r"^<(?:style|(?:link|dialog|svg)\s)|[\s/\"'](?:style|(?:bg)?color|background|text|link)\s*+=",
    re.IGNORECASE,
)
# An HTML parser does not read what follows these as tags and text.
_NOT_PARSED = re.compile("script|template|title|textarea|select|xmp|plaintext|frameset|no[efs].*")
# A browser does not show the plain text within these.
_SHOWS_NO_TEXT = re.compile("iframe|svg|math|video|audio|object|canvas|meter|progress")
_NEVER_SHOWN = {"script", "style", "template", "noscript", "head", "iframe", "datalist", "dialog"}
_EMPTY = {"br", "hr", "img", "input", "meta", "link", "source", "embed", "wbr", "col", "area", "track"}
_BLOCKS = re.compile(r"p|div|br|hr|li|[uod]l|tr|table|h[1-6]|details|summary|blockquote|center|section|pre")
_TABLE_TAGS = {
    "table": tidying.TABLE,
    "/table": tidying.TABLE_END,
    "tr": tidying.ROW,
    "td": tidying.CELL,
    "th": tidying.CELL,
}
_INLINE = re.compile(r"[abisu]|span|em|strong|su[bp]|kbd|code|mark|small|font|ins|del|t[dh]|thead|tbody")


def without_html(text: str, page: Page, suffix: str) -> str:
    """Less the tags, and what they hide. An HTML parser would mangle the Markdown around them."""
    if "<" not in text:
        return text
    text = _without_instructions(text, page)
    if suffix == ".mdx":
        text = _TAG.sub(_closed_by_its_slash, text)
    if page.reads_on:
        text = _without_unclosed(text)
    kept: list[str] = []
    position = 0
    hidden, depth = "", 0
    tags = _tags(text)
    unseen = _hidden_by_styles(text, tags, page) if any(_STYLED.search(tag[0]) for tag in tags) else set()
    for tag in tags:
        closes, name, attributes = tag[1], tag[2].lower(), tag[3]
        before, is_seen = text[position : tag.start()], not depth and position not in unseen
        # People hide a tag such as #private from readers, and still mean it.
        if not is_seen and name not in ("script", "style"):
            page.comments.append(before)
        if depth:
            if name == hidden and not _is_empty(tag):
                depth += -1 if closes else 1
        else:
            kept += (before if is_seen or before.isspace() else "", _in_place_of(tag, is_seen=is_seen))
            if not closes and not _is_empty(tag) and _hides(name, attributes):
                hidden, depth = name, 1
        position = tag.end()
    if depth or position in unseen:
        page.comments.append(text[position:])
        if names := [hidden] if depth else [tag[2].lower() for tag in _unclosed(tags)]:
            # A stray comment may have cut off the tag's end.
            page.unclosed = page.unclosed or f"<{names[0]}>"
        return "".join(kept)
    return "".join([*kept, text[position:]])


def _without_instructions(text: str, page: Page) -> str:
    def kept(found: re.Match[str]) -> str:
        if found[2] is None and found[4] is None:
            return ""
        page.unclosed = found[1] or found[3]
        return found[0] if page.reads_on else ""

    return _INSTRUCTION.sub(kept, text)


def _tags(text: str) -> list[re.Match[str]]:
    found = list(_TAG.finditer(text))
    closed = {tag[2].lower() for tag in found if tag[1]}
    return [tag for tag in found if not _is_prose(tag, closed)]


def _is_prose(tag: re.Match[str], closed: set[str]) -> bool:
    """As in "run tool <script>" and `List<Template>`, or a < whose next > is paragraphs away."""
    name, attributes = tag[2].lower(), tag[3]
    if stands_apart(tag.string, tag.start()):
        return False
    if name in _NEVER_SHOWN and name not in closed and not attributes:
        return True
    if name in closed or _ATTRIBUTE.match(attributes):
        return False
    return bool(_BLANK_LINE.search(_QUOTED.sub("", attributes)))


def _unclosed(tags: list[re.Match[str]]) -> list[re.Match[str]]:
    """The openings that nothing closes, and that may hide what follows."""
    still_open: dict[str, list[re.Match[str]]] = defaultdict(list)
    for tag in tags:
        if tag[1]:
            del still_open[tag[2].lower()][-1:]
        elif not _is_empty(tag):
            still_open[tag[2].lower()].append(tag)
    left = sorted((tag for each in still_open.values() for tag in each), key=re.Match.start)
    return [tag for tag in left if _hides(tag[2].lower(), tag[3]) or _STYLED.search(tag[0])]


def _without_unclosed(text: str) -> str:
    starts = {tag.start() for tag in _unclosed(_tags(text))}
    return _TAG.sub(lambda tag: "" if tag.start() in starts else tag[0], text)


def _closed_by_its_slash(tag: re.Match[str]) -> str:
    """In MDX, `<iframe />` is whole."""
    return f"{tag[0]}</{tag[2]}>" if tag[3].endswith("/") and not _is_empty(tag) else tag[0]


def _is_empty(tag: re.Match[str]) -> bool:
    return tag[2].lower() in _EMPTY or _is_empty_component(tag)


def _is_empty_component(tag: re.Match[str]) -> bool:
    """As MDX's `<Chart />`. HTML ignores that slash."""
    return tag[3].endswith("/") and tag[2][0].isupper()


def _hides(name: str, attributes: str) -> bool:
    return bool(
        name in _NEVER_SHOWN
        or _HIDING_STYLE.search(html.unescape(attributes))
        or (_WHITE_TEXT.search(attributes) and not _COLOURED_GROUND.search(attributes))
        or _HIDING_WORD.search(_OTHER_VALUE.sub("", attributes))
    )


def _hidden_by_styles(text: str, tags: list[re.Match[str]], page: Page) -> set[int]:
    """Where each stretch between two tags starts, if a web page would hide it.

    The libraries load only for a note that has a style.
    """
    from arp_desktop.notes.readers.markdown_styles import Stretch, unseen_stretches

    pieces: list[str | Stretch] = [Stretch(0, page.with_code(text[: tags[0].start()]))]
    in_sheet = False
    closed = {tag[2].lower() for tag in tags if tag[1]}
    last_sheet_end = max((tag.start() for tag in tags if tag[1] and tag[2].lower() == "style"), default=0)
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(text)], strict=True):
        name, stretch = tag[2].lower(), text[tag.end() : end]
        if name == "style":
            in_sheet = not tag[1] and tag.start() < last_sheet_end
        if _SHOWS_NO_TEXT.fullmatch(name) and name not in closed:
            # As in `Promise<object>`. It must not swallow the rest of the note, but its styles may hide that.
            heir = "" if tag[3].endswith("/") else f"<span{tag[3]}>"
            pieces.append(f"{tag[0]}</{name}>{heir}")
        elif not (_NOT_PARSED.fullmatch(name) or _is_empty_component(tag)):
            pieces.append(tag[0] if name != "style" or in_sheet else "</style>")
        pieces.append(stretch if in_sheet else Stretch(tag.end(), page.with_code(stretch)))
    try:
        unseen, doubts = unseen_stretches(pieces)
    except RecursionError:
        raise limits.refusal("is nested too deeply") from None
    page.doubts |= doubts
    return unseen


def _in_place_of(tag: re.Match[str], *, is_seen: bool) -> str:
    name = tag[2].lower()
    if sign := _TABLE_TAGS.get(tag[1] + name):
        return f"\n{sign}\n"
    if _BLOCKS.fullmatch(name):
        return "\n"
    if name in ("td", "th"):
        return " "
    is_markup = not is_seen or tag[1] or "=" in tag[3] or name in _EMPTY or _hides(name, tag[3])
    # `List<String>`, `<your name>` and `a <b and c> d` are text.
    return "" if is_markup or (_INLINE.fullmatch(name) and not tag[3]) else tag[0]
