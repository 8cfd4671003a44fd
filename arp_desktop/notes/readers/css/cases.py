"""The values that a style may have, and when it has each.

White letters and a black ground that one `@media` rule sets come together or not at all. So a value keeps its
conditions, and is combined only with values that it can meet.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from arp_desktop.notes.readers.css.values import Unclear

T = TypeVar("T")
# What must all be true for a rule to apply, such as "media (max-width: 600px)".
Conditions = frozenset[str]
_MAX_VALUES = 64


class Case(NamedTuple):
    met: Conditions = frozenset()
    # Of rules that would have won.
    unmet: frozenset[Conditions] = frozenset()

    def is_possible(self) -> bool:
        return not any(conditions <= self.met for conditions in self.unmet)


ALWAYS = Case()
Possible = dict[T, Case]


def gathered(values: Iterable[tuple[T, Case]]) -> Possible[T]:
    """A value that arises in several cases keeps only what those have in common."""
    possible: Possible[T] = {}
    for value, case in values:
        other = possible.get(value)
        possible[value] = Case(case.met & other.met, case.unmet & other.unmet) if other else case
        if len(possible) > _MAX_VALUES:
            raise Unclear
    return possible


def within(case: Case, possible: Possible[T]) -> Iterator[tuple[T, Case]]:
    for value, own in possible.items():
        if own is ALWAYS:
            yield value, case
        elif (both := Case(case.met | own.met, case.unmet | own.unmet)).is_possible():
            yield value, both


def together(*styles: Possible[Any]) -> Possible[tuple[Any, ...]]:
    """Each way in which these can have a value at the same time."""
    ways: Possible[tuple[Any, ...]] = {(): ALWAYS}
    for style in styles:
        ways = {(*way, value): both for way, case in ways.items() for value, both in within(case, style)}
        if len(ways) > _MAX_VALUES**2:
            raise Unclear
    return ways
