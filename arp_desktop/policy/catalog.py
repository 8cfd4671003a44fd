"""A console's scopes and presets. Every word and template in it is someone else's."""

import re
from typing import Annotated, Any

import msgspec

from arp_desktop.control.consent import Risk
from arp_desktop.policy.cedar import MAX_POLICY_LENGTH
from arp_desktop.protocol.grant import Obligation, ScopeSelection

# In a preset, a parameter that the owner is to be asked for.
USER_PICKS = "<user-picks>"

_RANGE = re.compile(r"(-?[0-9]{1,15}(?:\.[0-9]+)?)\.\.(-?[0-9]{1,15}(?:\.[0-9]+)?)")


class CatalogParameter(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    required: bool = False
    default: Any = None
    validation: Any = None

    @property
    def is_project(self) -> bool:
        return self.type == "ProjectID"

    @property
    def is_list(self) -> bool:
        return self.type.endswith("List")

    @property
    def is_number(self) -> bool:
        return self.type in ("Integer", "Decimal")

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(map(str, self.validation)) if isinstance(self.validation, list) else ()

    @property
    def bounds(self) -> tuple[float, float] | None:
        found = _RANGE.fullmatch(str(self.validation))
        return (float(found[1]), float(found[2])) if found else None


class CatalogScope(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    version: str = "1.0.0"
    label: str
    description: str = ""
    category: str = ""
    risk: Risk
    parameters: tuple[CatalogParameter, ...] = ()
    cedar_template: Annotated[str, msgspec.Meta(max_length=MAX_POLICY_LENGTH)]
    consent_text_template: str = ""
    obligations_forced: tuple[Obligation, ...] = ()
    implies: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    step_up_required: bool = False


class Bundle(msgspec.Struct, frozen=True):
    id: str
    label: str
    description: str
    scopes: tuple[ScopeSelection, ...]


class Catalog(msgspec.Struct, frozen=True):
    """In the owner API's shape."""

    scopes: Annotated[tuple[CatalogScope, ...], msgspec.Meta(max_length=1000)] = msgspec.field(name="catalog")
    bundles: tuple[Bundle, ...] = ()

    def get(self, scope_id: str) -> CatalogScope | None:
        return next((scope for scope in self.scopes if scope.id == scope_id), None)
