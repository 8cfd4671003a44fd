"""Peers, by the names that an owner types."""

import difflib

from arp_desktop.config.contacts import read_contacts
from arp_desktop.owner.state.agent import Agent
from arp_desktop.protocol.names import agent_did, is_did, short_name


def find_peer(agent: Agent, typed: str) -> str:
    """The DID of a contact, or of any name that agent_did understands."""
    if is_did(typed):
        return typed
    contacts = {name.casefold(): did for name, did in read_contacts(agent.root).items()}
    return contacts.get(typed.strip().casefold()) or agent_did(typed)


def suggest_peer(agent: Agent, typed: str) -> str:
    """A sentence that names the nearest known peer, or nothing."""
    peers = (short_name(connection.peer) for connection in agent.bridge.connections.all())
    return did_you_mean(typed, [*read_contacts(agent.root), *peers])


def did_you_mean(typed: str, names: list[str]) -> str:
    wanted = short_name(typed.lower())
    matches = difflib.get_close_matches(wanted, [name for name in names if name != wanted], n=1)
    return f"Did you mean {matches[0]}?" if matches else ""
