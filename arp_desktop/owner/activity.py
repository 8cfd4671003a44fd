"""Reading, verifying and erasing Activity."""

import asyncio
import sys
import time
from functools import partial
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.activity_words import WHAT_ERASING_KEEPS
from arp_desktop.answer_words import question_in
from arp_desktop.config.gateway_file import read_gateway_file
from arp_desktop.control.activity import (
    Activity,
    ActivityRow,
    ChainCheck,
    CountByDay,
    DayCount,
    EntryDetail,
    EraseContent,
    ExportChain,
    GetEntries,
    ListActivity,
    VerifyActivity,
)
from arp_desktop.control.command import Confirmation
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.retention import (
    delete_damaged,
    delete_replaced,
    deleting_damaged_words,
    deleting_replaced_words,
    erase,
)
from arp_desktop.owner.state.agent import Agent, find_peer
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.commands.cloud_audit import MAX_CHAIN_ENTRIES, cloud_chains
from arp_desktop.pairing.commands.cloud_sync import catch_up_unless_running
from arp_desktop.protocol.addresses import is_loopback
from arp_desktop.protocol.audit_chain import first_altered
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.names import agent_did, display_name, domain, is_did
from arp_desktop.store import activity, audit
from arp_desktop.store.erasures import Erasure
from arp_desktop.system.tasks import to_the_end
from arp_desktop.wording import DAY_S, counted, one_line


@handler()
async def list_activity(workspace: Workspace, command: ListActivity) -> Activity:
    db, wanted = workspace.services.db, command.filter
    agent = workspace.agents.find(command.agent).did if command.agent else None
    if wanted.peer is not None:
        wanted = msgspec.structs.replace(wanted, peer=_peer(workspace, command.agent, wanted.peer))
    # A receipt takes its answer out of the outbox lazily.
    await db.settle()
    page = await db.scan(
        lambda sql: activity.page(sql, agent, wanted, command.before, command.after, command.limit)
    )
    return Activity(tuple(map(_in_words, page.rows)), page.more)


def _in_words(row: ActivityRow) -> ActivityRow:
    question = question_in(row.question) if row.entry.direction == "out" else row.question
    return ActivityRow(row.entry, row.outcome, one_line(question))


@handler()
async def get_entries(workspace: Workspace, command: GetEntries) -> tuple[EntryDetail, ...]:
    await workspace.services.db.settle()
    found = await workspace.services.db.scan(lambda sql: activity.details(sql, command.ids))
    return tuple(EntryDetail(_in_words(each.row), each.content) for each in found)


@handler()
async def count_by_day(workspace: Workspace, command: CountByDay) -> tuple[DayCount, ...]:
    agent = workspace.agents.find(command.agent).did
    await workspace.services.db.settle()
    return tuple(await workspace.services.db.scan(lambda sql: activity.by_day(sql, agent, command.days)))


@handler()
async def verify_activity(workspace: Workspace, command: VerifyActivity) -> tuple[ChainCheck, ...]:
    db = workspace.services.db
    running = workspace.agents.one_or_all(command.agent)
    removed = [] if command.agent else await db.scan(activity.agents)
    checks: list[ChainCheck] = []
    for did in dict.fromkeys([*(agent.did for agent in running), *removed]):
        checks.append(await db.scan(partial(_check_ours, did)))
        if agent := workspace.agents.get(did):
            checks += await _check_clouds(workspace, agent)
    return tuple(checks)


@handler()
async def export_chain(workspace: Workspace, command: ExportChain) -> str:
    agent = workspace.agents.find(command.agent).did
    lines = msgspec.json.Encoder().encode_lines
    return (await workspace.services.db.scan(lambda sql: lines(audit.chain(sql, agent)))).decode()


