"""Following folders."""

import asyncio
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from arp_desktop.control.command import Confirmation
from arp_desktop.control.folders import (
    FolderContents,
    FollowedFolder,
    LeftOut,
    ListLeftOut,
    LookAtFolder,
    Subfolder,
    UnfollowFolder,
)
from arp_desktop.control.notes import Followed, FollowFolder, Foreseen, ImportProgress
from arp_desktop.errors import Problem
from arp_desktop.notes import gaps, store
from arp_desktop.notes.commands.agent_notes import AgentNotes, notes_of, notes_with_fresh_peers
from arp_desktop.notes.commands.visibility import ask_if_anyone_gains
from arp_desktop.notes.folders import records
from arp_desktop.notes.folders.follower import Follower
from arp_desktop.notes.folders.records import Folder
from arp_desktop.notes.folders.walk import Listing, on_disk, walk
from arp_desktop.notes.labels import hint_for
from arp_desktop.notes.marks import marks_in_folders
from arp_desktop.notes.model import Labels
from arp_desktop.notes.names import project_slug
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.words import project_named
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.names import domain
from arp_desktop.system.tasks import to_the_end
from arp_desktop.wording import counted, storable

_CANNOT = "make it follow a folder"


@handler()
async def look_at_folder(workspace: Workspace, command: LookAtFolder) -> FolderContents:
    agent_notes = await notes_with_fresh_peers(workspace, command.agent)
    notebook, projects = agent_notes.require_notebook(_CANNOT), await agent_notes.projects()
    path, listing = await _resolve_and_list(notebook, command.folder)
    files = Counter(each.partition("/")[0] for each in listing.files if "/" in each)
    follower, moved = notebook.follower_of(path), await notebook.moved_to(path)
    return FolderContents(
        path=storable(path),
        files=len(listing.files),
        subfolders=tuple(
            Subfolder(
                name=storable(name),
                # A name that is not Unicode cannot be told from its like, and so cannot be ticked.
                project=(project := project_named(name, projects) if name == storable(name) else None),
                files=files[name],
                marked=bool(marks_in_folders([name])),
                shared_with=tuple(sorted({each.peer for each in agent_notes.visibility.readers(project)})),
            )
            for name in sorted(_top_folders(listing), key=str.casefold)
        ),
        left_out=tuple(
            LeftOut(storable(path), storable(why)) for path, why in sorted(listing.left_out.items())
        ),
        followed=await describe_folder(notebook, follower) if follower else None,
        moved=await describe_folder(notebook, moved) if moved else None,
    )


async def _confirm_follow(workspace: Workspace, command: FollowFolder) -> Confirmation | None:
    agent_notes = await notes_with_fresh_peers(workspace, command.agent)
    folder, foreseen = await _plan(agent_notes, command)
    asked = ask_if_anyone_gains(
        foreseen, f"Let {agent_notes.agent.name} share {storable(folder.path)}?", "Follow"
    )
    return asked and replace(asked, settled=replace(command, folder=folder.path))


@handler(widening=_confirm_follow)
async def follow_folder(workspace: Workspace, command: FollowFolder) -> Followed:
    """Follows the folder and waits until it has been read. Cancelling ends only the wait."""
    agent_notes = notes_of(workspace, command.agent)
    notebook = agent_notes.require_notebook(_CANNOT)
    folder, foreseen = await _plan(agent_notes, command)
    moved_from = await to_the_end(notebook.unfollow_moved(folder.path))
    follower = await to_the_end(notebook.follow(folder.path, folder.project, folder.subfolders))
    agent_notes.announce_change()
    events, did = workspace.services.events, agent_notes.agent.did
    await follower.first_look(lambda done, total: events.publish(ImportProgress(did, done, total)))
    # Following has taken over the copies that an import once made, but for those whose files it did not meet.
    imported = await notebook.storage.database.scan(partial(store.imported_from, folder=folder.path))
    await notebook.hold_missed(list(imported.values()), {})
    agent_notes.announce_change()
    return Followed(
        folder=await describe_folder(notebook, follower),
        left_out=await _left_out_of(notebook, follower),
        gains=foreseen.gains,
        hint=foreseen.hint,
        moved_from=storable(moved_from),
    )


@handler()
async def unfollow_folder(workspace: Workspace, command: UnfollowFolder) -> int:
    agent_notes = notes_of(workspace, command.agent)
    notebook = agent_notes.require_notebook(_CANNOT)
    follower = await _follower(notebook, command.folder)
    try:
        return await to_the_end(notebook.unfollow(follower))
    finally:
        agent_notes.announce_change()


