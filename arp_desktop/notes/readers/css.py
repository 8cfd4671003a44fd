"""As much of CSS's cascade as decides whether text can be seen.

A rule that applies only sometimes, as on a narrow screen, can hide text but never reveal it.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.color4 import parse_color

from arp_desktop.notes.readers.rendered import BLACK, MIN_POINTS, WHITE, Colour, stands_out

_NOTHING = r"(0*\.?0+|[01](\.\d+)?px)([a-z]+|%)?"
_FAR_OFF = r"-(\d{3,}(\.\d+)?(px|pt|%)|\d\d+(\.\d+)?(r?em|v[wh]|in|cm))|\d{4,}(px|pt|r?em)"
# The values with which a property hides an element and all within it.
_HIDING = {
    name: re.compile(pattern)
    for names, pattern in {
        "display": "none",
        "visibility content-visibility": "hidden|collapse",
        "opacity": r"0*\.0\d*|0+|\d(\.\d+)?%",
        "filter": r".*(opacity\(0?\.?0|blur\([1-9]).*",
        "clip": r"rect\(.*",
        "clip-path": r"(inset\((50|100)%|circle\(0|polygon\([0px, ]*\)).*",
        "transform": r".*(scale[xy]?\(0[,)]|translate\w*\([^)]*-\d{4}).*",
        "scale zoom": "0",
        "left right top bottom inset text-indent margin-left margin-top": _FAR_OFF,
        "mso-hide": "all|screen",
        "mso-element": "comment.*",
    }.items()
    for name in names.split()
}
_DISPLAY = re.compile(
    r"none|block|inline|flex|grid|table|flow|list-item|contents|box|initial|unset|revert|var\("
)
_SIZES = ("width", "height", "max-width", "max-height")
_OVERFLOWS = ("overflow", "overflow-x", "overflow-y")
_SAME_AS = {"background-color": "background", "font": "font-size", "-webkit-text-fill-color": "color"}
_RELEVANT = {*_HIDING, *_SIZES, *_OVERFLOWS, *_SAME_AS, *_SAME_AS.values()}

# Rules in no layer outrank those in any, and an element's own style outranks both.
_UNLAYERED, _INLINE = sys.maxsize - 1, sys.maxsize
# The lightness of white in the colour spaces that tinycss2 cannot convert.
_WHITE_IN = {"lab": 100, "lch": 100, "oklab": 1, "oklch": 1}
_POINTS_PER = {"pt": 1, "px": 0.75, "rem": 12, "": 0.75}
_LENGTH = re.compile(r"(?<!\S)(\d*\.?\d+)(pt|px|r?em|%|(?=/|$))")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*))?\)")
_PSEUDO_ELEMENT = re.compile(r"(?<!\\):(:|(before|after|first-line|first-letter)\b)")
_PSEUDO_CLASS = re.compile(r"(?<!\\):[\w-]+(\(([^()]|\([^()]*\))*\))?")
_WITHOUT_WEIGHT = re.compile(r"\\.|(?<=\[)[^\]]*|:where\([^()]*\)|:(not|is|has)\b")


class Look(NamedTuple):
    """What an element hands down to the text within it."""

    ink: Colour | None = BLACK
    ground: Colour = WHITE
    points: float = 12
    # Custom properties, such as --accent.
    variables: dict[str, str] = {}

    def is_legible(self) -> bool:
        return self.ink is not None and self.points >= MIN_POINTS and stands_out(self.ink, self.ground)


class _Declaration(NamedTuple):
    # Whether it is important, its layer, and its selector's specificity.
    rank: tuple[int, ...]
    name: str
    value: str
    is_certain: bool


class Stylesheets:
    def __init__(self, page: LexborHTMLParser) -> None:
        self._page = page
        self._declared: dict[int, list[_Declaration]] = defaultdict(list)
        self._layers: dict[str, int] = {}
        self.imported: list[str] = []
        # What rules write onto the page, as `body::before { content: "Draft" }` does.
        self.written: list[str] = []
        for sheet in page.css("style"):
            media = (sheet.attributes.get("media") or "").strip().lower()
            if media != "print":
                rules = tinycss2.parse_stylesheet(sheet.text(), skip_comments=True)
                self._add(rules, [], _UNLAYERED, is_certain=media in ("", "all", "screen"))

    def look_of(self, element: LexborNode, around: Look) -> Look | None:
        """None if the element is hidden with all that is in it."""
        declared = self._declared.get(element.mem_id, [])
        attributes = element.attributes
        if inline := attributes.get("style"):
            declared = [*declared, *_declarations(_parse(inline), (_INLINE,), is_certain=True)]
        old_style = {"color": attributes.get("color") or attributes.get("text")}
        old_style["background"] = attributes.get("bgcolor")
        declared = [
            # These attributes may leave out a colour's "#".
            _Declaration((), name, re.sub(r"(?i)^(?=[\da-f]{6}$)", "#", value), True)
            for name, value in old_style.items()
            if value
        ] + declared
        if not declared:
            return around

        declared.sort(key=lambda each: each.rank)
        certain = {each.name: each.value for each in declared if each.is_certain}
        own_variables = {name: value for name, value in certain.items() if name.startswith("--")}
        variables = around.variables | own_variables if own_variables else around.variables
        style = {name: _resolved(value, variables) for name, value in certain.items() if name in _RELEVANT}
        possible = [{each.name: _resolved(each.value, variables)} for each in declared if not each.is_certain]
        if _hides(style) or any(_hides(style | other) for other in possible):
            return None
        return Look(
            _colour(style.get("color", ""), around.ink),
            _colour(style.get("background", ""), None) or around.ground,
            _points(style.get("font-size", ""), around.points),
            variables,
        )

    def _add(self, content: list[Any], selectors: list[str], layer: int, *, is_certain: bool) -> None:
        """`content` is a stylesheet, or the inside of a rule for `selectors`."""
        for selector in selectors:
            if declared := list(
                _declarations(content, (layer, *_specificity(selector)), is_certain=is_certain)
            ):
                self._apply(selector, declared)
        for rule in content:
            if rule.type == "qualified-rule":
                self._note_written(rule)
                self._add(
                    _parse(rule.content), _selectors(rule.prelude, selectors), layer, is_certain=is_certain
                )
            elif rule.type == "at-rule":
                condition = tinycss2.serialize(rule.prelude).strip().lower()
                if rule.lower_at_keyword == "import":
                    self.imported.append(condition)
                elif rule.lower_at_keyword == "layer":
                    for name in condition.split(","):
                        own_layer = self._layers.setdefault(name.strip(), len(self._layers))
                    self._add(_parse(rule.content or []), selectors, own_layer, is_certain=is_certain)
                elif rule.content and condition != "print" and "keyframes" not in rule.lower_at_keyword:
                    always = is_certain and condition in ("all", "screen")
                    self._add(_parse(rule.content), selectors, layer, is_certain=always)

    def _note_written(self, rule: Any) -> None:
        values = [each.value for each in _parse(rule.content) if getattr(each, "lower_name", "") == "content"]
        strings = [token.value for value in values for token in value if token.type == "string"]
        with suppress(SelectolaxError):
            if strings and self._page.css(re.sub("::?(before|after)", "", tinycss2.serialize(rule.prelude))):
                self.written += strings

    def _apply(self, selector: str, declared: list[_Declaration]) -> None:
        try:
            elements = self._page.css(selector)
        except SelectolaxError:
            # It may match any element that it would match without its pseudo-classes.
            declared = [each._replace(is_certain=False) for each in declared]
            try:
                elements = self._page.css(_PSEUDO_CLASS.sub(":not(_)", selector))
            except SelectolaxError:
                return  # Browsers skip a malformed selector too.
        for element in elements:
            self._declared[element.mem_id] += declared


def _parse(content: str | list[Any]) -> list[Any]:
    return list(tinycss2.parse_blocks_contents(content, skip_comments=True, skip_whitespace=True))


def _declarations(content: list[Any], rank: tuple[int, ...], *, is_certain: bool) -> Iterator[_Declaration]:
    for each in content:
        if each.type == "declaration" and (each.lower_name in _RELEVANT or each.name.startswith("--")):
            value = tinycss2.serialize(token for token in each.value if token.type != "comment")
            name = _SAME_AS.get(each.lower_name, each.lower_name)
            if name != "display" or _DISPLAY.search(value.lower()):  # Browsers skip a mistyped value.
                yield _Declaration((each.important, *rank), name, value.strip().lower(), is_certain)


def _selectors(prelude: list[Any], outer: list[str]) -> list[str]:
    listed = [""]
    for token in prelude:
        if token == ",":
            listed.append("")
        elif token.type != "comment":
            listed[-1] += token.serialize()
    own = [each.strip() for each in listed if each.strip() and not _PSEUDO_ELEMENT.search(each)]
    if not outer:
        return own
    return [(each if "&" in each else f"& {each}").replace("&", parent) for parent in outer for each in own]


def _specificity(selector: str) -> tuple[int, int, int]:
    bare = _WITHOUT_WEIGHT.sub("", selector)
    return bare.count("#"), sum(map(bare.count, ".[:")), len(re.findall(r"(?:^|[\s>+~(])[a-zA-Z]", bare))


def _resolved(value: str, variables: dict[str, str]) -> str:
    for _ in range(4):  # One variable may name another.
        value = _VARIABLE.sub(lambda found: variables.get(found[1], found[2] or "").strip(), value[:500])
    return value


def _hides(style: dict[str, str]) -> bool:
    if any(name in _HIDING and _HIDING[name].fullmatch(value) for name, value in style.items()):
        return True
    is_cropped = any(style.get(name, "visible") != "visible" for name in _OVERFLOWS)
    return is_cropped and any(re.fullmatch(_NOTHING, style.get(name, "")) for name in _SIZES)


def _colour(value: str, otherwise: Colour | None) -> Colour | None:
    """None is transparent."""
    for token in tinycss2.parse_component_value_list(value):
        colour = parse_color(token)
        space = getattr(colour, "space", "")
        if space in ("srgb", "hsl", "hwb"):
            channels = colour.to("srgb").coordinates
        elif space in _WHITE_IN:  # A grey as light as it tells well enough whether text stands out.
            channels = [(colour.coordinates[0] or 0) / _WHITE_IN[space]] * 3
        else:
            continue
        return tuple(round(255 * each) for each in channels) if colour.alpha > 0.1 else None
    return otherwise


def _points(value: str, around: float) -> float:
    if not (length := _LENGTH.search(value)):
        return around
    return float(length[1]) * {**_POINTS_PER, "em": around, "%": around / 100}[length[2]]
