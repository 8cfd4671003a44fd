"""Scopes to the Cedar text that the cloud writes for them, and back."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.pairing.catalog import Catalog, CatalogParameter, CatalogScope
from arp_desktop.pairing.clauses import clauses_of
from arp_desktop.policy.cedar import check_limits
from arp_desktop.policy.scopes import IMPLIES, with_implied
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import Grant, RawObligation, ScopeSelection
from arp_desktop.protocol.names import is_did

MAX_PARAMETER_LENGTH = 256

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")
_CONDITIONAL = re.compile(r"\{\{#if (\w+)\}\}([^#]*?)(?:\{\{else\}\}([^#]*?))?\{\{/if\}\}")
# Handlebars drops a line that holds nothing but a block's tag.
_TAG_LINE = re.compile(r"^[ \t]*(\{\{(?:#if \w+|else|/if)\}\})[ \t]*\n", re.MULTILINE)
_BARE_TYPE = re.compile(r"(principal|resource)\s*==\s*([A-Z]\w*)(?=\s*[,)\n])")


class BadScope(Problem):
    def __init__(self, cause: str, remedy: str = "", *, terminal_hint: str = "") -> None:
        super().__init__(cause, remedy, code="bad_scope", terminal_hint=terminal_hint)


def compile_grant(selections: Sequence[ScopeSelection], grantee: str, catalog: Catalog) -> Grant:
    """Compiles scopes to Cedar as the cloud would. Of a scope chosen twice, the last counts."""
    chosen = [(scope_of(each.id, catalog), each.params) for each in expand(selections, catalog)]
    ids = {scope.id for scope, _ in chosen}
    for scope, _ in chosen:
        if rivals := ids.intersection(scope.conflicts_with):
            raise BadScope(f"{scope.id!r} and {min(rivals)!r} cannot be granted together.", "Leave one out.")
    policies = tuple(compile_scope(scope, params, grantee) for scope, params in chosen)
    check_limits(policies)
    obligations = tuple(forced for scope, _ in chosen for forced in scope.obligations_forced)
    return Grant(policies, obligations, tuple(selections))


def scope_of(scope_id: str, catalog: Catalog) -> CatalogScope:
    if scope := catalog.get(scope_id):
        return scope
    raise BadScope(
        f"There is no scope {scope_id[:80]!r} here.", terminal_hint="`arpc pair scopes` lists them."
    )


def expand(selections: Iterable[ScopeSelection], catalog: Catalog) -> list[ScopeSelection]:
    """Adds the implied scopes, with their parent's parameters. Returns one selection for each policy."""
    implies = IMPLIES | {scope.id: scope.implies for scope in reversed(catalog.scopes)}
    return with_implied({selection.id: selection for selection in selections}.values(), implies)


def compile_scope(scope: CatalogScope, params: Json, grantee: str) -> str:
    if not is_did(grantee):
        raise BadScope("The audience is not a DID.")
    values = checked_params(scope, params)
    values |= {f"{name}_flag": value == "yes" for name, value in values.items()}
    values |= {f"{name}_json": _json(value) for name, value in values.items() if isinstance(value, list)}
    values["audience_did"] = grantee
    template = _TAG_LINE.sub(r"\1", scope.cedar_template)
    template = _CONDITIONAL.sub(lambda block: block[2] if values.get(block[1]) else block[3] or "", template)
    policy = _PLACEHOLDER.sub(lambda name: str(values.get(name[1], "")), template)
    return _BARE_TYPE.sub(r"\1 is \2", policy.strip())


def checked_params(scope: CatalogScope, params: Json) -> Json:
    """The parameters that the scope takes, with defaults, checked so that none can add Cedar of its own."""
    checked = {}
    for parameter in scope.parameters:
        given = params.get(parameter.name)
        if (value := parameter.default if given is None else given) is not None:
            checked[parameter.name] = _checked(parameter, value)
        elif parameter.required:
            raise BadScope(f"{scope.id!r} needs the parameter {parameter.name!r}.", "Fill it in.")
    return checked


def plain_text(name: str, value: object) -> str:
    """Returns `value` if it is safe between Cedar's quotes, where the cloud pastes it as it is."""
    if not (isinstance(value, str) and value.strip() and len(value) <= MAX_PARAMETER_LENGTH):
        raise BadScope(f"The {name} must be text of 1 to {MAX_PARAMETER_LENGTH} characters.")
    if not value.isprintable() or set(value) & set('"\\'):
        raise BadScope(f"The {name} has a quote, a backslash or a control character in it.", "Leave it out.")
    return value


