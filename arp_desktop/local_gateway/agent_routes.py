"""An owner's agents: making one, listing them and reading their audit chains."""

import secrets
import time
from sqlite3 import Connection as Sql
from typing import Annotated

import msgspec
from aiohttp import web

from arp_desktop.local_gateway.accounts import signed_in_owner
from arp_desktop.local_gateway.answers import Refusal, answer, query_count, read_json
from arp_desktop.local_gateway.audit_log import AuditLog
from arp_desktop.local_gateway.records import agents_of, find_agent, owns
from arp_desktop.protocol.encoding import Json, iso_time
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.protocol.names import domain, is_agent_did
from arp_desktop.store.database import Database

_DEFAULT_AUDIT_ENTRIES = 50
_CERTIFICATE_LIFETIME_S = 90 * 24 * 3600


class _NewAgent(msgspec.Struct, frozen=True, rename="camel"):
    domain: str
    agent_name: Annotated[str, msgspec.Meta(min_length=1, max_length=80)]
    agent_description: Annotated[str, msgspec.Meta(max_length=500)] = ""
    force: bool = False


class AgentRoutes:
    def __init__(self, database: Database, origin: str, ws_url: str) -> None:
        self._database = database
        self._origin = origin
        self._ws_url = ws_url

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/agents/provision-cloud", self._provision),
            web.get("/api/agents", self._list),
            web.get("/api/agents/{did}/audit", self._audit),
        ]

    async def _provision(self, request: web.Request) -> web.Response:
        owner = signed_in_owner(self._database.reader, request)
        form = await read_json(request, _NewAgent)
        did, key = f"did:web:{form.domain.lower()}", PrivateKey.generate()
        if not is_agent_did(did) or "_" in did:
            raise Refusal(400, "bad_request", detail="a domain is letters, digits and hyphens, then .agent")

        def work(sql: Sql) -> None:
            if existing := find_agent(sql, did):
                if existing.owner_did != owner:
                    raise Refusal(403, "no_binding_for_domain", detail="the name belongs to another owner")
                if not form.force:
                    raise Refusal(409, "already_provisioned", agent_did=did)
                # Its connections, audit and queue go with it.
                sql.execute("DELETE FROM agents WHERE did = ?", (did,))
            sql.execute(
                "INSERT INTO agents VALUES (?, ?, ?, ?, ?, NULL)",
                (did, owner, key.public_key, form.agent_name, form.agent_description),
            )

        await self._database.write(work)
        return answer(self._handoff(did, owner, key))

    def _handoff(self, did: str, owner: str, key: PrivateKey) -> Json:
        identity = {"agent_did": did, "principal_did": owner, "public_key_multibase": key.public_key}
        documents = {"did": "did.json", "agent_card": "agent-card.json", "arp": "arp.json"}
        # Nothing here reads the nested object. It is there so that the file is like one from the cloud.
        nested = {
            **identity,
            "well_known_urls": {
                name: f"{self._origin}/.well-known/{file}" for name, file in documents.items()
            },
            "dns_records_published": [],
            "cert_expires_at": iso_time(time.time() + _CERTIFICATE_LIFETIME_S),
            "bootstrap_token": secrets.token_urlsafe(32),
        }
        return {
            "ok": True,
            **identity,
            "agent_private_key_multibase": key.reveal(),
            "gateway_ws_url": self._ws_url,
            "handoff": nested,
        }

    async def _list(self, request: web.Request) -> web.Response:
        sql = self._database.reader
        agents = [
            {
                "did": agent.did,
                "name": agent.name,
                "description": agent.description,
                "publicKeyMultibase": agent.public_key,
                "lastSeenAt": agent.last_seen_at,
                "wellKnownUrls": {"did": f"/.well-known/did.json?target={domain(agent.did)}"},
            }
            for agent in agents_of(sql, signed_in_owner(sql, request))
        ]
        return answer({"agents": agents})

    async def _audit(self, request: web.Request) -> web.Response:
        did, connection_id = request.match_info["did"], request.query.get("connection_id")
        if not owns(self._database.reader, signed_in_owner(self._database.reader, request), did):
            raise Refusal(404, "not_found")
        if not connection_id:
            raise Refusal(400, "missing_connection_id")
        most = query_count(request, "limit", _DEFAULT_AUDIT_ENTRIES)

        def read(sql: Sql) -> Json:
            audit = AuditLog(sql, did, connection_id)
            return {"entries": audit.newest(most), "verification": audit.verification()}

        return answer({"connection_id": connection_id} | await self._database.scan(read))
