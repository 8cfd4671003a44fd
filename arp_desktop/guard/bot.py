"""What with_arp needs from a bot, and what the two hand each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Final, Literal, Protocol

Level = Literal["info", "warn", "error"]


class Owner(Enum):
    """Not a string, so that no JSON from a peer can spell it."""

    OWNER = "owner"


OWNER: Final = Owner.OWNER


@dataclass(frozen=True, eq=False, kw_only=True)
class Message:
    """A peer's message, verified and admitted."""

    # Its thread's id.
    id: str
    sender: str
    connection_id: str
    action: str
    # A chat has `text`; a tool request has `tool` and `args`.
    body: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """Any object or mapping with these fields will do."""

    tool_name: str
    args: Mapping[str, Any] = field(default_factory=dict)
    # A peer's connection, or OWNER. Needed outside handle_message and as_owner().
    connection_id: str | Owner | None = None


@dataclass(frozen=True)
class SearchResult:
    """One note that `on_search` found. A mapping with these keys will do."""

    # Markdown or plain text: the whole note, since a mark anywhere in it may hold it back.
    text: str
    # With none it is private.
    project: str | None = None
    # public, internal, confidential or pii. Any other counts as pii.
    tier: str = "internal"
    title: str = ""
    tags: Sequence[str] = ()


class KyberBotLike(Protocol):
    """Any of these may be async, except the first three."""

    def on_message(self, handler: Callable[[Any], Any], /) -> object:
        """The bot calls `handler(msg)` first for a message. It gives None to go on, or else a refusal."""

    def use_tool_middleware(self, middleware: Callable[[Any, Callable[[], Any]], Any], /) -> object:
        """The bot runs each tool as `middleware(call, run)`."""

    def use_response_filter(self, response_filter: Callable[..., Any], /) -> object:
        """The bot sends `response_filter(data, context)` in place of `data`."""

    def log(self, level: Level, message: str, meta: dict[str, Any], /) -> object: ...

    def start(self) -> object: ...

    def stop(self) -> object: ...


def field_of(thing: object, *names: str) -> Any:
    """The first of these attributes, or keys, that is set."""
    values = (thing.get(name) if isinstance(thing, Mapping) else getattr(thing, name, None) for name in names)
    return next((value for value in values if value is not None), None)