def recognise(policy: str, catalog: Catalog) -> ScopeSelection | None:
    """The scope whose template gives this text, with the parameters that show in it."""
    import re2

    for scope in catalog.scopes:
        template = _BARE_TYPE.sub(r"\1 is \2", scope.cedar_template.strip())
        # The pieces alternate: text, then the name of what fills the gap after it.
        pieces = _PLACEHOLDER.split(_CONDITIONAL.sub("{{_}}", " ".join(template.split())))
        if found := re2.fullmatch(_pattern(pieces, scope), " ".join(policy.split())):
            shown = dict(zip(pieces[1::2], found.groups(), strict=True))
            with suppress(ValueError):
                return ScopeSelection(scope.id, _read_back(scope, shown))
    return None


def _pattern(pieces: list[str], scope: CatalogScope) -> str:
    import re2

    gaps = {each.name: "([0-9.]+)" for each in scope.parameters if each.is_number}
    parts = (
        gaps.get(piece, "(.*?)") if n % 2 else re2.escape(piece.strip()) for n, piece in enumerate(pieces)
    )
    return " ?".join(parts)


def _read_back(scope: CatalogScope, shown: dict[str, str]) -> Json:
    params: Json = {}
    for parameter in scope.parameters:
        text = shown.get(parameter.name, shown.get(f"{parameter.name}_json"))
        if text is not None:
            params[parameter.name] = json.loads(text) if parameter.is_number or parameter.is_list else text
        elif parameter.default is not None:
            params[parameter.name] = parameter.default
    return params


def _checked(parameter: CatalogParameter, value: object) -> object:
    name = f"parameter {parameter.name[:80]!r}"
    if parameter.is_number:
        return _number(name, parameter, str(value).strip())
    if parameter.is_list and not (isinstance(value, list) and (value or not parameter.required)):
        raise BadScope(f"The {name} must list at least one value.")
    for item in value if parameter.is_list and isinstance(value, list) else [value]:
        text = plain_text(name, item)
        if parameter.choices and text not in parameter.choices:
            raise BadScope(f"The {name} cannot be {text!r}.", f"Choose from {list(parameter.choices)}.")
        if parameter.type.startswith("AgentDID") and not is_did(text):
            raise BadScope(f"The {name} must be a DID, such as did:web:mythos.agent.")
    return value


def _number(name: str, parameter: CatalogParameter, text: str) -> int | float:
    whole = parameter.type == "Integer"
    least, most = parameter.bounds or (0, 10**9)
    shaped = re.fullmatch(r"[0-9]{1,15}" if whole else r"[0-9]{1,15}(\.[0-9]{1,4})?", text)
    if not (shaped and least <= (number := float(text)) <= most):
        kind = "a whole number" if whole else "a number"
        raise BadScope(f"The {name} must be {kind} from {least:.15g} to {most:.15g}.")
    return int(number) if number.is_integer() else number


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def split_directions(
    merged: Grant, audience: str, catalog: Catalog, proposal: Grant | None
) -> tuple[Grant, Grant] | None:
    """Splits the cloud's merged terms into the inviter's grant and the acceptor's. None when unsure.

    It goes by position, since a peer can write any principal into their own grant. `merged.scopes` are
    the inviter's.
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
    """Whether they say the same, whatever their layout. Raises BadPolicy."""
    return [each.form for each in clauses_of(these)] == [each.form for each in clauses_of(those)]


def fingerprint(grant: Grant) -> str:
    """A hash that is equal for grants that differ only in layout. Raises BadPolicy."""
    meaning = [each.form for each in clauses_of(grant.policies)], grant.obligations
    return sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()


def _forced(selections: Iterable[ScopeSelection], catalog: Catalog) -> tuple[RawObligation, ...]:
    scopes = filter(None, (catalog.get(selection.id) for selection in expand(selections, catalog)))
    return tuple(forced for scope in scopes for forced in scope.obligations_forced)


def _without(
    obligations: Iterable[RawObligation], taken: Iterable[RawObligation]
) -> tuple[RawObligation, ...]:
    left = list(obligations)
    for obligation in taken:
        if obligation in left:
            left.remove(obligation)
    return tuple(left)
