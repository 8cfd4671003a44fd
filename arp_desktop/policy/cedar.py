"""Cedar, made safe for policies that other people wrote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import Json

# Loaded on first use: a host that holds no terms never needs it.
if TYPE_CHECKING:
    import cedarpy

MAX_POLICIES = 128
MAX_POLICY_LENGTH = 8 * 1024
# cedarpy recurses on both of these and crashes the process when the stack runs out, so they are counted
# before it sees the text.
MAX_POLICY_NESTING = 12
MAX_POLICY_OPERATORS = 64

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|//[^\r\n]*|\w+|&&|\|\||::|[=!<>]=|\S')
_OPERATORS = {"&&", "||", "+", "-", "*", "/", "%", ".", "[", "(", "!", "when", "unless", "has"}


class BadPolicy(Problem):
    def __init__(self, cause: str, code: str = "bad_policy") -> None:
        super().__init__(cause, "Ask for a new invitation.", code=code)


@dataclass(frozen=True)
class Entity:
    type: str
    id: str
    attrs: Json = field(default_factory=dict)

    @property
    def uid(self) -> Json:
        return {"type": self.type, "id": self.id}


@dataclass(frozen=True)
class Question:
    principal: Entity
    action: str
    resource: Entity
    context: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    allowed: bool
    fired: tuple[str, ...] = ()


def check_limits(policies: Sequence[str]) -> None:
    if len(policies) > MAX_POLICIES:
        raise BadPolicy(f"There are more than {MAX_POLICIES} policies.", "policy_limit")
    for policy in policies:
        if len(policy) > MAX_POLICY_LENGTH:
            raise BadPolicy(f"A policy is longer than {MAX_POLICY_LENGTH} characters.", "policy_limit")
        depth = operators = conditionals = 0
        for token in _TOKEN.findall(policy):
            depth = max(0, depth + (token in ("(", "[", "{")) - (token in (")", "]", "}")))
            conditionals += token == "if"
            operators += token in _OPERATORS
            if depth + conditionals > MAX_POLICY_NESTING:
                raise BadPolicy(f"A policy nests more than {MAX_POLICY_NESTING} levels deep.", "policy_limit")
            if operators > MAX_POLICY_OPERATORS:
                raise BadPolicy(f"A policy has more than {MAX_POLICY_OPERATORS} operators.", "policy_limit")
            if token == '"':
                raise BadPolicy("A policy has a string that never ends.")


def parse(policy: str) -> list[Json]:
    """Each policy in one string, in Cedar's JSON form, which compares equal whatever the layout."""
    import cedarpy

    check_limits([policy])
    try:
        parsed = msgspec.json.decode(cedarpy.policies_to_json_str(policy))
    except ValueError:
        raise BadPolicy("A policy is not valid Cedar.") from None
    if parsed["templates"]:
        raise BadPolicy("A policy is an unfilled template.")
    return list(parsed["staticPolicies"].values())


class Policies:
    """A parsed set. Get one from `policy_set`, which parses each only once."""

    def __init__(self, texts: Sequence[str]) -> None:
        import cedarpy

        check_limits(texts)
        usable, forbids = [], []
        for text in texts:
            try:
                forbids += [policy for policy in parse(text) if policy["effect"] == "forbid"]
                usable.append(text)
            except BadPolicy:
                # Some catalog scopes compile to a permit that does not parse. It permits nothing.
                if "forbid" in text:
                    raise
        self._all = cedarpy.PolicySet.from_str("\n".join(usable))
        forbid_set = {"staticPolicies": {str(n): policy for n, policy in enumerate(forbids)}}
        try:
            self._forbids = cedarpy.PolicySet.from_json_str(
                msgspec.json.encode(forbid_set | {"templates": {}, "templateLinks": []}).decode()
            )
        except ValueError:
            # Cedar reads less depth from JSON than from text, and a chain of && is deep there.
            raise BadPolicy("A forbid has too many conditions to be checked.", "policy_limit") from None

    def decide(self, *forms: Question) -> Decision:
        """One request in each form that a grant may take: one must be allowed and none forbidden."""
        fired: list[str] = []
        for question in forms:
            result = _evaluate(question, self._all)
            if result.allowed:
                fired += result.diagnostics.reasons
            elif result.diagnostics.reasons:
                return Decision(False, tuple(result.diagnostics.reasons))
            # Cedar skips a forbid that errors, which would let through what it was meant to stop.
            if result.diagnostics.errors and _evaluate(question, self._forbids).diagnostics.errors:
                return Decision(False)
        return Decision(bool(fired), tuple(sorted(set(fired))))


@lru_cache(maxsize=512)
def policy_set(texts: tuple[str, ...]) -> Policies:
    return Policies(texts)


def plain_values(values: Json) -> Json:
    """Only what Cedar takes as data. It would read {"__entity": …} as an entity, and has no null or float."""

    def is_plain(value: object) -> bool:
        return isinstance(value, str | bool) or (isinstance(value, int) and abs(value) < 2**63)

    return {
        name: value
        for name, value in values.items()
        if not name.startswith("__")
        and (is_plain(value) or (isinstance(value, list) and all(map(is_plain, value))))
    }


def _evaluate(question: Question, policies: "cedarpy.PolicySet") -> "cedarpy.AuthzResult":
    import cedarpy

    entities = {(entity.type, entity.id): entity for entity in (question.resource, question.principal)}
    request = {
        "principal": question.principal.uid,
        "action": {"type": "Action", "id": question.action},
        "resource": question.resource.uid,
        "context": plain_values(question.context),
    }
    described = [{"uid": e.uid, "attrs": plain_values(e.attrs), "parents": []} for e in entities.values()]
    return cedarpy.is_authorized(request, policies, described)
