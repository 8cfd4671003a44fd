"""What a reader of rendered Markdown sees.

Renderers disagree, and each has comments of its own. So this hides what any of them hides, and takes text for
code, in which nothing is hidden, only where that is beyond doubt.
"""

import re
from collections.abc import Callable

from arp_desktop.notes.readers import tidying
from arp_desktop.notes.readers.addresses import shareable_address
from arp_desktop.notes.readers.percent_comments import PercentComments

_PLACEHOLDER = re.compile(r"\0code(\d+)\0")


class Page:
    def __init__(self, *, reads_on: bool = False) -> None:
        # Whether to go past a comment or tag that is never closed. Otherwise it hides the rest of the note.
        self.reads_on = reads_on
        # The opening that has hidden the rest.
        self.unclosed = ""
        self.comments: list[str] = []
        # What its styles do that may hide text.
        self.doubts: set[str] = set()
        # Of Org's headlines.
        self.tags: list[str] = []
        self._code: list[str] = []

    def hide(self, comment: re.Match[str]) -> str:
        self.comments.append(comment[0])
        return ""

    def set_aside(self, code: str) -> str:
        """A placeholder, so that nothing in the code is taken for a comment, a link or a mark."""
        self._code.append(self.with_code(code))
        return f"\0code{len(self._code) - 1}\0"

    def with_code(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._code[int(found[1])], text) if self._code else text


_COMMENT_ENDS = {
    "<!--": re.compile(r"--!?>|[–—]>"),
    "{/*": re.compile(r"\*/\s*+\}"),
    "{{/*": re.compile(r"\*/[ -]*+\}\}"),
    "{%comment%}": re.compile(r"\{%-?\s*+endcomment\s*+-?%\}"),
    "{{<comment>}}": re.compile(r"\{\{<\s*+/comment\s*+>\}\}"),
    "{::comment}": re.compile(r"\{:/(?:comment)?\}"),
    "{#": re.compile(r"#\}"),
    "{%#": re.compile(r"%\}"),
    "<%#": re.compile("%>"),
    "{{!": re.compile(r"\}\}"),
    "{{!--": re.compile(r"--~?\}\}"),
    "{>>": re.compile(r"<<\}"),
    "{--": re.compile(r"--\}"),
    "#+begin_comment": re.compile(r"#\+end_comment", re.IGNORECASE),
}
# Editors turn two hyphens into a dash.
_COMMENT_ENDS["<!—"] = _COMMENT_ENDS["<!–"] = _COMMENT_ENDS["<!--"]
_OPENING = re.compile(
    r"\\[\\`]|``*+|~~~++|<!(?:--|[–—])|%%|\{\{?\s*+/\*|\{%-?\s*+comment\s*+-?%\}|\{::comment\}|\{>>"
    r"|\{--(?![a-z-]++\|)|\{\{<\s*+comment\s*+>\}\}|#\+(?i:begin_comment)"
    r"|\{#(?=-?\s)|\{% *+#|<%#|\{\{!(?:--|(?=\s))"
    r"|(?P<style_tag></?(?i:style))(?=(?:\s[^<>]*+)?(?<!/)>)"
)
_SHEET_END = re.compile(r"</style", re.IGNORECASE)
_WHOLE_SHEET = re.compile(r"<style[^<`]*+</style", re.IGNORECASE)
_INDENT = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?")
_LINE = re.compile(r"\n([ \t>]*+)(.*)")
_TICKS_OR_BREAK = re.compile(r"`++|\n")
_PARAGRAPH_END = re.compile(r"\n[ \t>]*+(?:\n|[-*+#] )|\Z")
_DIAGRAM_COMMENT = re.compile(r"%%.*")
_LONGEST_INDENT = 80

