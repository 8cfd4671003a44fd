"""A handoff as the owner gives it, and the home's own copy."""

from contextlib import suppress
from pathlib import Path

from arp_desktop.config.agent_folder import HANDOFF
from arp_desktop.errors import Problem
from arp_desktop.protocol.handoff import MAX_HANDOFF_BYTES, Handoff, parse_handoff
from arp_desktop.system.files import HAS_MODES, read_text
from arp_desktop.system.home import Home


def read_handoff(path: Path) -> Handoff:
    return _parsed(read_text(path, MAX_HANDOFF_BYTES), path.name)


def pasted_handoff(text: str) -> Handoff:
    if len(text) > MAX_HANDOFF_BYTES:
        raise Problem("That text is too long to be a handoff.", "Copy only the handoff.", code="bad_handoff")
    return _parsed(text.removeprefix("\ufeff"), "That text")


def make_private(path: Path) -> bool:
    """Makes a file that holds a key readable only by its owner. Returns whether that worked."""
    with suppress(OSError):
        path.chmod(0o600)
        return HAS_MODES
    return False


def saved_handoff(home: Home, did: str) -> Handoff | None:
    """Reads the home's own copy of a handoff, as last imported. It outlasts the agent's removal."""
    path = home.agent_folder(did) / HANDOFF
    return read_handoff(path) if path.exists() else None


def saved_handoffs(home: Home) -> list[Handoff]:
    """Reads the home's copy for every agent that was imported. One that cannot be read is left out."""
    found = []
    for path in sorted(home.agents.glob(f"*/{HANDOFF}")):
        with suppress(Problem):
            found.append(read_handoff(path))
    return found


def _parsed(text: str, source: str) -> Handoff:
    try:
        return parse_handoff(text)
    except Problem as problem:
        cause = f"{source} cannot be used as a handoff. {problem.cause}"
        raise Problem(cause, problem.remedy, code=problem.code) from None
