"""The cloud shows a connection's two halves merged, the proposal's first. This takes them apart."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.policy.catalog import Catalog
from arp_desktop.policy.clauses import clauses_of
from arp_desktop.policy.compiler import compile_grant, expand, recognise
from arp_desktop.protocol.grant import Grant, Obligation, ScopeSelection


def split(
    merged: Grant, audience: str, catalog: Catalog, proposal: Grant | None
) -> tuple[Grant, Grant] | None:
    """The proposal and the amendment, or None when unsure. `merged.scopes` are the proposal's.

    By position: a peer can write any principal into their own half.
    """
    try:
        expected = proposal or compile_grant(merged.scopes, audience, catalog)
        count = len(expected.policies)
        if not count or not same_policies(merged.policies[:count], expected.policies):
            return None
    except Problem:
        return None
    rest = merged.policies[count:]
    returned = tuple(filter(None, (recognise(policy, catalog) for policy in rest)))
    offered, given_back = _forced(expected.scopes, catalog), _forced(returned, catalog)
    # Nothing says whose any other obligation is, so it binds both.
    others = _without(merged.obligations, (*offered, *given_back))
    first = proposal or Grant(merged.policies[:count], offered + others, expected.scopes)
    return first, Grant(rest, given_back + others, returned) if rest else Grant()


def same_policies(these: Sequence[str], those: Sequence[str]) -> bool:
    """Whatever their layout. Raises BadPolicy."""
    return [each.form for each in clauses_of(these)] == [each.form for each in clauses_of(those)]


def fingerprint(grant: Grant) -> str:
    """Equal for grants that differ only in layout. Raises BadPolicy."""
    meaning = [each.form for each in clauses_of(grant.policies)], grant.obligations
    return sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()


def _forced(selections: Iterable[ScopeSelection], catalog: Catalog) -> tuple[Obligation, ...]:
    scopes = filter(None, (catalog.get(selection.id) for selection in expand(selections, catalog)))
    return tuple(forced for scope in scopes for forced in scope.obligations_forced)


def _without(obligations: Iterable[Obligation], taken: Iterable[Obligation]) -> tuple[Obligation, ...]:
    left = list(obligations)
    for obligation in taken:
        if obligation in left:
            left.remove(obligation)
    return tuple(left)
