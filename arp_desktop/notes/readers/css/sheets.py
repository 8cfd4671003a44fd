"""Which declarations may apply to each element of a page, how they rank, and on what conditions."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, groupby
from typing import NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from arp_desktop.notes.readers.css.cases import Conditions
from arp_desktop.notes.readers.css.colours import from_attribute
from arp_desktop.notes.readers.css.properties import families, styles_set_by
from arp_desktop.notes.readers.css.selectors import Selector, selectors_in
from arp_desktop.notes.readers.css.values import Invalid, Token, split, tokens_of, word

# The pseudo-elements that hold some of the element's own text, from the outside in.
PARTS = ("details-content", "first-line", "first-letter")

# Those that add a box.
ADDED_PARTS = ("before", "after")

_BROWSERS_OWN = """
    html, body, address, article, aside, blockquote, center, dd, details, dialog, dir, div, dl, dt, fieldset,
    figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hgroup, hr, legend, li, listing, main,
    menu, nav, ol, p, plaintext, pre, search, section, summary, ul, xmp { display: block }
    table { display: table } thead, tbody, tfoot { display: table-row-group } tr { display: table-row }
    td, th { display: table-cell } caption { display: table-caption }
    button, marquee, img, svg, video, iframe, embed, object, canvas, input { display: inline-block }
    marquee { overflow: scroll } dialog { position: absolute }
    head, title, script, style, template, datalist, dialog:not([open]), [hidden], [popover] { display: none }
    body { margin: 8px } ol, ul { padding-left: 40px } dd, blockquote, figure { margin-left: 40px }
    table[align=left i], table[align=right i] { float: left }
    pre, xmp, listing, plaintext { white-space: pre } nobr, td[nowrap], th[nowrap] { white-space: nowrap }
    [dir=rtl i] { direction: rtl } [dir=ltr i] { direction: ltr }
    h1 { font-size: 2em } h2 { font-size: 1.5em } small, sub, sup { font-size: smaller }
    a:any-link { color: linktext } mark { color: black; background: yellow }
    button, dialog { color: canvastext; background: canvas }"""
_COLOUR_ATTRIBUTES = {"font": "color", "body": "text"} | dict.fromkeys(
    ("math", "mstyle", "mrow", "mi", "mn", "mo", "ms", "mtext"), "mathcolor"
)
_TAKE_BGCOLOR = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
_TAKE_SIZES = str.split("marquee img iframe embed object video canvas svg table col td th")
# The media queries that any screen meets, and those that none does.
_ANY_SCREEN = re.compile(r"(only )?(all|screen)( and all)*")
_NO_SCREEN = re.compile(r"(only )?(print|speech)( and .*)?|(?!.*\b(not|or)\b)(.* and )?none( and .*)?")
_SCHEME = re.compile(r"\( ?prefers-color-scheme ?: ?(light|dark) ?\)")
_LENIENT_LENGTHS = re.compile(
    r"font-size|text-indent|letter-spacing|(max-|min-)?(width|height)|(margin|padding)(-\w+)?|left|right|top|bottom"
)

_BLANK = LexborHTMLParser("")

# Where a declaration comes from, in rising rank.
_BROWSER, _ATTRIBUTE, _SHEET, _INLINE, _ANIMATION = range(5)


class Declaration(NamedTuple):
    rank: tuple[object, ...]
    # What it sets. A shorthand, such as `background`, makes a declaration for each of its styles.
    style: str
    name: str
    value: str
    conditions: Conditions


class _Place(NamedTuple):
    """What a rule stands within."""

    origin: int = _SHEET
    # Its layer's number among that one's siblings, and so on inwards.
    layers: tuple[int, ...] = ()
    conditions: Conditions = frozenset()

    def provided(self, condition: str) -> "_Place":
        return self._replace(conditions=self.conditions | {condition})


class Stylesheets:
    def __init__(self, page: LexborHTMLParser, *, in_dark_mode: bool) -> None:
        self.in_dark_mode = in_dark_mode
        # Whether the other mode may give the page other styles.
        self.heeds_mode = False
        # The families that `@font-face` defines.
        self.fonts: set[str] = set()
        self.imported: list[str] = []
        # What rules write onto the page, as `body::before { content: "Draft" }` does.
        self.written: list[str] = []
        # The values that `@property` gives to variables.
        self.defaults: dict[str, str] = {}
        self.has_quirks = _has_quirks(page)
        self._page = page
        self._declared: dict[tuple[int, str], list[Declaration]] = defaultdict(list)
        self._last_frames: dict[str, list[Declaration]] = defaultdict(list)
        self._layers: dict[tuple[tuple[int, ...], str], int] = {}
        self._inline_styles: dict[str, list[Declaration]] = {}
        self._numbers = count()

        self._add_sheet(_BROWSERS_OWN, _Place(_BROWSER))
        if page.body and (link := from_attribute(page.body.attributes.get("link") or "")):
            self._add_sheet(f"a:any-link {{ color: {link} }}", _Place(_ATTRIBUTE))
        for meta in page.css("meta[name=color-scheme i][content]")[:1]:
            scheme = " ".join(re.findall(r"\w+", meta.attributes["content"] or ""))
            self._add_sheet(f":root {{ color-scheme: {scheme} }}", _Place(_ATTRIBUTE))
        # Browsers may skip these. The parser keeps them all.
        skipped = page.css(":is(noscript, math) style, style[type]:not([type=''], [type='text/css' i])")
        titled = page.css("style[title]:not([title=''])")
        doubtful = {sheet.mem_id for sheet in (*skipped, *titled[1:])}
        for sheet in page.css("style"):
            place = self._in_doubt(_Place()) if sheet.mem_id in doubtful else _Place()
            if on_screen := self._on_screen(sheet.attributes.get("media") or "", place):
                self._add_sheet(sheet.text(), on_screen)

    def declared_for(self, element: LexborNode) -> tuple[Declaration, ...]:
        """In the order in which they are written."""
        attributes = element.attributes
        declared = [*_old_style(element), *self._declared.get((element.mem_id, ""), ())]
        if inline := attributes.get("style"):
            declared += self._inline(inline)
        if self._last_frames:
            animations = " ".join(each.value for each in declared if each.style == "animation")
            for name in dict.fromkeys(re.findall(r"[\w-]+", animations)):
                declared += self._last_frames.get(name, ())
        return tuple(declared)

    def declared_for_part(self, element: LexborNode, part: str) -> tuple[Declaration, ...]:
        return tuple(self._declared.get((element.mem_id, part), ()))

    def _inline(self, style: str) -> list[Declaration]:
        if style not in self._inline_styles:
            # Browsers differ in where they take up again after a stray brace.
            place = _Place(_INLINE).provided("braces") if "{" in style or "}" in style else _Place(_INLINE)
            self._inline_styles[style] = list(self._declarations(_parse(style), place))
        return self._inline_styles[style]

    def _in_doubt(self, place: _Place) -> _Place:
        return place.provided(f"doubt {next(self._numbers)}")

    def _add_sheet(self, text: str, place: _Place) -> None:
        self._add(tinycss2.parse_stylesheet(text, skip_comments=True), [], place)

    def _add(self, content: list[Token], selectors: list[Selector], place: _Place) -> None:
        """`content` is a stylesheet, or the inside of a rule for `selectors`."""
        for kind, run in groupby(content, lambda each: each.type):
            if kind == "declaration":
                self._apply(list(run), selectors, place)
            elif kind == "qualified-rule":
                for rule in run:
                    self._add_rule(rule.prelude, rule.content, selectors, place)
            elif kind == "at-rule":
                for rule in run:
                    self._add_at_rule(rule, selectors, place)

    def _add_rule(
        self, prelude: list[Token], inside: list[Token], outer: list[Selector], place: _Place
    ) -> None:
        content = [each for each in _parse(inside) if each.type != "declaration" or _styles(each)]
        if content:
            selectors = selectors_in(prelude, outer)
            # One selector that a browser rejects takes the whole rule with it.
            is_sure = all(each.is_sure and _is_well_formed(each.text) for each in selectors)
            self._add(content, selectors, place if is_sure else self._in_doubt(place))

    def _add_at_rule(self, rule: Token, selectors: list[Selector], place: _Place) -> None:
        kind, prelude = rule.lower_at_keyword, tinycss2.serialize(rule.prelude).strip()
        content = rule.content or []
        inner: _Place | None = None
        if kind == "import":
            self.imported.append(prelude.lower())
        elif kind == "property":
            for each in _parse(content):
                if each.type == "declaration" and each.lower_name == "initial-value":
                    self.defaults[prelude] = tinycss2.serialize(each.value)
        elif kind == "font-face":
            self._add_font([each for each in _parse(content) if each.type == "declaration"])
        elif kind.endswith("keyframes"):
            self._add_last_frame(prelude.strip("'\""), content)
        elif kind == "scope":
            roots = [token.content for token in tokens_of(rule.prelude)[:1] if token.type == "() block"]
            self._add_rule(roots[0] if roots else tokens_of("*"), content, selectors, self._in_doubt(place))
        elif kind == "layer":
            layers = [self._in_layer(name.strip(), place) for name in prelude.split(",")]
            inner = layers[0] if re.fullmatch(r"([^\W\d][\w-]*\.?)*+", prelude) else self._in_doubt(place)
        elif kind == "media":
            inner = self._on_screen(prelude, place)
        else:
            inner = place.provided(f"{kind} {prelude}")
        if inner:
            self._add(_parse(content) if selectors else tinycss2.parse_rule_list(content), selectors, inner)

    def _on_screen(self, media: str, place: _Place) -> _Place | None:
        """None if no screen meets these media queries."""
        mode = "dark" if self.in_dark_mode else "light"
        queries = []
        for tokens in split(tinycss2.parse_component_value_list(media, skip_comments=True)):
            query = " ".join(tinycss2.serialize(tokens).lower().split())
            self.heeds_mode |= bool(_SCHEME.search(query))
            if not re.search(r"\b(not|or)\b", query):
                query = _SCHEME.sub(lambda asked: "all" if asked[1] == mode else "none", query)
            queries.append(query)
        if queries == [""] or any(map(_ANY_SCREEN.fullmatch, queries)):
            return place
        return None if all(map(_NO_SCREEN.fullmatch, queries)) else place.provided(f"media {queries}")

    def _add_font(self, content: list[Token]) -> None:
        """Word lists the computer's own fonts in this way, but with no source."""
        for each in content if any(each.lower_name == "src" for each in content) else ():
            if each.lower_name == "font-family":
                with suppress(Invalid):
                    self.fonts |= families(tokens_of(each.value))

    def _in_layer(self, name: str, place: _Place) -> _Place:
        layers = place.layers
        for step in (name or str(next(self._numbers))).split("."):
            layers = (*layers, self._layers.setdefault((layers, step), len(self._layers)))
        return place._replace(layers=layers)

    def _add_last_frame(self, name: str, content: list[Token]) -> None:
        """An animation may stay there."""
        place = _Place(_ANIMATION).provided(f"animation {name}")
        for frame in _parse(content):
            if frame.type == "qualified-rule" and any(
                word(token) == "to" or token.serialize() == "100%" for token in frame.prelude
            ):
                self._last_frames[name] += self._declarations(_parse(frame.content), place)

    def _apply(self, content: list[Token], selectors: list[Selector], place: _Place) -> None:
        for selector in selectors:
            if not _is_well_formed(selector.text) or not (elements := self._page.css(selector.text)):
                continue
            if selector.part in ("", *PARTS, *ADDED_PARTS):
                # Which words a first line holds is not known.
                own = place.provided(selector.part) if selector.part in PARTS else place
                declared = list(self._declarations(content, own, selector.weight))
                for element in {each.mem_id for each in elements}:
                    self._declared[element, selector.part] += declared
            if selector.part in ("", *ADDED_PARTS):
                values = (token for each in content if each.lower_name == "content" for token in each.value)
                self.written += (token.value for token in values if token.type == "string")

    def _declarations(
        self, content: Iterable[Token], place: _Place, weight: tuple[int, ...] = ()
    ) -> Iterator[Declaration]:
        for each in content:
            if each.type != "declaration":
                continue
            # Rules in no layer outrank those in any. Among important ones, the order is the reverse.
            layers = tuple(-layer if each.important else layer for layer in (*place.layers, math.inf))
            rank = (each.important, place.origin, layers, weight)
            for style in _styles(each):
                self.heeds_mode |= style == "color-scheme"
                value = _with_quirks(each) if self.has_quirks else tinycss2.serialize(each.value)
                yield Declaration(rank, style, each.lower_name, value.strip(), place.conditions)


