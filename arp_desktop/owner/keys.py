"""What this app keeps in the keychain, and under which names."""

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.protocol.handoff import Identity, Secrets
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.system.keychain import Keychain

FORMAT_VERSION = 1


class _Entry(msgspec.Struct, frozen=True):
    version: int
    key: str
    bootstrap_token: str | None = None


def agent_entry(identity: Identity) -> str:
    # With the public key in the name, no import in any home can overwrite another key's only copy.
    return f"agent {identity.did} {identity.public_key}"


def signed_in_entry(owner_did: str) -> str:
    return f"owner {owner_did}"


def local_owner_entry(owner_did: str) -> str:
    """A local agent's owner has no phrase, so signing out must leave this one alone."""
    return f"local owner {owner_did}"


async def load(keychain: Keychain, entry: str) -> Secrets | None:
    if (text := await keychain.get(entry)) is None:
        return None
    try:
        stored = msgspec.json.decode(text, type=_Entry)
        if stored.version > FORMAT_VERSION:
            raise Problem("A keychain entry was written by a newer ARP Desktop.", "Upgrade to use it.")
        return Secrets(PrivateKey.from_multibase(stored.key), stored.bootstrap_token)
    except ValueError:
        return None


async def store(keychain: Keychain, entry: str, secrets: Secrets) -> None:
    stored = _Entry(FORMAT_VERSION, secrets.key.reveal(), secrets.bootstrap_token)
    await keychain.put(entry, msgspec.json.encode(stored).decode())
