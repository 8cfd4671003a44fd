"""Keeping what the owner took away on this computer when a backup takes its place: the stricter wins."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from sqlite3 import Connection as Sql
from typing import TypeVar

from msgspec.structs import replace

from arp_desktop.answerers.open import DATABASES
from arp_desktop.control.host import Settings
from arp_desktop.notes import store as notes_store
from arp_desktop.notes import withdrawals as note_withdrawals
from arp_desktop.notes.kyberbot import overrides
from arp_desktop.notes.record import Record
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.transitions import GATEWAY_LOST
from arp_desktop.protocol.names import display_name
from arp_desktop.store import audit, connections, erasures, peer_keys, settings
from arp_desktop.store.carrying import carry
from arp_desktop.store.damage import Damaged
from arp_desktop.store.erasures import Erasure
from arp_desktop.store.schema import MIGRATIONS, open_database
from arp_desktop.system.home import Home
from arp_desktop.wording import counted, joined

T = TypeVar("T")


async def keep_withdrawals(home: Home, unpacked: Home, agents: Collection[str]) -> list[str]:
    """Changes the unpacked databases of these agents. Returns remarks on what was kept, or could not be."""
    kept: list[str] = []
    remarks: list[str] = []

    async def carried(here: Path, migrations: Sequence[str], work: Callable[[Sql, Sql], T]) -> T | None:
        try:
            return await carry(here, unpacked.path / here.relative_to(home.path), migrations, work)
        except Damaged:
            remarks.append(f"{here} was damaged, so what you took away after the backup may be back.")
            return None

    for did in agents:
        notes_db, kyberbot_db = (home.agent_folder(did) / DATABASES[each] for each in ("notes", "kyberbot"))
        if notes := await carried(notes_db, notes_store.MIGRATIONS, note_withdrawals.carry_over):
            if notes.forgotten:
                await _erase_later(unpacked, did, notes.forgotten)
                kept.append(counted(len(notes.forgotten), "forgotten note"))
            if notes.narrowed_notes:
                kept.append(f"the labels of {counted(notes.narrowed_notes, 'note')}")
            kept += (f"the projects of {path}" for path in notes.narrowed_folders)
        if memories := await carried(kyberbot_db, overrides.MIGRATIONS, overrides.carry_over):
            kept.append(f"the labels of {counted(memories, 'memory', 'memories')}")

    def carry_over(restored: Sql, here: Sql) -> list[str]:
        audit.erase_as_in(restored, here)
        _keep_asking_first(restored, here)
        for did in agents:
            _keep_encrypting(restored, here, did)
        return [peer for did in agents for peer in _narrow_connections(restored, here, did)]

    peers = await carried(home.database, MIGRATIONS, carry_over) or ()
    kept += (f"the access of {display_name(peer)}" for peer in dict.fromkeys(peers))
    if kept:
        remarks.append(f"Where this computer was stricter than the backup, that stays: {joined(kept)}.")
    return remarks


async def _erase_later(unpacked: Home, agent: str, notes: Sequence[Record]) -> None:
    """Has the restored home erase their copies in Activity, and scrub its files."""
    ids, paths = (str(note.id) for note in notes), (note.source_path for note in notes)
    erasure = Erasure(agent=agent, notes=tuple(ids), sources=tuple(paths))
    db = open_database(unpacked.database)
    try:
        await db.write(lambda sql: erasures.add(sql, erasure))
    finally:
        await db.close()


def _keep_asking_first(restored: Sql, here: Sql) -> None:
    saved, now = (settings.get(sql, "settings", Settings) or Settings() for sql in (restored, here))
    both = tuple(dict.fromkeys((*saved.ask_first, *now.ask_first)))
    settings.put(restored, "settings", replace(saved, ask_first=both))


def _keep_encrypting(restored: Sql, here: Sql, agent: str) -> None:
    """A question to a peer whose key is not known would be readable by the gateway."""
    saved = peer_keys.load_all(restored, agent)
    for peer, shown in peer_keys.load_all(here, agent).items():
        if peer not in saved or saved[peer].at < shown.at:
            peer_keys.save(restored, agent, peer, shown)


def _narrow_connections(restored: Sql, here: Sql, agent: str) -> list[str]:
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