_TITLE = r"""(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|\((?:[^()]|\([^()]{0,200}+\)){0,2000}+\))"""
_DEFINITION = re.compile(
    rf"""^[ \t>]*+(?:[-*+][ ])?\[(?!\^)[^\[\]\n]*+\]:[ \t]*+
    (?: (?:\#|<>|//)(?=[\s("'])(?:\s?[ \t]*+{_TITLE})?.*
      | \n?[ \t]*+(?:<[^<>\n]*+>|\S++)(?:\s?[ \t]*+{_TITLE})?[ \t]*+$ )\n?""",
    re.MULTILINE | re.VERBOSE,
)
_TARGET = r"(?:[^()\n]|\([^()\n]*+\))*+"
# An editor that wraps lines may break one before the address, or in the title after it.
_WRAPPED_TARGET = rf"\s*+<?https?://{_TARGET}(?:\n(?![ \t]*+\n){_TARGET}){{0,3}}+"
_LINK = re.compile(rf"(?:!?\[((?:[^\[\]]|\[[^\[\]]*+\])*+))?\]\(({_TARGET}|{_WRAPPED_TARGET})\)")
_REFERENCE = re.compile(r"!?\[([^\[\]]*+)\]\[([^\[\]\n]*+)\]")
_BULLET = r"[ \t]*+(?:[-*+]|\d++[.)]) ++"
# A list that finishes a sentence, or else an entry in the page's own table of contents.
_CONTENTS = re.compile(
    rf"^(?:\w\S*+ ){{4}}.*:(?:\n++{_BULLET}.*+)++|^{_BULLET}\[([^\[\]\n]++)\]\(#[^()\n]*+\)[ \t]*+$\n?",
    re.MULTILINE,
)
_HEADING = re.compile(r"^#{1,6} (.*+)", re.MULTILINE)
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]\n]++)\]\]")
_OWN_PATH = re.compile(r"file:|~|/|\\\\|[a-z]:[\\/]", re.IGNORECASE)
_LOGSEQ_BOOKKEEPING = re.compile(
    r"^[ \t]*+(?:(?:id|collapsed|heading|background-color|(?:created|updated)-at|(?:card|query|hl)-[\w-]++"
    r"|logseq\.[\w.-]++|file-path):: .*|:LOGBOOK:(?:\n[ \t]*+(?:CLOCK:|\* State).*+)*+\s*+:END:)\n?",
    re.MULTILINE,
)
_MDX_SCRIPT = re.compile(r"^(?:import|export) .*+(?:\n.++)*+|\{(?:\s*+//.*+)++\s*+\}?", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w.*+)\n(?:(={3,}+)|-{3,}+)[ \t]*+$", re.MULTILINE)
_INDENTED_CODE = re.compile(r"^(?![-*+] |\d++[.)] )(\S.*:\n\n++)((?:(?: {4}|\t).*+\n*+)++)", re.MULTILINE)


def without_code_and_comments(text: str, page: Page) -> str:
    percents = PercentComments(text, reads_on=page.reads_on)
    kept = _in_one_pass(text, page, percents.closing)
    return _in_one_pass(text, page, percents.closing_in_doubt) if percents.in_doubt else kept


def _in_one_pass(text: str, page: Page, percent_closing: Callable[[int], re.Match[str] | None]) -> str:
    """Of code and a comment, whichever opens first makes the other plain text."""
    kept: list[str] = []
    position = searched = 0
    # After a fence or a backtick that nothing closes, it is unclear which of the next ones open and close.
    fences_are_clear, spans_from = True, 0
    # An end that was not found once is not looked for again.
    missing: set[re.Pattern[str]] = set()
    # In a stylesheet, `{ /*` and `{--` are CSS. Cutting them out could lose a rule that hides text.
    in_sheet, last_sheet_end = False, max((end.start() for end in _SHEET_END.finditer(text)), default=0)
    while opening := _OPENING.search(text, searched):
        start, searched = opening.span()
        sign = opening[0]
        if opening["style_tag"]:
            is_markup = stands_apart(text, start) or _WHOLE_SHEET.match(text, start) is not None
            in_sheet = sign[1] != "/" and start < last_sheet_end and is_markup
            continue
        if sign[0] == "\\" or (in_sheet and sign[0] == "{"):
            continue
        if sign[0] not in "`~":
            closing = percent_closing(start) if sign == "%%" else _closing(text, opening, missing)
            if not closing:
                if page.reads_on or _is_last_percentage(text, opening):
                    continue
                page.unclosed = " ".join(sign.split())
            page.comments.append(text[searched : closing.start() if closing else None])
            end, replacement = closing.end() if closing else len(text), ""
        elif (indent := _fence_indent(text, opening)) is not None:
            end = _fence_end(text, opening, indent) if fences_are_clear else 0
            if not end:
                fences_are_clear = False
                continue
            info, _, code = text[start:end].partition("\n")
            code = f"{re.split('[<%]', info)[0]}\n{code}"
            is_diagram = text.startswith("mermaid", searched)
            replacement = page.set_aside(_DIAGRAM_COMMENT.sub("", code) if is_diagram else code)
        elif sign[0] == "~" or start < spans_from:
            continue
        elif span_end := _span_end(text, opening):
            end, replacement = span_end, page.set_aside(text[start:span_end])
        else:
            spans_from = next(_PARAGRAPH_END.finditer(text, searched)).start()
            continue
        kept += (text[position:start], replacement)
        position = searched = end
    return "".join([*kept, text[position:]])


