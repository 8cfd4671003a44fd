"""What a peer can ask, read strictly from a message body."""

from typing import Annotated, ClassVar

import msgspec

from arp_desktop.protocol.encoding import Json

MAX_RESULTS = 50
MAX_QUERY_LENGTH = 2_000
MAX_CHAT_LENGTH = 32_000

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
QueryText = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_QUERY_LENGTH)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class Search(msgspec.Struct, frozen=True, tag="notes.search", tag_field="action"):
    action: ClassVar[str] = "notes.search"
    project: Name = msgspec.field(name="collection_id")
    query: QueryText
    limit: Count = 10
    tags: Annotated[tuple[Name, ...], msgspec.Meta(max_length=32)] = ()

    @property
    def most_results(self) -> int:
        return min(max(self.limit, 1), MAX_RESULTS)


class Read(msgspec.Struct, frozen=True, tag="notes.read", tag_field="action"):
    action: ClassVar[str] = "notes.read"
    project: Name = msgspec.field(name="collection_id")
    source_path: Annotated[str, msgspec.Meta(min_length=1, max_length=1024)]


class Query(msgspec.Struct, frozen=True, tag="knowledge.query", tag_field="action"):
    action: ClassVar[str] = "knowledge.query"
    project: Name = msgspec.field(name="kb_id")
    query: QueryText
    max_tokens: Count = 4000


class Chat(msgspec.Struct, frozen=True, tag="messaging.relay.to_principal", tag_field="action"):
    action: ClassVar[str] = "messaging.relay.to_principal"
    project: ClassVar[None] = None
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_CHAT_LENGTH)]


class Question(msgspec.Struct, frozen=True, tag="question", tag_field="action"):
    """A chat that is answered from the shared notes. No peer can send one: `chat.as_question` makes it."""

    action: ClassVar[str] = Chat.action
    project: ClassVar[None] = None
    text: str
    # One for each shared project. They stand for what is permitted, and do not hold the text.
    lookups: tuple[Search | Query, ...]

    @property
    def query(self) -> str:
        return self.text[:MAX_QUERY_LENGTH]


class UseTool(msgspec.Struct, frozen=True, tag="tools.invoke.read", tag_field="action"):
    """It has no text, so that a peer who may only use a tool cannot chat by this route."""

    action: ClassVar[str] = "tools.invoke.read"
    # The tool, which stands where a project does in Activity and in remembered answers.
    project: Name = msgspec.field(name="tool")
    args: Json = {}


class UseMutatingTool(UseTool, frozen=True, tag="tools.invoke.mutating"):
    action: ClassVar[str] = "tools.invoke.mutating"


Lookup = Search | Read | Query
# These can have effects, so none is run twice, or before the owner has agreed.
ActionRequest = Chat | UseTool | UseMutatingTool
_Sendable = Lookup | ActionRequest
Request = _Sendable | Question

LOOKUP_ACTIONS = frozenset({Search.action, Read.action, Query.action})
ACTIONS = LOOKUP_ACTIONS | {Chat.action}
TOOL_SCOPES = (UseTool.action, UseMutatingTool.action)


def action_of(body: Json) -> str:
    action = body.get("action")
    return Chat.action if action is None else str(action)[:100]


def read_request(body: Json) -> Request:
    """Reads only the fields above, so a peer's own obligations or source_did never reach an agent.

    Raises msgspec.ValidationError, whose message names the field.
    """
    fields = {name: value for name, value in body.items() if value is not None}
    fields["action"] = action_of(body)
    context = body.get("context")
    # The gateway judges this figure, so it stands in where the body gives no other.
    if isinstance(context, dict) and "requested_tokens" in context:
        fields.setdefault("max_tokens", context["requested_tokens"])
    request: Request = msgspec.convert(fields, _Sendable, strict=False)
    return request


def words_of(request: Request) -> str:
    """What the peer itself wrote."""
    if isinstance(request, Chat | Question):
        return request.text
    if isinstance(request, UseTool):
        return msgspec.json.encode(request.args).decode()
    return request.source_path if isinstance(request, Read) else request.query


def without_chat_text(request: Request) -> Request:
    """Leaves out a chat's text, which no verdict depends on, so that it need not be stored twice."""
    return msgspec.structs.replace(request, text="…") if isinstance(request, Chat | Question) else request
