import pytest

from arp_desktop.errors import Problem
from arp_desktop.protocol.phrase import owner_keys

WORDS = ["abandon"] * 11 + ["about"]


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + "\r\n".join(WORDS) + "\r\n",
        "  " + " \t\u00a0".join(WORDS).upper(),
        ", ".join(WORDS).title(),
        " ".join(f"{number}. {word}" for number, word in enumerate(WORDS, 1)),
    ],
)
def test_case_spacing_and_numbering_change_nothing(typed):
    assert [key.owner_did for key in owner_keys(typed)] == [
        key.owner_did for key in owner_keys(" ".join(WORDS))
    ]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (WORDS[1:], "this has 11"),
        ([*WORDS[:6], "abandn", *WORDS[7:]], "Word 7 is not in the list"),
        (WORDS[::-1], "Check their order"),
    ],
)
def test_a_mistake_is_pointed_out_without_quoting_a_word(words, told):
    with pytest.raises(Problem, match=told) as raised:
        owner_keys(" ".join(words))
    assert "aband" not in str(raised.value)
