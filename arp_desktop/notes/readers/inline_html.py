"""What a reader sees of the HTML in a Markdown note. An HTML parser would mangle the Markdown around it."""

import html
import re

_TAG = re.compile(r"""<(/?)([a-zA-Z][\w.-]*+)((?:[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+)?)>""")
_INSTRUCTION = re.compile(r"<\?.*?(?:\?>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<![a-zA-Z-][^<>]*+>", re.DOTALL)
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
_NEVER_SHOWN = {"script", "style", "template", "noscript", "head", "iframe", "datalist", "dialog"}
_EMPTY = {"br", "hr", "img", "input", "meta", "link", "source", "embed", "wbr", "col", "area", "track"}
_BLOCKS = re.compile(r"p|div|br|hr|li|[uod]l|tr|table|h[1-6]|details|summary|blockquote|center|section|pre")
_INLINE = re.compile(r"[abisu]|span|em|strong|su[bp]|kbd|code|mark|small|font|ins|del|t[dh]|thead|tbody")


def without_html(text: str) -> str:
    if "<" not in text:
        return text
    text = _INSTRUCTION.sub("", text)
    kept: list[str] = []
    position = 0
    hidden, depth = "", 0
    tags = list(_TAG.finditer(text))
    closed = {tag[2].lower() for tag in tags if tag[1]}
    for tag in tags:
        closes, name, attributes = tag[1], tag[2].lower(), tag[3]
        is_empty = name in _EMPTY or (attributes.endswith("/") and tag[2][0].isupper())
        # As in "run tool <script>".
        if name in _NEVER_SHOWN and name not in closed and text[tag.start() - 1] == " " and not attributes:
            continue
        if depth:
            if name == hidden and not is_empty:
                depth += -1 if closes else 1
        else:
            kept += (text[position : tag.start()], _in_place_of(tag))
            if not closes and not is_empty and _hides(name, attributes):
                hidden, depth = name, 1
        position = tag.end()
    return "".join([*kept, "" if depth else text[position:]])


def _hides(name: str, attributes: str) -> bool:
    return bool(
        name in _NEVER_SHOWN
        or _HIDING_STYLE.search(html.unescape(attributes))
        or (_WHITE_TEXT.search(attributes) and not _COLOURED_GROUND.search(attributes))
        or _HIDING_WORD.search(_OTHER_VALUE.sub("", attributes))
    )


def _in_place_of(tag: re.Match[str]) -> str:
    name = tag[2].lower()
    if _BLOCKS.fullmatch(name):
        return "\n"
    if name in ("td", "th"):
        return " "
    is_markup = tag[1] or "=" in tag[3] or name in _EMPTY or _hides(name, tag[3])
    # `List<String>`, `<your name>` and `a <b and c> d` are text.
    return "" if is_markup or (_INLINE.fullmatch(name) and not tag[3]) else tag[0]
