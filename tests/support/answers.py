"""Reading what a peer was sent."""


def contents(answer):
    assert answer["ok"], answer
    notes = answer.get("items", answer.get("sources", [answer.get("item")]))
    return [note["content"] for note in notes]


def is_denial(answer, saying=""):
    denied = isinstance(answer, dict) and not answer.get("ok") and answer.get("error") == "denied_by_arp"
    return denied and saying in answer["reason"]