@handler()
async def list_left_out(workspace: Workspace, command: ListLeftOut) -> tuple[LeftOut, ...]:
    notebook = notes_of(workspace, command.agent).require_notebook(_CANNOT)
    await notebook.caught_up()
    return await _left_out_of(notebook, await _follower(notebook, command.folder))


async def describe_folder(notebook: Notebook, follower: Follower) -> FollowedFolder:
    folder = follower.folder
    notes, held, left_out = await notebook.storage.database.scan(partial(records.counts, folder=folder.id))
    return FollowedFolder(
        id=folder.id,
        path=storable(folder.path),
        project=folder.project,
        subfolders=dict(folder.subfolders),
        notes=notes,
        held=held,
        left_out=left_out,
        reading=follower.busy,
        trouble=storable(follower.trouble),
    )


async def _plan(agent_notes: AgentNotes, command: FollowFolder) -> tuple[Folder, Foreseen]:
    """Checks the command, and returns the folder as it would be followed, and who would see more."""
    if (command.project is None) == (command.subfolders is None):
        raise Problem(
            "It is unclear which project the folder is.", "Give a project, or subfolders.", code="usage"
        )
    notebook, projects = agent_notes.require_notebook(_CANNOT), await agent_notes.projects()
    path, listing = await _resolve_and_list(notebook, command.folder)
    project = None if command.project is None else project_slug(command.project, projects)
    folder = Folder(0, path, project, _subfolder_projects(command.subfolders or (), listing, projects), "")
    follower = notebook.follower_of(path)
    old = follower.folder if follower else Folder(0, path, None, {}, "")
    changes = [(Labels(old.project_of(each)), Labels(folder.project_of(each))) for each in listing.files]
    # A folder that is empty today shares whatever is put there tomorrow.
    opened = {slug for name, slug in folder.subfolders.items() if old.project_of(f"{name}/") != slug}
    opened |= {project} if project and project != old.project else set()
    peers = {each.peer for slug in opened for each in agent_notes.visibility.readers(slug)}
    foreseen = agent_notes.visibility.gains_from(changes, hint_for(command.project, projects))
    notes = dict.fromkeys(sorted(peers), 0) | {gain.peer: gain.notes for gain in foreseen.gains}
    warnings = tuple(
        f"{domain(peer)} will be able to see up to {counted(count, 'more note')}, and those that you add."
        if count
        else f"{domain(peer)} will be able to see the notes that you add."
        for peer, count in notes.items()
    )
    files = (on_disk(path, each) for each in listing.files if folder.project_of(each))
    if warnings and (doubted := await notebook.storage.database.scan(partial(gaps.in_doubt, paths=files))):
        warnings += (
            f"{counted(len(doubted), 'file')} will be held until you have had a look, "
            "since 0.1.0 did not record which notes you forgot.",
        )
    return folder, replace(foreseen, warnings=warnings)


def _subfolder_projects(
    names: Collection[str], listing: Listing, projects: Collection[str]
) -> Mapping[str, str]:
    there = {unicodedata.normalize("NFC", name) for name in _top_folders(listing)}
    ticked = {unicodedata.normalize("NFC", name) for name in names}
    if missing := ticked - there:
        raise Problem(
            f"There is no subfolder {min(missing)[:80]!r} to follow.", "Check its name.", code="bad_note"
        )
    return {name: project_slug(name, projects) for name in sorted(ticked)}


def _top_folders(listing: Listing) -> list[str]:
    return [name for name in listing.entered if name and "/" not in name]


async def _resolve_and_list(notebook: Notebook, typed: str) -> tuple[str, Listing]:
    path = str(await asyncio.to_thread(Path(typed).resolve))
    notebook.check_followable(path)
    listing = await asyncio.to_thread(walk, path)
    if "" not in listing.entered:
        why = listing.unreadable.get("", "is not a folder")
        raise Problem(storable(f"{typed} {why}."), "Check its name and permissions.", code="bad_note")
    return path, listing


async def _follower(notebook: Notebook, typed: str) -> Follower:
    names = {typed, str(await asyncio.to_thread(Path(typed).resolve))}
    for follower in notebook.followers.values():
        if not names.isdisjoint({follower.folder.path, storable(follower.folder.path)}):
            return follower
    raise Problem(
        storable(f"{typed} is not followed."),
        terminal_hint="`arpc notes` lists the followed folders.",
        code="bad_note",
    )


async def _left_out_of(notebook: Notebook, follower: Follower) -> tuple[LeftOut, ...]:
    def read(db: sqlite3.Connection) -> tuple[LeftOut, ...]:
        rows = records.left_out(db, follower.folder.id)
        return tuple(LeftOut(storable(path), storable(why), forgotten) for path, why, forgotten in rows)

    return await notebook.storage.database.scan(read)
