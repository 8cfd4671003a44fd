"""What this app keeps in the keychain, and under which names."""

from pathlib import Path

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.owner.state.services import Services
from arp_desktop.protocol.handoff import Identity, Secrets
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import Keychain
from arp_desktop.system.other_hosts import host_of

FORMAT_VERSION = 1


class _Entry(msgspec.Struct, frozen=True):
    version: int
    key: str
    bootstrap_token: str | None = None
    # For an agent's key, the home that imported it.
    home: str | None = None


def agent_entry(identity: Identity) -> str:
    # With the public key in the name, no import in any home can overwrite another key's only copy.
    return f"agent {identity.did} {identity.public_key}"


def signed_in_entry(owner_did: str) -> str:
    return f"owner {owner_did}"


def local_owner_entry(owner_did: str) -> str:
    """A local agent's owner has no phrase, so signing out must leave this one alone."""
    return f"local owner {owner_did}"


async def load(keychain: Keychain, entry: str) -> Secrets | None:
    return _secrets_in(await _read(keychain, entry))


async def load_agent(services: Services, identity: Identity) -> Secrets | None:
    """Refuses an agent that the tray app runs from another home.

    Every home shares the keychain, so `arpc --home` would otherwise be a way round the tray's click.
    """
    stored = await _read(services.keychain, agent_entry(identity))
    other = Home(Path(stored.home)) if stored and stored.home else services.home
    host = None if other.is_same_as(services.home) else await host_of(identity.did, other)
    if host and host.kind == "tray":
        raise Problem(
            f"{display_name(identity.did)} runs in ARP Desktop, with its home in {other.path}.",
            "Use that home, or quit the app first.",
            code="already_running",
        )
    return _secrets_in(stored)


async def store(keychain: Keychain, entry: str, secrets: Secrets, home: Home | None = None) -> None:
    stored = _Entry(
        FORMAT_VERSION, secrets.key.reveal(), secrets.bootstrap_token, str(home.path) if home else None
    )
    await keychain.put(entry, msgspec.json.encode(stored).decode())


async def _read(keychain: Keychain, entry: str) -> _Entry | None:
    try:
        stored = msgspec.json.decode(await keychain.get(entry) or "", type=_Entry)
    except ValueError:
        return None
    if stored.version > FORMAT_VERSION:
        raise Problem("A keychain entry was written by a newer ARP Desktop.", "Upgrade to use it.")
    return stored


def _secrets_in(stored: _Entry | None) -> Secrets | None:
    try:
        return Secrets(PrivateKey.from_multibase(stored.key), stored.bootstrap_token) if stored else None
    except ValueError:
        return None
