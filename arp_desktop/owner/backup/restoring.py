"""Restoring a backup: all of it is unpacked and checked beside the home's files before any of those move."""

import asyncio
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from arp_desktop.config import contacts
from arp_desktop.config.agent_folder import (
    HANDOFF,
    MANIFEST,
    find_handoff,
    forget_handoff_path,
    write_answerer,
)
from arp_desktop.config.gateway_file import change_gateway_file, read_gateway_file
from arp_desktop.config.handoff_file import read_handoff
from arp_desktop.config.host_file import change_roots
from arp_desktop.control.answerers import KyberBotAnswerer
from arp_desktop.control.backup import BackupReport, Restore
from arp_desktop.control.command import Confirmation
from arp_desktop.control.events import ConnectionChanged, StatusChanged
from arp_desktop.control.host import Settings
from arp_desktop.control.model import ModelChoice
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem
from arp_desktop.notes.notebook import Notebook
from arp_desktop.owner.backup.contents import Contents, SavedAgent, unpack
from arp_desktop.owner.backup.encryption import check_is_backup
from arp_desktop.owner.backup.saving import databases_of, write_backup
from arp_desktop.owner.backup.withdrawals import keep_withdrawals
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.retention import finish_cut_off
from arp_desktop.owner.state import keys
from arp_desktop.owner.state.auto_pause import mark_decisions_lost, paused_until_checked
from arp_desktop.owner.state.services import Services
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.handoff import Handoff, Secrets, parse_handoff
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import display_name
from arp_desktop.store import connections, inbox, settings
from arp_desktop.store.damage import move_database
from arp_desktop.store.schema import open_database
from arp_desktop.system.files import write_text
from arp_desktop.system.gateway_lock import gateway_lock
from arp_desktop.system.home import BACKUP_OF_REPLACED, REPLACED_PREFIX, Home
from arp_desktop.system.keychain import NoKeychain
from arp_desktop.system.tasks import to_the_end

_CUT_OFF = Trouble(
    "A restore was cut off, so sharing is paused.", "Restore the backup again.", "database_damaged"
)
_WHAT_STAYS = "What you revoked, paused, made private or forgot here stays so."


async def _confirm_restore(workspace: Workspace, command: Restore) -> Confirmation:
    _check(workspace, command)
    details = [f"Its agents, keys, notes and connections come from {command.path}. Sharing starts paused."]
    if names := _names_here(workspace):
        details.append(f"It takes the place of what this computer has for {names}.")
        details.append(_WHAT_STAYS)
    return Confirmation("Restore a backup?", tuple(details), "Restore")


@handler(widening=_confirm_restore)
async def restore(workspace: Workspace, command: Restore) -> BackupReport:
    """Restores the backup, and goes on to the end even if closing the window cancels the command."""
    return await to_the_end(_restore(workspace, command))


async def _restore(workspace: Workspace, command: Restore) -> BackupReport:
    services = workspace.services
    async with workspace.changing_agents, workspace.erasing:
        _check(workspace, command)
        unpacked = Home(services.home.unpacking)
        try:
            unpacked.create()
            contents = await asyncio.to_thread(unpack, Path(command.path), command.passphrase, unpacked.path)
            restored = await _pause_unpacked(services, unpacked, contents)
            dids = [parse_handoff(agent.handoff).identity.did for agent in contents.agents]
            await services.db.settle()
            remarks = await keep_withdrawals(services.home, unpacked, dids)
            await workspace.local_cloud.prepare_restored(unpacked)
            has_keychain = await _store_keys(services, contents, restored.model)
            _write_files(services.home, unpacked, contents, has_keychain)
            with gateway_lock(services.home):
                kept_in = await _swap(workspace, unpacked, command.passphrase)
        except OSError as error:
            cause = f"The restore failed in {services.home.path}: {error.strerror}."
            raise Problem(cause, "Check the free disk space and the permissions, and try again.") from None
        finally:
            await asyncio.to_thread(shutil.rmtree, unpacked.path, ignore_errors=True)
            await workspace.agents.sync()
        # Those of an agent that could not be opened when the backup was made.
        await finish_cut_off(workspace)
        await _announce(workspace)
    if kept_in:
        remarks.insert(0, _where_kept(kept_in))
    names = (display_name(parse_handoff(each.handoff).identity.did) for each in contents.agents if each.root)
    return BackupReport(
        made_at=contents.made_at, agents=tuple(names), remarks=(*remarks, *await _left_to_do(workspace))
    )


def _where_kept(path: Path) -> str:
    how = "with the same passphrase" if path.is_file() else "unencrypted"
    return (
        f"What this computer had before is in {path}, {how}. "
        "To keep it, move it elsewhere: forgetting a note or erasing Activity deletes it."
    )


