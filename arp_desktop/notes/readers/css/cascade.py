"""The values that each style of one element may end up with."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

import tinycss2

from arp_desktop.notes.readers.css.cases import ALWAYS, Case, Conditions, Possible, gathered, within
from arp_desktop.notes.readers.css.properties import RESETS, meaning
from arp_desktop.notes.readers.css.sheets import Declaration
from arp_desktop.notes.readers.css.values import Invalid, Token, Unclear, function, tokens_of

# Variables that each name another twice would otherwise double at every step.
_LONGEST_VALUE = 100_000


class Variables:
    """Custom properties, such as --accent. Each is worked out when it is first used. None is no value."""

    def __init__(self, declared: dict[str, list[Declaration]], outer: "Variables | dict[str, str]") -> None:
        self._declared = declared
        self._outer = outer
        self._known: dict[str, Possible[str | None]] = {}

    def value_of(self, name: str) -> Possible[str | None]:
        if name not in self._known:
            self._known[name] = {None: ALWAYS}  # For one that names itself.
            try:
                self._known[name] = gathered(self._values(name))
            except (Invalid, Unclear):
                del self._known[name]
                raise Unclear from None
        return self._known[name]

    def filled_in(self, tokens: list[Token]) -> Possible[str | None]:
        texts: Possible[str | None] = {"": ALWAYS}
        for token in tokens:
            pieces = self._piece(token)
            texts = gathered(
                (None if text is None or piece is None else text + piece, both)
                for text, case in texts.items()
                for piece, both in within(case, pieces)
            )
            if any(len(text or "") > _LONGEST_VALUE for text in texts):
                raise Unclear
        return texts

    def _values(self, name: str) -> Iterator[tuple[str | None, Case]]:
        unmet: frozenset[Conditions] = frozenset()
        for each in self._declared.get(name, ()):
            if (case := Case(each.conditions, unmet)).is_possible():
                if each.value.lower() == "initial":
                    yield None, case
                elif each.value.lower() in RESETS:
                    yield from within(case, self._inherited(name))
                else:
                    yield from within(case, self.filled_in(tinycss2.parse_component_value_list(each.value)))
            if not each.conditions:
                return
            unmet |= {each.conditions}
        yield from within(Case(unmet=unmet), self._inherited(name))

    def _inherited(self, name: str) -> Possible[str | None]:
        return (
            {self._outer.get(name): ALWAYS} if isinstance(self._outer, dict) else self._outer.value_of(name)
        )

    def _piece(self, token: Token) -> Possible[str | None]:
        if function(token) == "var":
            return gathered(self._variable(token.arguments))
        if token.type == "() block" or function(token):
            inside = self.filled_in(token.arguments if function(token) else token.content)
            return {
                None if text is None else f"{function(token)}({text})": case for text, case in inside.items()
            }
        return {token.serialize(): ALWAYS}

    def _variable(self, given: list[Token]) -> Iterator[tuple[str | None, Case]]:
        comma = given.index(",") if "," in given else len(given)
        name = tokens_of(given[:comma])
        if len(name) != 1 or name[0].type != "ident" or not name[0].value.startswith("--"):
            raise Invalid
        for value, case in self.value_of(name[0].value).items():
            has_fallback = value is None and comma < len(given)
            for text, both in within(
                case, self.filled_in(given[comma + 1 :]) if has_fallback else {value: ALWAYS}
            ):
                # The spaces keep it from joining the token beside it.
                yield None if text is None else f" {text} ", both


class Cascade:
    def __init__(self, declared: Iterable[Declaration], variables: Variables) -> None:
        # A property whose value is unclear.
        self.doubt = ""
        self.styles: dict[str, list[Declaration]] = defaultdict(list)
        # The highest in rank comes first, and of equals the last written.
        for each in sorted(declared, key=lambda each: each.rank)[::-1]:
            self.styles[each.style].append(each)
        has_variables = any(style.startswith("--") for style in self.styles)
        self.variables = Variables(self.styles, variables) if has_variables else variables

    def values(self, style: str) -> Possible[Any]:
        """None is where nothing sets it."""
        try:
            return gathered(self._values(style)) if style in self.styles else {None: ALWAYS}
        except Unclear:
            self.doubt = style
            return {None: ALWAYS}

    def amounts(self, style: str, usual: Any) -> list[Any]:
        """For a style that is not inherited, and does not depend on another."""
        return [usual if value is None or value in RESETS else value for value in self.values(style)]

    def inherited(self, style: str, outer: Any, initial: Any) -> list[Any]:
        """For a style that is `outer` unless something sets it."""
        return [
            initial if value == "initial" else outer if value is None or value in RESETS else value
            for value in self.values(style)
        ]

    def all_amounts(self, styles: Container[str], usual: Any) -> list[Any]:
        """Those of any of these styles, and the usual one."""
        return [
            usual,
            *(each for style in self.styles if style in styles for each in self.amounts(style, usual)),
        ]

    def _values(self, style: str) -> Iterator[tuple[Any, Case]]:
        unmet: frozenset[Conditions] = frozenset()
        for each in self.styles[style]:
            if not (case := Case(each.conditions, unmet)).is_possible():
                continue
            try:
                meanings = self._meanings(each)
            except Invalid:
                continue
            except Unclear:
                self.doubt = each.name
                continue
            yield from within(case, meanings)
            if "revert" in meanings or "revert-layer" in meanings:
                continue  # To any of those below.
            if not each.conditions:
                return
            unmet |= {each.conditions}
        yield None, Case(unmet=unmet)

    def _meanings(self, declaration: Declaration) -> Possible[Any]:
        if "var(" not in declaration.value.lower():
            return {meaning(declaration.style, declaration.name, declaration.value): ALWAYS}
        texts = self.variables.filled_in(tinycss2.parse_component_value_list(declaration.value))
        return gathered((_late_meaning(declaration, text), case) for text, case in texts.items())


def _late_meaning(declaration: Declaration, text: str | None) -> Any:
    """A value that its variables make invalid is not skipped: it undoes those that it outranks."""
    try:
        return meaning(declaration.style, declaration.name, text or "")
    except Invalid:
        return "unset"