async def _confirm_erase(workspace: Workspace, command: EraseContent) -> Confirmation:
    """Erasing opens nothing, but would hide from the owner what a persuaded model let out."""
    agent = workspace.agents.find(command.agent)
    if command.peer:
        which = f"entries with {domain(find_peer(agent, command.peer))}"
    elif command.connection_id:
        which = f"entries of the connection {command.connection_id}"
    elif command.older_than_days is not None:
        which = f"entries older than {counted(command.older_than_days, 'day')}"
    else:
        which = "every entry"
    replaced = deleting_replaced_words(workspace, agent.did)
    lost = f"You will no longer see what was asked of {agent.name}, or what left."
    return Confirmation(
        f"Erase the content of {which} in Activity?",
        (lost, WHAT_ERASING_KEEPS, *deleting_damaged_words(workspace), *replaced),
        "Erase",
        msgspec.structs.replace(command, delete_replaced=bool(replaced)),
    )


@handler(widening=_confirm_erase)
async def erase_content(workspace: Workspace, command: EraseContent) -> int:
    agent = workspace.agents.find(command.agent)
    given = [v for v in (command.peer, command.connection_id, command.older_than_days) if v is not None]
    if len(given) > 1 or "" in given:
        raise Problem("Erase by one thing at a time.", "Name a peer, a connection or an age.", code="usage")
    peer = find_peer(agent, command.peer) if command.peer else None
    before = None if given else sys.float_info.max
    if command.older_than_days is not None:
        await catch_up_unless_running(workspace, [agent])
        before = min(time.time(), agent.gateway.now()) - command.older_than_days * DAY_S
    erasure = Erasure(agent=agent.did, peer=peer, connection_id=command.connection_id, before=before)
    delete_damaged(workspace)
    if command.delete_replaced:
        delete_replaced(workspace, agent.did)
    return await to_the_end(erase(workspace, erasure, {}))


def _peer(workspace: Workspace, agent: str, typed: str) -> str:
    """Returns the peer's DID. A contact's name counts only when it is clear whose contacts to use."""
    if agent or len(workspace.agents.all()) == 1:
        return find_peer(workspace.agents.find(agent), typed)
    return typed if is_did(typed) else agent_did(typed)


def _check_ours(agent: str, sql: Sql) -> ChainCheck:
    sql.execute("BEGIN")
    name, seq = display_name(agent), first_altered(audit.chain(sql, agent))
    if seq is None:
        entries = counted(activity.chain_length(sql, agent), "entry", "entries")
        report = f"{name}: the chain on this computer is intact ({entries})."
    elif entry_id := activity.id_at(sql, agent, seq):
        report = f"{name}: entry {entry_id} (number {seq} in its chain) is the first that was altered."
    else:
        report = f"{name}: number {seq} in its chain is the first entry that is missing."
    return ChainCheck(agent=agent, where="here", intact=seq is None, report=report, altered_seq=seq)


async def _check_clouds(workspace: Workspace, agent: Agent) -> list[ChainCheck]:
    """Fetches the cloud's chain for each connection, and recomputes its hashes."""
    try:
        chains, why_not = await cloud_chains(workspace, agent), "You are signed out."
    except Problem as problem:
        chains, why_not = None, problem.cause
    if chains is None:
        report = f"{agent.name}: the cloud's chains were not checked. {why_not}"
        return [ChainCheck(agent=agent.did, where="cloud", intact=None, report=report)]
    # A gateway of ours cuts old entries while it serves other computers.
    was_opened = read_gateway_file(workspace.services.home).public_url is not None
    may_be_cut = agent.identity.joined or (was_opened and is_loopback(agent.gateway.origin))
    return [await asyncio.to_thread(_check_cloud, agent, *each, may_be_cut) for each in chains.items()]


def _check_cloud(agent: Agent, connection_id: str, entries: list[Json], may_be_cut: bool) -> ChainCheck:
    start = entries[0].get("seq") if entries and (may_be_cut or len(entries) == MAX_CHAIN_ENTRIES) else 0
    if isinstance(start, int) and start > 0:
        seq = first_altered(entries, start, entries[0].get("prev_hash", ""))
        holding = f"in its newest {len(entries):,} entries. Older ones were not checked"
    else:
        seq, holding = first_altered(entries), f"({counted(len(entries), 'entry', 'entries')})"
    verdict = f"is intact {holding}" if seq is None else f"was altered, first at number {seq}"
    report = f"{agent.name}: the cloud's chain for {connection_id} {verdict}."
    return ChainCheck(agent=agent.did, where="cloud", intact=seq is None, report=report, altered_seq=seq)
