"""What Cedar is asked about a message. As in the cloud, its resource and context are taken on trust."""

from arp_desktop.local_gateway.catalog import TARGETED
from arp_desktop.local_gateway.records import Connection
from arp_desktop.policy.cedar import Entity, Question
from arp_desktop.policy.permits import TOOL_ACTION
from arp_desktop.policy.requests import TOOL_SCOPES, Chat
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.envelope import Message

_DEFAULT_RESOURCE = Entity("Resource", "default")


def question_for(message: Message, connection: Connection) -> Question:
    body = message.body
    action = body.get("action")
    if not action or not isinstance(action, str):
        is_chat = isinstance(body.get("text"), str) and "resource" not in body
        action = Chat.action if is_chat else message.type.rpartition("/")[2]
    attributes = {"connection_id": connection.id, "owner_did": connection.proposal.issuer}
    return Question(
        principal=Entity("Agent", message.sender, attributes),
        action=_cedar_action(action),
        resource=_stated_resource(body["resource"])
        if "resource" in body
        else _implied_resource(action, body),
        context=_mapping(body.get("context")),
    )


def _cedar_action(action: str) -> str:
    if action in TARGETED:
        return TARGETED[action].cedar_action
    return TOOL_ACTION if action in TOOL_SCOPES else action


def _implied_resource(action: str, body: Json) -> Entity:
    if scope := TARGETED.get(action):
        resource_id = body.get(scope.project_param) if scope.project_param else "self"
        if isinstance(resource_id, str):
            return Entity(scope.resource_type, resource_id)
    return _DEFAULT_RESOURCE


def _stated_resource(stated: object) -> Entity:
    match stated:
        case str():
            kind, resource_id, *_ = *stated.split(":"), stated
            return Entity(kind, resource_id)
        case {"type": str(kind), "id": str(resource_id), **rest}:
            return Entity(kind, resource_id, _mapping(rest.get("attrs")))
    return _DEFAULT_RESOURCE


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}
