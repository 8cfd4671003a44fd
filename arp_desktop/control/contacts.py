"""Turning the names that an owner types into DIDs."""

import msgspec

from arp_desktop.control.command import Command


class Parties(msgspec.Struct, frozen=True):
    agent: str
    # The agent's folder, which holds its contacts.yaml.
    root: str
    peer: str
    # A sentence that names a known peer with a similar name, for when nothing is known of this one.
    hint: str


class ResolveNames(Command[Parties], frozen=True):
    """With no `peer`, only the agent."""

    agent: str
    peer: str = ""
