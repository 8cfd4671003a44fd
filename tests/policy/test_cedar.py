import json
import subprocess
import sys

import pytest

from arp_desktop.policy.cedar import (
    MAX_POLICIES,
    MAX_POLICY_LENGTH,
    MAX_POLICY_NESTING,
    MAX_POLICY_OPERATORS,
    BadPolicy,
    Decision,
    Entity,
    Question,
    check_limits,
    parse,
    policy_set,
)

PERMIT = "permit (principal, action, resource);"
MYTHOS = Entity("Agent", "did:web:mythos.agent")

ON_A_SMALL_STACK = """
import json, sys, threading
from arp_desktop.policy.cedar import BadPolicy, Entity, Policies, Question

def run():
    for name, policy in json.load(sys.stdin).items():
        print(name, flush=True)
        try:
            Policies([policy]).decide(Question(Entity("Agent", "a"), "read", Entity("Note", "n")))
        except BadPolicy:
            pass
    print("survived")

threading.stack_size(512 * 1024)
threading.Thread(target=run).start()
"""


def when(condition, effect="permit"):
    return f"{effect} (principal, action, resource) when {{ {condition} }};"


def ask(project="alpha", **context):
    return Question(MYTHOS, "search", Entity("Collection", project), context)


def within_limits(policy):
    try:
        check_limits([policy])
    except BadPolicy:
        return False
    return True


def largest(grow):
    """The biggest policy of a shape that the limits let through."""
    size = 0
    for step in (2**power for power in range(13, -1, -1)):
        size += step * within_limits(grow(size + step))
    assert size > 0
    return grow(size)


def in_records(condition):
    depth = MAX_POLICY_NESTING - 1
    return "{a: " * depth + condition + "}" * depth


CONDITIONS = {
    "parentheses": lambda n: "(" * n + "true" + ")" * n,
    "sets": lambda n: "[" * n + "]" * n,
    "records": lambda n: "{a: " * n + "1" + "}" * n,
    "calls": lambda n: "context.contains(" * n + "1" + ")" * n,
    "else": lambda n: "if false then true else " * n + "true",
    "if": lambda n: "if " * n + "true" + " then true else true" * n,
    "unclosed": lambda n: "{a: ) " * n,
    "wide set": lambda n: "[" + "1," * n + "1].isEmpty()",
    "path": lambda n: "principal is " + "A::" * n + "A",
    "pattern": lambda n: '"a" like "' + "*a" * n + '"',
}
CHAINS = {
    "and": lambda n: "true" + " && true" * n,
    "or": lambda n: "false" + " || 1 != 1" * n,
    "sum": lambda n: "1" + " + 1" * n + " > 0",
    "product": lambda n: "1" + " * 1" * n + " > 0",
    "attributes": lambda n: "context" + ".a" * n,
    "has": lambda n: "context has a" + ".a" * n,
    "comparisons": lambda n: "1" + " < 1" * n,
}
SHAPES = {
    **{name: lambda n, grow=grow: when(grow(n)) for name, grow in (CONDITIONS | CHAINS).items()},
    **{f"deep {name}": lambda n, grow=grow: when(in_records(grow(n))) for name, grow in CHAINS.items()},
    "clauses": lambda n: PERMIT[:-1] + " unless { false }" * n + ";",
    "policies": lambda n: PERMIT * n,
}


@pytest.mark.parametrize("effect", ["permit", "forbid"])
def test_the_largest_policies_within_the_limits_do_not_crash_a_small_stack(effect):
    policies = json.dumps({name: largest(grow).replace("permit", effect) for name, grow in SHAPES.items()})
    done = subprocess.run(
        [sys.executable, "-c", ON_A_SMALL_STACK], input=policies, capture_output=True, text=True
    )
    assert (done.stdout.splitlines()[-1], done.returncode, done.stderr) == ("survived", 0, "")


PAST_A_LIMIT = {
    "count": [PERMIT] * (MAX_POLICIES + 1),
    "length": [PERMIT + " " * MAX_POLICY_LENGTH],
    "nesting": [when(CONDITIONS["parentheses"](MAX_POLICY_NESTING))],
    "conditionals": [when(CONDITIONS["else"](MAX_POLICY_NESTING))],
    "operators": [when(CHAINS["and"](MAX_POLICY_OPERATORS))],
    "a long forbid": [largest(SHAPES["and"]).replace("permit", "forbid")],
    "after a quote in a comment": [when('// "\n' + CONDITIONS["parentheses"](700) + ' // "\n')],
    "after slashes in a string": [when('"//" == ' + CONDITIONS["parentheses"](700))],
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_text_past_a_limit_is_refused(case):
    with pytest.raises(BadPolicy) as refusal:
        policy_set(tuple(PAST_A_LIMIT[case]))
    assert refusal.value.code == "policy_limit"


def test_brackets_in_a_string_do_not_count():
    name = "(" * 100
    assert policy_set((when(f'resource == Collection::"{name}"'),)).decide(ask(name)).allowed


def test_layout_does_not_change_a_parsed_policy():
    assert parse("permit(\n  principal,action,resource\n) ; // all") == parse(PERMIT)
    assert len(parse(PERMIT + when("true", "forbid"))) == 2


@pytest.mark.parametrize(
    "text", ["permit", when('"open'), "permit (principal == ?principal, action, resource);"]
)
def test_what_is_no_whole_policy_does_not_parse(text):
    with pytest.raises(BadPolicy):
        parse(text)


def test_a_decision_names_the_policies_that_fired():
    policies = policy_set((when("false"), when('resource == Collection::"alpha"')))
    assert policies.decide(ask()) == Decision(True, ("policy1",))
    assert policies.decide(ask("beta")) == Decision(False)


def test_one_form_must_be_allowed_and_none_forbidden():
    policies = policy_set(
        (when('resource == Collection::"alpha"'), when('resource == Collection::"secret"', "forbid"))
    )
    assert policies.decide(ask("beta"), ask()).allowed
    assert not policies.decide(ask(), ask("secret")).allowed


def test_a_forbid_that_errors_denies_and_a_permit_that_errors_is_passed_over():
    guarded = policy_set((PERMIT, when("context.size > 10", "forbid")))
    assert guarded.decide(ask(size=1)).allowed
    assert not guarded.decide(ask()).allowed
    assert policy_set((PERMIT, when("context.size > 10"))).decide(ask()).allowed


def test_a_permit_that_does_not_parse_is_dropped_but_a_forbid_is_not():
    assert policy_set((when("1 +"), PERMIT)).decide(ask()).allowed
    with pytest.raises(BadPolicy):
        policy_set((when("1 +", "forbid"), PERMIT))


def test_a_context_value_cannot_become_an_entity():
    posing = {"__entity": MYTHOS.uid}
    assert not policy_set((when("context.who == principal"),)).decide(ask(who=posing)).allowed
    assert not policy_set((when("context.who.contains(principal)"),)).decide(ask(who=[posing])).allowed


def test_values_that_cedar_lacks_do_not_spoil_a_decision():
    assert policy_set((PERMIT,)).decide(ask(a=None, b=0.5, c=2**63, __entity="x")).allowed
