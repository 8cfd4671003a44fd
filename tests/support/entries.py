"""Chained Activity entries without the requests, for when many or odd ones are needed."""

from arp_desktop.control.activity import EntryKind
from arp_desktop.control.events import Recorded
from arp_desktop.store import audit

USUAL = {
    "direction": "in",
    "peer": "did:web:mythos.agent",
    "connection_id": "conn_test",
    "msg_id": "message",
    "thid": "thread",
    "action": "notes.search",
    "project": "alpha",
    "kind": EntryKind.ANSWERED,
    "asked": "hiring",
}


async def record(host, agent_did, count=1, **fields):
    each = audit.Record(**USUAL | fields)
    db = host.workspace.services.db
    for entry in await db.write(lambda sql: [audit.append(sql, agent_did, each) for _ in range(count)]):
        host.events.publish(Recorded(entry))
