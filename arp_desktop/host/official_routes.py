"""The official control API, as our commands."""

import msgspec
from aiohttp import web

from arp_desktop.control.messages import Ask, ExplainSilence, ListPeerActions
from arp_desktop.errors import Problem
from arp_desktop.host.callers import while_connected
from arp_desktop.owner.dispatch import dispatch
from arp_desktop.owner.messages import NotDelivered
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.encoding import Json


class _Send(msgspec.Struct, rename="camel"):
    to: str
    text: str
    sender: str = msgspec.field(name="from")
    action: str | None = None
    params: Json | None = None
    connection_id: str | None = None
    sync_timeout_ms: float | None = None


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


class OfficialRoutes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/agents", self._agents),
            web.get("/peer-actions", self._peer_actions),
            web.post("/send", self._send),
        ]

    async def _agents(self, request: web.Request) -> web.Response:
        agents = [
            {"root": each.root, "agentDid": each.did or None, "gatewayWsUrl": each.gateway_ws_url or None}
            for each in self._workspace.agents.statuses()
        ]
        return json_response({"agents": agents})

    async def _peer_actions(self, request: web.Request) -> web.Response:
        if not request.query.get("from"):
            return json_response({"error": "missing_from"}, 400)
        try:
            command = ListPeerActions(request.query["from"], request.query.get("to", ""))
            return json_response(await dispatch(self._workspace, command))
        except Problem as problem:
            return _failure(problem, "gateway_unreachable")

    async def _send(self, request: web.Request) -> web.Response:
        try:
            send = msgspec.json.decode(await request.read(), type=_Send)
        except msgspec.ValidationError as error:
            return json_response(
                {"error": "missing_fields", "need": ["from", "to", "text"], "detail": str(error)}, 400
            )
        except (ValueError, RecursionError):
            return json_response({"error": "bad_json"}, 400)
        wait_s = 30 if send.sync_timeout_ms is None else send.sync_timeout_ms / 1000
        command = Ask(
            agent=send.sender,
            peer=send.to,
            text=send.text,
            action=send.action,
            params=send.params or {},
            connection_id=send.connection_id,
            wait_s=wait_s,
        )
        try:
            thread = await while_connected(request, dispatch(self._workspace, command))
        except Problem as problem:
            return _failure(problem, "gateway_rejected")
        ids = {"msgId": thread.thid, "thid": thread.thid}
        if wait_s <= 0:
            return json_response(ids, 202)
        if thread.answer is None:
            why = await dispatch(self._workspace, ExplainSilence(thread.agent, thread.peer))
            return json_response(ids | {"error": "reply_timeout"} | ({"detail": why} if why else {}), 504)
        return json_response(ids | {"reply": {"peerDid": thread.peer, "text": thread.answer}})


def _failure(problem: Problem, otherwise: str) -> web.Response:
    body: Json = {"detail": str(problem), "reason": problem.cause}
    if isinstance(problem, NotDelivered):
        gateway = {"ok": problem.code == "denied", "body": {"error": problem.reason}}
        body |= {
            "msgId": problem.thid,
            "thid": problem.thid,
            "reason": problem.reason,
            "gatewayResponse": gateway,
        }
    status = {"sender_not_supervised": 404, "denied": 403, "usage": 400, "bad_name": 400}.get(problem.code)
    return json_response(body | {"error": problem.code if status else otherwise}, status or 502)
