"""What a reader of rendered reStructuredText sees."""

import re

from arp_desktop.notes.readers.markdown import Page, file_name, link

_INDENTED = r"(?:\n(?:[ \t]*+\n)*+\1[ \t]++\S.*+)*+"
# A comment, a directive or a link's target; or a paragraph that announces code. Each with what is indented.
_BLOCK = re.compile(
    rf"^([ \t]*+)(?:(?:[-*] )?\.\.(?=\s|\Z)(.*+)|(\S.*::)[ \t]*+$)({_INDENTED})", re.MULTILINE
)
_DIRECTIVE = re.compile(r" ++([\w:-]+?)::(?: |$)(.*)")
_CODE = {"code", "code-block", "sourcecode", "math", "doctest"}
_NOT_SHOWN = {"meta", "raw", "only", "ifconfig", "todo", "comment", "index", "toctree"}
_OF_A_FILE = {"include", "literalinclude", "image", "figure"}
_LITERAL = re.compile(r"``[^`\n]++``")
_LINK = re.compile(r"(?::\w++:)?`([^`<>]*+)<([^`<>]++)>`_{0,2}")
_HEADING = re.compile(r"^(?:([=~^\"#*+-])\1{2,}+\n)?[ ]*+(\S.*+)\n([=~^\"#*+-])\3{2,}+[ \t]*+$", re.MULTILINE)
_DEEPEST = 8


def without_code_and_comments(text: str, page: Page, depth: int = 0) -> str:
    def shown(block: re.Match[str]) -> str:
        indent, opening, paragraph, inner = block.groups()
        if paragraph:
            return f"{indent}{paragraph}\n{page.set_aside(inner[1:])}"
        directive = _DIRECTIVE.match(opening)
        name = directive[1].lower() if directive else ""
        if name in _CODE:
            return page.set_aside(inner.strip("\n"))
        is_footnote = opening.startswith(" [")
        if depth == _DEEPEST or name in _NOT_SHOWN or name in _OF_A_FILE or not (name or is_footnote):
            return page.hide(block)
        first = directive[2] if directive else opening
        return indent + first.strip() + without_code_and_comments(inner, page, depth + 1)

    return _BLOCK.sub(shown, text)


def rendered(text: str, page: Page) -> str:
    # A heading's level is the order in which its kind of line first appears.
    levels: dict[tuple[str, str], int] = {}

    def heading(found: re.Match[str]) -> str:
        level = levels.setdefault((found[1], found[3]), len(levels) + 1)
        return f"{'#' * min(level, 6)} {found[2]}"

    text = _LITERAL.sub(lambda found: page.set_aside(found[0]), text)
    text = _LINK.sub(lambda found: link(found[1].strip() or file_name(found[2]), found[2]), text)
    return _HEADING.sub(heading, text)
