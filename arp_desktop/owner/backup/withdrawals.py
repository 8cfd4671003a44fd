"""Keeping what the owner took away on this computer when a backup takes its place: the stricter wins."""

import sqlite3
from collections.abc import Collection

from msgspec.structs import replace

from arp_desktop.answerers.open import DATABASES
from arp_desktop.control.host import Settings
from arp_desktop.notes import store as notes_store
from arp_desktop.notes import withdrawals as note_withdrawals
from arp_desktop.notes.kyberbot import overrides
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.transitions import GATEWAY_LOST
from arp_desktop.protocol.names import display_name
from arp_desktop.store import audit, connections, erasures, peer_keys, settings
from arp_desktop.store.carrying import carry
from arp_desktop.store.erasures import Erasure
from arp_desktop.store.schema import MIGRATIONS
from arp_desktop.system.home import Home
from arp_desktop.wording import counted, joined


async def keep_withdrawals(home: Home, unpacked: Home, agents: Collection[str]) -> list[str]:
    """Changes the unpacked databases of these agents. Returns the remark that says so, if any is due."""
    kept: list[str] = []
    to_erase: list[Erasure] = []
    for did in agents:
        here, restored = (each.agent_folder(did) / DATABASES["notes"] for each in (home, unpacked))
        if notes := await carry(here, restored, notes_store.MIGRATIONS, note_withdrawals.carry_over):
            if gone := notes.to_forget:
                ids, paths = (str(note.id) for note in gone), (note.source_path for note in gone)
                to_erase.append(Erasure(agent=did, notes=tuple(ids), sources=tuple(paths)))
                kept.append(counted(len(gone), "forgotten note"))
            if notes.narrowed_notes:
                kept.append(f"the labels of {counted(notes.narrowed_notes, 'note')}")
            kept += (f"the projects of {path}" for path in notes.narrowed_folders)
        here, restored = (each.agent_folder(did) / DATABASES["kyberbot"] for each in (home, unpacked))
        if memories := await carry(here, restored, overrides.MIGRATIONS, overrides.carry_over):
            kept.append(f"the labels of {counted(memories, 'memory', 'memories')}")

    def carry_over(restored: sqlite3.Connection, here: sqlite3.Connection) -> list[str]:
        for erasure in to_erase:
            erasures.add(restored, erasure)
        audit.erase_as_in(restored, here)
        _keep_asking_first(restored, here)
        for did in agents:
            _keep_encrypting(restored, here, did)
        return [peer for did in agents for peer in _narrow_connections(restored, here, did)]

    peers = await carry(home.database, unpacked.database, MIGRATIONS, carry_over) or ()
    kept += (f"the access of {display_name(peer)}" for peer in dict.fromkeys(peers))
    return [f"Where this computer was stricter than the backup, that stays: {joined(kept)}."] if kept else []


def _keep_asking_first(restored: sqlite3.Connection, here: sqlite3.Connection) -> None:
    saved, now = (settings.get(sql, "settings", Settings) or Settings() for sql in (restored, here))
    both = tuple(dict.fromkeys((*saved.ask_first, *now.ask_first)))
    settings.put(restored, "settings", replace(saved, ask_first=both))


def _keep_encrypting(restored: sqlite3.Connection, here: sqlite3.Connection, agent: str) -> None:
    """A question to a peer whose key is not known would be readable by the gateway."""
    saved = peer_keys.load_all(restored, agent)
    for peer, shown in peer_keys.load_all(here, agent).items():
        if peer not in saved or saved[peer].at < shown.at:
            peer_keys.save(restored, agent, peer, shown)


def _narrow_connections(restored: sqlite3.Connection, here: sqlite3.Connection, agent: str) -> list[str]:
    """Returns the peers whose connections changed."""
    peers = []
    for now in connections.load_all(here, agent):
        saved = connections.get(restored, agent, now.id)
        if now.hold_reason == GATEWAY_LOST:
            continue  # Nobody decided that, and the backup is what mends it.
        # One that was made after the backup would come back as the gateway lists it.
        if not (saved or now.hold or now.narrowed_to or now.replaces):
            continue
        if (stricter := _stricter(saved, now) if saved else now) != saved:
            connections.save(restored, agent, stricter)
            peers.append(now.peer)
    return peers


def _stricter(saved: Connection, now: Connection) -> Connection:
    if now.hold and not saved.is_over and now.hold != saved.hold:
        saved = replace(
            saved,
            hold=now.hold,
            hold_reason=now.hold_reason,
            unsent_change=now.unsent_change,
            announced=now.announced,
        )
    saved = replace(saved, narrowed_to=now.narrowed_to or saved.narrowed_to)
    # A record that was begun anew, after arp.db was lost, lacks what nobody took away.
    if now.created_at != saved.created_at:
        return saved
    tiers = {
        project: both
        for project, granted in saved.granted_tiers.items()
        if (both := tuple(tier for tier in granted if tier in now.tiers(project)))
    }
    return replace(
        saved,
        granted_tiers=tiers,
        allowances=tuple(each for each in saved.allowances if each in now.allowances),
        chat=saved.chat if saved.chat == "narrow" or now.chat == "whole_model" else now.chat,
    )
