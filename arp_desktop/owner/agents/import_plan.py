"""Working out what an import would do, before it changes anything."""

import dataclasses
from pathlib import Path

from arp_desktop.answerers.open import check_answerer
from arp_desktop.config.agent_folder import find_handoff, handoffs_in, read_answerer
from arp_desktop.config.handoff_file import pasted_handoff, read_handoff, saved_handoff
from arp_desktop.config.host_file import read_roots
from arp_desktop.control.agents import AddFolder, ImportHandoff, ImportHandoffText
from arp_desktop.control.answerers import AnswererChoice, NotesAnswerer
from arp_desktop.errors import Problem
from arp_desktop.owner.backup.encryption import is_backup
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.handoff import Handoff, Identity

Import = ImportHandoff | ImportHandoffText | AddFolder


@dataclasses.dataclass(frozen=True)
class Plan:
    file: Path | None
    handoff: Handoff
    root: Path
    answerer: AnswererChoice
    # The agent as this host already has it.
    known: Identity | None
    known_root: Path | None


def plan_import(workspace: Workspace, command: Import) -> Plan:
    if isinstance(command, ImportHandoffText):
        return _plan(workspace, pasted_handoff(command.text), None, None, None)
    file, folder = Path(command.path), None
    if isinstance(command, AddFolder):
        if file.is_file():
            raise Problem(f"{file} is a file, not an agent's folder.", "Use `arpc import FILE`.")
        folder = file.resolve()
        file = find_handoff(folder)
    if is_backup(file):
        raise Problem(f"{file.name} is a backup, not a handoff.", "Restore it: `arpc restore FILE`.")
    return _plan(workspace, read_handoff(file), file, folder, command.answerer)


def _plan(
    workspace: Workspace,
    handoff: Handoff,
    file: Path | None,
    folder: Path | None,
    chosen: AnswererChoice | None,
) -> Plan:
    did = handoff.identity.did
    known_root, known = _registered(workspace, did)
    root = folder or known_root or workspace.services.home.agent_folder(did).resolve()
    said = (
        read_answerer(each) for each in (folder, known_root, _folder_of(workspace, file, did), root) if each
    )
    answerer = chosen or next(filter(None, said), NotesAnswerer())
    check_answerer(answerer)
    return Plan(file, handoff, root, answerer, known, known_root)


def _registered(workspace: Workspace, did: str) -> tuple[Path | None, Identity | None]:
    """Reads the folders, since an agent whose arp.json has a mistake is not running but is still known."""
    for root in read_roots(workspace.services.home.host_file)[0]:
        try:
            identity = read_handoff(find_handoff(root)).identity
        except Problem:
            continue
        if identity.did == did:
            # The owner may have just saved a new handoff over the old one; our copy is as last imported.
            saved = saved_handoff(workspace.services.home, did)
            return root, saved.identity if saved else identity
    return None, None


def _folder_of(workspace: Workspace, file: Path | None, did: str) -> Path | None:
    """The agent's folder that the file lies in. Another agent's would open its memory to this one's peers."""
    if file is None:
        return None
    folder = file.resolve().parent
    try:
        answerer = read_answerer(folder)
        residents = {
            read_handoff(path).identity.did for path in handoffs_in(folder) if answerer and path.exists()
        }
    except Problem:
        return None
    residents |= {each.did for each in workspace.agents.all() if each.answerer == answerer}
    return folder if answerer and residents <= {did} else None
