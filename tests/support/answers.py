"""Reading what a peer was sent."""


def contents(answer):
    assert answer["ok"], answer
    notes = answer.get("items", answer.get("sources", [answer.get("item")]))
    return [note["content"] for note in notes]


def is_denial(answer):
    return isinstance(answer, dict) and (answer["ok"], answer.get("error")) == (False, "denied_by_arp")
