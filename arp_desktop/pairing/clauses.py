"""What each Cedar policy says, read from its structure and from nothing that came beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from arp_desktop.policy.cedar import BadPolicy, check_limits, parse
from arp_desktop.policy.permits import NOTES_COLLECTION
from arp_desktop.policy.scopes import SERVED, Scope
from arp_desktop.protocol.encoding import Json

# Some catalog scopes call a function that Cedar lacks. With no comment and one semicolon, which ends the
# text, no parser can find a second policy in such a string, or join it to the next.
_LONE_PERMIT = re.compile(r"\s*(permit\s*\([^();/]*\))\s*when\s*\{[^;{}/]*\}\s*;\s*")


@dataclass(frozen=True)
class Clause:
    """One policy. None stands for "any"."""

    # Equal for two policies that differ only in layout.
    form: object
    permits: bool
    agent: str | None
    actions: tuple[str, ...] | None
    resource_type: str | None
    resource_id: str | None
    most_tokens: int | None
    # It has conditions besides those above.
    conditional: bool
    readable: bool

    @property
    def served(self) -> list[Scope]:
        """Each scope of ours that it might let through the gate."""
        return [
            scope
            for scope in SERVED.values()
            if (self.actions is None or scope.cedar_action in self.actions)
            and (
                self.resource_type in (None, scope.resource_type)
                or (scope.project_param and self.resource_type == NOTES_COLLECTION)
            )
        ]

    @property
    def only_served(self) -> bool:
        """Whether `served` says all that it permits."""
        actions = {scope.cedar_action for scope in self.served}
        return self.actions is not None and self.resource_type is not None and set(self.actions) <= actions


def clauses_of(policies: Sequence[str]) -> list[Clause]:
    """Reads the policies, of which one string may hold several. Raises BadPolicy."""
    check_limits(policies)
    return [clause for policy in policies for clause in _read(policy)]


@lru_cache(maxsize=1024)
def _read(policy: str) -> tuple[Clause, ...]:
    try:
        return tuple(_clause(parsed, parsed, readable=True) for parsed in parse(policy))
    except BadPolicy:
        if not (lone := _LONE_PERMIT.fullmatch(policy)):
            raise
    return (_clause(parse(f"{lone[1]};")[0], policy.split(), readable=False),)


def _clause(parsed: Json, form: object, readable: bool) -> Clause:
    principal, action, resource = parsed["principal"], parsed["action"], parsed["resource"]
    is_one_agent = principal["op"] == "==" and principal["entity"]["type"] == "Agent"
    actions = None if action["op"] == "All" else action.get("entities", [action.get("entity")])
    named = resource.get("in", resource).get("entity", {})
    resource_id, most_tokens, conditional = named.get("id"), None, not readable
    for condition in parsed["conditions"]:
        for term in _terms(condition["body"]) if condition["kind"] == "when" else [{}]:
            project = _compared(term, "==", "resource", "project_id")
            tokens = _compared(term, "<=", "context", "requested_tokens")
            if isinstance(project, str) and resource_id is None:
                resource_id = project
            elif type(tokens) is int and most_tokens is None:
                most_tokens = tokens
            elif term != {"Value": True}:
                conditional = True
    return Clause(
        form=form,
        permits=parsed["effect"] == "permit",
        agent=principal["entity"]["id"] if is_one_agent else None,
        actions=None if actions is None else tuple(each["id"] for each in actions),
        resource_type=resource.get("entity_type", named.get("type")),
        resource_id=resource_id,
        most_tokens=most_tokens,
        conditional=conditional,
        readable=readable,
    )


def _terms(expression: Json) -> Iterator[Json]:
    """Splits a condition at each `&&`."""
    if both := expression.get("&&"):
        yield from _terms(both["left"])
        yield from _terms(both["right"])
    else:
        yield expression


def _compared(term: Json, operator: str, variable: str, attribute: str) -> object:
    """The value in `variable.attribute operator value`."""
    sides = term.get(operator, {})
    if sides.get("left") == {".": {"left": {"Var": variable}, "attr": attribute}}:
        return sides["right"].get("Value")
    return None