def _parse(content: str | list[Token]) -> list[Token]:
    return list(tinycss2.parse_blocks_contents(content, skip_comments=True, skip_whitespace=True))


def _styles(declaration: Token) -> tuple[str, ...]:
    if declaration.name.startswith("--"):
        return (declaration.name,)  # Only a variable's name keeps its case.
    if declaration.lower_name.removeprefix("-webkit-") in ("animation", "animation-name"):
        return ("animation",)
    return styles_set_by(declaration.lower_name)


def _is_well_formed(selector: str) -> bool:
    try:
        _BLANK.css(selector)
    except SelectolaxError:
        return False
    return bool(selector)


def _old_style(element: LexborNode) -> Iterator[Declaration]:
    """What attributes such as `bgcolor` say, on the elements where browsers heed them."""
    attributes = element.attributes
    tag = element.tag or ""
    written: dict[str, str] = {}
    if tag in _COLOUR_ATTRIBUTES:
        written["color"] = from_attribute(attributes.get(_COLOUR_ATTRIBUTES[tag]) or "")
    if tag == "font":
        written["font-family"] = attributes.get("face") or ""
    if tag in _TAKE_BGCOLOR:
        written["background-color"] = from_attribute(attributes.get("bgcolor") or "")
        written["background-image"] = "url(_)" if attributes.get("background") else ""
    for side in ("width", "height") if tag in _TAKE_SIZES else ():
        if size := re.match(r"\s*(\d+)[.\d]*(%?)", attributes.get(side) or ""):
            written[side] = size[1] + (size[2] or "px")
    if tag == "svg":
        written |= {
            "overflow-x": attributes.get("overflow") or "",
            "transform": attributes.get("transform") or "",
        }
    for style, value in written.items():
        if value:
            yield Declaration((False, _ATTRIBUTE), style, style, value, frozenset())


def _has_quirks(page: LexborHTMLParser) -> bool:
    """As a page without a modern doctype has. The parser shows it only by ignoring the case of classes."""
    probe = page.create_node("i")
    probe.attrs["class"] = "Q"
    return probe.css_matches(".q")


def _with_quirks(declaration: Token) -> str:
    """A colour may then lack its "#", and a length its "px"."""
    value: str = tinycss2.serialize(declaration.value).strip()
    if declaration.lower_name in ("color", "background-color"):
        return re.sub(r"(?i)^(?=([\da-f]{3}){1,2}$)", "#", value)
    if _LENIENT_LENGTHS.fullmatch(declaration.lower_name):
        return "".join(each.serialize() + "px" * (each.type == "number") for each in declaration.value)
    return value
