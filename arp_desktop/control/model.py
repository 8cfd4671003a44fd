"""The model that writes answers from permitted passages. One serves all of a host's agents."""

import re
from urllib.parse import urlsplit

import msgspec

from arp_desktop.control.command import Command
from arp_desktop.protocol.addresses import is_loopback

# Ollama lists these among its own, and passes their prompts on to its cloud.
_OLLAMA_CLOUD_NAME = re.compile(r"[:-]cloud$", re.IGNORECASE)


class ModelChoice(msgspec.Struct, frozen=True):
    """Stored as JSON, with the settings."""

    # What comes before /chat/completions.
    url: str
    name: str
    # The key itself is in the keychain.
    has_key: bool = False

    @property
    def on_this_computer(self) -> bool:
        return is_loopback(self.url) and not _OLLAMA_CLOUD_NAME.search(self.name)

    @property
    def place(self) -> str:
        """Where the passages go."""
        if self.on_this_computer:
            return "this computer"
        return "Ollama's cloud" if is_loopback(self.url) else urlsplit(self.url).netloc

    def __str__(self) -> str:
        return f"{self.name} on {self.place}"


class SetModel(Command[ModelChoice], frozen=True):
    url: str
    name: str
    # None keeps the key that this URL has, if it has one.
    key: str | None = None

    def __repr__(self) -> str:
        return "SetModel(…)"


class TurnOffModel(Command[None], frozen=True):
    """Also deletes its key."""


class CheckModel(Command[None], frozen=True):
    """Raises a Problem unless the endpoint lists the chosen model. It sends no note, and runs no model."""


class FoundModel(msgspec.Struct, frozen=True):
    # Such as "Ollama".
    program: str
    model: ModelChoice


class FindModels(Command[tuple[FoundModel, ...]], frozen=True):
    """The chat models that Ollama and LM Studio offer on this computer."""
