"""An agent's DID, and the names that people use for it."""

import re

from arp_desktop.errors import Problem

_LABEL = r"[a-z0-9](?:[a-z0-9_-]{0,61}[a-z0-9])?"
_AGENT_DID = re.compile(rf"did:web:(?:{_LABEL}\.){{1,3}}agent")
_ANY_DID = re.compile(r"did:[a-z0-9]{1,20}:[A-Za-z0-9._:%-]{1,250}")


def is_agent_did(text: str) -> bool:
    return _AGENT_DID.fullmatch(text) is not None


def is_did(text: str) -> bool:
    return _ANY_DID.fullmatch(text) is not None


def domain(did: str) -> str:
    """Returns the full name, such as mythos.agent."""
    return did.removeprefix("did:web:")


def short_name(did: str) -> str:
    """Returns the name as it is typed, such as mythos."""
    return domain(did).removesuffix(".agent")


def display_name(did: str) -> str:
    """Returns the name as shown, such as Mythos.

    Another kind of DID stays whole, so it cannot pass for one.
    """
    return short_name(did).capitalize() if is_agent_did(did) else did


def agent_did(typed: str) -> str:
    """The DID meant by mythos, Mythos.agent, did.web.mythos.agent or the DID itself."""
    name = re.sub(r"^did[:.]web[:.]", "", typed.strip().lower())
    did = f"did:web:{name.removesuffix('.agent')}.agent"
    if not is_agent_did(did):
        raise Problem(
            f"{typed[:80]!r} is not an agent's name.",
            "Use a name such as mythos, mythos.agent or did:web:mythos.agent.",
            code="bad_name",
        )
    return did
