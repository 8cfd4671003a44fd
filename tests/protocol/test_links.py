import textwrap
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import b64
from arp_desktop.protocol.links import MAX_LINK_LENGTH, ShortLink, long_link, read_link
from arp_desktop.protocol.proposal import Proposal

TOKEN = "Zm9vYmFy_YmF6-cXV4MTIzNA"


def proposal(purpose):
    return Proposal(
        proposal_id="prop_12345678",
        connection_id="conn_12345678",
        issuer="did:key:z6Mk",
        subject="did:web:atlas.agent",
        audience="did:web:mythos.agent",
        purpose=purpose,
        scope_selections=(),
        cedar_policies=(),
        scope_catalog_version="v1",
        expires_at="2099-01-01T00:00:00.000Z",
        created_at="2026-01-01T00:00:00.000Z",
    )


def wrapped(link, between, width=72):
    return between.join(textwrap.wrap(link, width, break_on_hyphens=False))


@pytest.mark.parametrize(
    "mangle",
    [
        lambda link: f" <{link}>\n",
        lambda link: f"\ufeff({link}).",
        lambda link: wrapped(link, "\r\n"),
        lambda link: wrapped(link, " "),
        lambda link: wrapped(link, "=\r\n"),
        lambda link: wrapped(link, "\u200b"),
        lambda link: "> Item #1: <" + wrapped(link, "\n> > ", 31) + ">",
        lambda link: f"Here you go:\n{wrapped(link, chr(10))}\nThanks, Anna",
        lambda link: link.replace("#", "?invitation="),
        lambda link: link.split("#")[1],
        lambda link: f"https://scanner.example/?url={quote(link, safe='')}&data=1",
    ],
)
@pytest.mark.parametrize("purpose", ["Équipe α 🚀", "Équipe α 🚀!", "Équipe α 🚀!}"])
def test_a_link_survives_mail(mangle, purpose):
    assert read_link(mangle(long_link("https://cloud.example", proposal(purpose)))) == proposal(purpose)


@pytest.mark.parametrize(
    "text",
    [
        f"<https://cloud.example/i#{TOKEN}>",
        f"See https://cloud.example/i#{TOKEN} soon.",
        f"https://cloud.example/i#{TOKEN[:18]}\r\n> {TOKEN[18:]}\nThanks",
    ],
)
def test_a_short_link_gives_its_token(text):
    found = read_link(text)
    assert isinstance(found, ShortLink)
    assert TOKEN in found.tokens


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("hello", "not an invitation"),
        (long_link("https://cloud.example", proposal("x"))[:-20], "cut short"),
        ("https://cloud.example/i#abc", "cut short"),
        ("#" + b64(b'{"a":' + b"[" * 100_000), "damaged"),
        ("e" * (MAX_LINK_LENGTH + 1), "longer than"),
    ],
    ids=range(5),
)
def test_anything_else_names_the_cause(text, told):
    with pytest.raises(Problem, match=told):
        read_link(text)


@given(st.text())
def test_any_purpose_comes_back(purpose):
    assert read_link(long_link(None, proposal(purpose))).purpose == purpose