def rendered(text: str, page: Page, suffix: str) -> str:
    if suffix == ".mdx":
        text = _MDX_SCRIPT.sub(page.hide, text)
    if "]" in text:
        text = _without_references(text, page)
        text = _without_contents(text) if "](#" in text else text
        text = _WIKI_LINK.sub(_wiki_link, text)
        text = _LINK.sub(_link, text)
    if "::" in text or ":END:" in text:
        text = _LOGSEQ_BOOKKEEPING.sub("", text)
    if ":\n\n" in text:
        text = _INDENTED_CODE.sub(lambda found: f"{found[1]}{page.set_aside(found[2].rstrip())}\n\n", text)
    if "\n===" in text or "\n---" in text:
        text = _UNDERLINED.sub(lambda found: f"{'#' if found[2] else '##'} {found[1]}", text)
    return tidying.tidied(text)


def link(label: str, target: str) -> str:
    address = shareable_address(target)
    adds_nothing = not label.strip() or _letters(label.split("://")[-1]) == _letters(address.split("://")[-1])
    return f"[{label}]({address})" if address and not adds_nothing else label


def file_name(target: str) -> str:
    return re.split(r"[\\/]", target)[-1] if _OWN_PATH.match(target) else target


def _without_references(text: str, page: Page) -> str:
    """Of `[the plan][1]` and the line that defines it, only "the plan" is seen."""
    defined = set()

    def hide(definition: re.Match[str]) -> str:
        defined.add(definition[0].partition("[")[2].partition("]")[0].casefold())
        return page.hide(definition)

    def label(found: re.Match[str]) -> str:
        return found[1] if (found[2] or found[1]).casefold() in defined else found[0]

    text = _DEFINITION.sub(hide, text)
    return _REFERENCE.sub(label, text) if defined else text


def _without_contents(text: str) -> str:
    """Its entries repeat the headings, so they would be found in place of what stands under those."""
    headings = {_letters(heading) for heading in _HEADING.findall(text)}

    def kept(entry: re.Match[str]) -> str:
        return "" if entry[1] and _letters(entry[1]) in headings else entry[0]

    return _CONTENTS.sub(kept, text)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _link(found: re.Match[str]) -> str:
    label, target = found.groups()
    if label is None:
        return "]"
    # `prices[0](net)` is no link, but `see[the plan](plan.md)` is.
    if found.string[found.start() - 1 : found.start()].isalnum() and not re.search(r"[./\\]", target):
        return found[0]
    label = _LINK.sub(lambda inner: inner[1] or "", label)
    return label if found[0].startswith("!") else link(label, target)


def _wiki_link(found: re.Match[str]) -> str:
    target, _, label = found[2].partition("|")
    return "" if found[1] else f"[[{label or file_name(target)}]]"


def _closing(text: str, opening: re.Match[str], missing: set[re.Pattern[str]]) -> re.Match[str] | None:
    name = "".join(opening[0].lower().split())
    ending = _COMMENT_ENDS["{%comment%}" if name.startswith("{%") and "comment" in name else name]
    closing = None if ending in missing else ending.search(text, opening.end())
    if not closing:
        missing.add(ending)
    return closing


def _is_last_percentage(text: str, opening: re.Match[str]) -> bool:
    """As in "up 50%%", with no later sign that it might be meant to pair with."""
    start, end = opening.span()
    return opening[0] == "%%" and text[start - 1 : start].isdigit() and text.find("%%", end) < 0


def stands_apart(text: str, start: int) -> bool:
    """Whether a tag opens its line or follows another, unlike one that a sentence mentions."""
    return text[start - 1 : start] == ">" or _indent(text, start) is not None


def _indent(text: str, start: int) -> str | None:
    """The spaces, quote signs and bullet before `start` on its line. None if anything else is there."""
    before = text[max(0, start - _LONGEST_INDENT) : start].rpartition("\n")[2]
    return before if len(before) < _LONGEST_INDENT and _INDENT.fullmatch(before) else None


def _fence_indent(text: str, opening: re.Match[str]) -> str | None:
    """What stands before the fence on its line. None if these backticks or tildes are no fence."""
    if len(opening[0]) < 3:
        return None
    if (before := _indent(text, opening.start())) is None:
        return None
    following = _TICKS_OR_BREAK.search(text, opening.end())
    return before if following and following[0] == "\n" else None


def _fence_end(text: str, opening: re.Match[str], indent: str) -> int:
    """0 if its list, its quote or the note ends before a fence closes it."""
    quotes = indent.count(">")
    for line in _LINE.finditer(text, opening.end()):
        margin, written = line[1], line[2].rstrip()
        if margin.count(">") < quotes or (written and len(margin) < len(indent)):
            break
        is_level = margin.count(">") == quotes and len(margin) < len(indent) + 4
        if is_level and written.startswith(opening[0]) and not written.strip(opening[0][0]):
            return line.end()
    return 0


def _span_end(text: str, opening: re.Match[str]) -> int | None:
    for found in _TICKS_OR_BREAK.finditer(text, opening.end()):
        if found[0] in (opening[0], "\n"):
            return None if found[0] == "\n" else found.end()
    return None
