"""Erasing what a removed agent left, which frees its name for an agent on another gateway."""

import shutil
from sqlite3 import Connection as Sql

from arp_desktop.control.agents import EraseAgent
from arp_desktop.control.command import Confirmation
from arp_desktop.errors import Problem
from arp_desktop.owner import retention
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.importing import registered
from arp_desktop.owner.state.name_holders import holder_of, record_holder
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.addresses import gateway_name
from arp_desktop.protocol.handoff import Identity
from arp_desktop.protocol.names import agent_did, display_name, short_name
from arp_desktop.store import erasures


async def _confirm(workspace: Workspace, command: EraseAgent) -> Confirmation:
    old = _removed(workspace, command)
    folder = workspace.services.home.agent_folder(old.did)
    details = (
        f"Its notes, connections and Activity are deleted for good, with {folder}.",
        "The files of a followed folder stay. If you may want it back, make a backup first.",
        *retention.deleting_replaced_words(workspace, old.did),
    )
    question = (
        f"Erase the earlier {display_name(old.did)}, which lived on {gateway_name(old.gateway_ws_url)}?"
    )
    return Confirmation(question, details, "Erase")


@handler(widening=_confirm)
async def erase_agent(workspace: Workspace, command: EraseAgent) -> None:
    async with workspace.changing_agents, workspace.erasing:
        old, services = _removed(workspace, command), workspace.services
        did = old.did
        # The name stays held until last, so that an erasure that is cut off frees nothing.
        await record_holder(services, old)
        retention.delete_replaced(workspace, did)
        if (folder := services.home.agent_folder(did)).exists():
            try:
                shutil.rmtree(folder)
            except OSError as error:
                raise Problem(f"{folder} cannot be deleted: {error}.", "Delete it, and try again.") from None
        async with retention.offline_if_slow(workspace):
            await services.db.write_off_loop(lambda sql: _delete_records(sql, did))
            await services.db.scrub()


def _removed(workspace: Workspace, command: EraseAgent) -> Identity:
    did = agent_did(command.agent)
    if workspace.agents.get(did) or registered(workspace, did)[0]:
        raise Problem(
            f"{display_name(did)} is still set up on this computer.",
            "Remove it first.",
            terminal_hint=f"`arpc remove {short_name(did)}` does that.",
        )
    if (holder := holder_of(workspace.services, did)) is None:
        raise Problem(f"This computer has nothing of an agent called {display_name(did)}.")
    return holder


def _delete_records(sql: Sql, did: str) -> None:
    for table in _tables_with(sql, "entry_id"):
        sql.execute(f"DELETE FROM {table} WHERE entry_id IN (SELECT id FROM audit WHERE agent = ?)", (did,))
    for table in _tables_with(sql, "agent"):
        sql.execute(f"DELETE FROM {table} WHERE agent = ?", (did,))
    # A setting about an agent has its DID as a word of its name.
    sql.execute("DELETE FROM settings WHERE instr(name || ' ', ?)", (f" {did} ",))
    erasures.remove_all_of(sql, did)


def _tables_with(sql: Sql, column: str) -> list[str]:
    """Asks the schema, so that a table which is added later is not overlooked."""
    rows = sql.execute(
        "SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns"
        " WHERE tables.type = 'table' AND columns.name = ?",
        (column,),
    )
    return [name for (name,) in rows]
