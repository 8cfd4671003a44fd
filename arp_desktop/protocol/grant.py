"""What one owner lets the other's agent do: one half of a connection."""

import msgspec

from arp_desktop.protocol.encoding import Json


class RawObligation(msgspec.Struct, frozen=True):
    """An obligation as the wire has it: of any type, and perhaps with placeholders in its parameters."""

    type: str
    params: Json = {}


class ScopeSelection(msgspec.Struct, frozen=True):
    id: str
    params: Json = {}


class Grant(msgspec.Struct, frozen=True):
    """The policies decide what is allowed.

    The scopes only say where obligations came from, and fill them in.
    """

    policies: tuple[str, ...] = ()
    obligations: tuple[RawObligation, ...] = ()
    scopes: tuple[ScopeSelection, ...] = ()
