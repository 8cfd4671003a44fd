"""Who answers for an agent. The tags are arp.json's frameworks."""

import msgspec


class KyberBotAnswerer(msgspec.Struct, frozen=True, tag="kyberbot"):
    root: str


class HttpAnswerer(msgspec.Struct, frozen=True, tag="generic-http"):
    url: str
    token: str | None = None

    def __repr__(self) -> str:
        return "HttpAnswerer(…)"


class NotesAnswerer(msgspec.Struct, frozen=True, tag="notes"):
    pass


AnswererChoice = KyberBotAnswerer | HttpAnswerer | NotesAnswerer


def framework_of(answerer: AnswererChoice) -> str:
    return str(answerer.__struct_config__.tag)