def _check(workspace: Workspace, command: Restore) -> None:
    check_is_backup(Path(command.path))
    workspace.agents.refuse_while_run_elsewhere()
    if (names := _names_here(workspace)) and not command.replace:
        raise Problem(
            f"This computer already has {names}, and the backup would take its place. {_WHAT_STAYS}",
            "What is here now would be moved to a folder beside it. Nothing was changed.",
            code="would_replace",
        )


def _names_here(workspace: Workspace) -> str:
    """Names what a restore would replace. In a new home that is an empty string."""
    names = [status.name for status in workspace.agents.statuses()]
    names += map(display_name, sorted(_agents_with_state(workspace.services)))
    if workspace.services.home.standalone_gateway_database.exists():
        names.append("the members of `arpc gateway`")
    return ", ".join(dict.fromkeys(names)) or ("a host.yaml" if workspace.agents.mistakes else "")


def _agents_with_state(services: Services) -> set[str]:
    with_folders = (f"did:web:{folder.name}" for folder in services.home.agents.glob("*.agent"))
    return {*with_folders, *connections.agents(services.db.reader)}


async def _pause_unpacked(services: Services, unpacked: Home, contents: Contents) -> Settings:
    """Brings the backup's arp.db to today's format, and pauses it before any use. Returns its settings."""
    day = time.strftime("%Y-%m-%d %H:%M", time.localtime(contents.made_at))
    why = paused_until_checked(
        services.home,
        f"The backup of {day} was restored. Sharing is paused, "
        "since you may have paused, revoked or forgotten more than this computer knows.",
        "Check each agent's connections and notes",
        "restored",
    )
    here = services.settings.now
    saved = {parse_handoff(agent.handoff).identity.did for agent in contents.agents}
    replaced = _agents_with_state(services)

    def prepare(sql: sqlite3.Connection) -> Settings:
        before = settings.get(sql, "settings", Settings) or Settings()
        now = msgspec.structs.replace(
            before,
            sharing_paused=True,
            paused_because=(
                *(each for each in before.paused_because if each.code != why.code and each != _CUT_OFF),
                why,
            ),
            record_begins=int(time.time()),
            autostart_offered=here.autostart_offered,
            switch_offered=here.switch_offered,
        )
        settings.put(sql, "settings", now)
        # These requests may have been answered since the backup.
        inbox.clear(sql)
        for did in replaced - saved - set(connections.agents(sql)):
            mark_decisions_lost(sql, did)
        return now

    db = open_database(unpacked.database)
    try:
        return await db.write(prepare)
    finally:
        await db.close()


async def _store_keys(services: Services, contents: Contents, model: ModelChoice | None) -> bool:
    """Puts the backup's keys in the keychain. Returns whether there is one.

    A server can do without, if the backup's agents had their keys in files.
    """
    handoffs = [(agent, parse_handoff(agent.handoff)) for agent in contents.agents]
    try:
        for _, handoff in handoffs:
            if handoff.secrets:
                await keys.store_agent(services, handoff.identity, handoff.secrets)
        for entry, key in contents.owner_keys.items():
            await keys.store_owner(services, entry, Secrets(PrivateKey.from_multibase(key)))
        if model and contents.model_key:
            await services.keychain.put(keys.model_entry(services.home, model), contents.model_key)
    except NoKeychain as problem:
        if any(handoff.secrets and not agent.key_was_in_file for agent, handoff in handoffs):
            remedy = "Nothing was changed. Start GNOME Keyring or KWallet, and try again."
            raise Problem(problem.cause, remedy, code=problem.code) from None
        return False
    return True


def _write_files(home: Home, unpacked: Home, contents: Contents, has_keychain: bool) -> None:
    if contents.gateway_settings:
        write_text(unpacked.gateway_file, contents.gateway_settings)
        change_gateway_file(unpacked, open=False)
    for agent in contents.agents:
        handoff = parse_handoff(agent.handoff)
        folder = unpacked.agent_folder(handoff.identity.did)
        own_folder = _own_folder(home, agent, handoff, has_keychain)
        key_in_file = not (has_keychain or own_folder)
        write_text(folder / HANDOFF, handoff.text(handoff.secrets if key_in_file else None), private=True)
        for name in agent.files.keys() & {MANIFEST, contacts.FILE_NAME}:
            write_text(folder / name, agent.files[name], private=True)
        _mend_manifest_paths(folder, agent)
        if agent.root:
            root = own_folder or home.agent_folder(handoff.identity.did).resolve()
            change_roots(unpacked.host_file, add=root)


def _own_folder(home: Home, agent: SavedAgent, handoff: Handoff, has_keychain: bool) -> Path | None:
    """The owner's folder that the agent ran from, if it can run from there again. It is not written to."""
    if not agent.root or (root := Path(agent.root)).is_relative_to(home.path.resolve()):
        return None
    # Another home's folder goes when that home does.
    if root.parent.name == home.agents.name and Home(root.parent.parent).database.exists():
        return None
    with suppress(Problem):
        there = read_handoff(find_handoff(root))
        if there.identity == handoff.identity and (has_keychain or there.secrets):
            return root
    return None


def _mend_manifest_paths(folder: Path, agent: SavedAgent) -> None:
    """Rewrites the paths in arp.json, which were relative to the folder that it came from."""
    with suppress(Problem):  # One with a mistake is reported when its agent starts.
        forget_handoff_path(folder)
        if agent.kyberbot_root:
            write_answerer(folder, KyberBotAnswerer(agent.kyberbot_root))


async def _swap(workspace: Workspace, unpacked: Home, passphrase: str) -> Path | None:
    """Puts the unpacked files in place of the home's. Returns where the old ones are kept, if there were any.

    arp.db goes last, so a restore that is cut off leaves sharing paused.
    """
    services, home = workspace.services, workspace.services.home
    in_use = bool(_names_here(workspace))
    await services.settings.change(sharing_paused=True, paused_because=(_CUT_OFF,))
    await workspace.agents.stop_until_next_sync()
    await workspace.local_cloud.stop()
    services.events.publish(StatusChanged())
    prefix = f"{REPLACED_PREFIX}{time.strftime('%Y%m%d')}-"
    replaced = Home(Path(tempfile.mkdtemp(prefix=prefix, dir=home.path)))
    backup = replaced.path / BACKUP_OF_REPLACED
    if in_use:
        # A damaged home cannot be backed up, and is kept as it is.
        with suppress(Problem):
            await write_backup(workspace, backup, passphrase)
    replaced.database.touch(mode=0o600)
    await services.db.scan(lambda sql: _copy(sql, replaced.database))
    _move(home, replaced)
    _move(unpacked, home)
    await services.db.replace_with(unpacked.database)
    services.settings.reload()
    workspace.accounts.reload()
    if backup.exists():
        for database in databases_of(replaced):
            # With its log, and the copy from before a migration.
            for pattern in (database.name, f"{database.name}-*", f"{database.stem}.v*.backup*"):
                for file in database.parent.glob(pattern):
                    file.unlink()
        await services.db.scrub()
        return backup
    if in_use:
        return replaced.path
    shutil.rmtree(replaced.path)
    return None


def _copy(sql: sqlite3.Connection, to: Path) -> None:
    with closing(sqlite3.connect(to)) as copy:
        sql.backup(copy)


def _move(source: Home, to: Home) -> None:
    move_database(source.gateway_database, to.gateway_database)
    move_database(source.standalone_gateway_database, to.standalone_gateway_database)
    for path in (source.gateway_file, source.agents, source.host_file):
        if path.exists():
            path.replace(to.path / path.name)


async def _announce(workspace: Workspace) -> None:
    """Starts the local gateway if the backup had one, and has the window read everything again."""
    if workspace.services.dials and workspace.services.home.gateway_file.exists():
        with suppress(Problem):  # The host tries again, and reports it.
            await workspace.local_cloud.origin()
    for agent in workspace.agents.all():
        agent.announce_notes()
        for each in agent.bridge.connections.all():
            workspace.services.events.publish(ConnectionChanged(agent.did, each.peer, each.id, "updated"))
    workspace.services.events.publish(StatusChanged())


async def _left_to_do(workspace: Workspace) -> list[str]:
    remarks = [
        f"{status.name} cannot start. {trouble}"
        for status in workspace.agents.statuses()
        if not status.did
        for trouble in status.troubles
    ]
    home = workspace.services.home
    if read_gateway_file(home).public_url:
        remarks.append("Other computers cannot reach this one until you turn that on again in Settings.")
    if read_gateway_file(home).public_url or home.standalone_gateway_database.exists():
        remarks.append(
            "Check the gateway's members, if you removed any on another computer after the backup. "
            "Its unused join links are cancelled."
        )
    if (model := workspace.services.settings.now.model) and not model.on_this_computer:
        remarks.append(f"Once sharing resumes, shared notes go to {model.place}, where {model.name} runs.")
    for agent in workspace.agents.all():
        if isinstance(notebook := agent.bridge.answerer.library, Notebook):
            folders = [follower.folder.path for follower in notebook.followers.values()]
            remarks += [
                f"{agent.name} follows {path}, which is missing. Its notes are held until it is back, "
                "or you follow it where it is now."
                for path in folders
                if not await asyncio.to_thread(Path(path).is_dir)
            ]
    return remarks
