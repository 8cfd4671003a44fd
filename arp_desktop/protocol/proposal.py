"""The signed terms of a pairing."""

from typing import Annotated

import msgspec
import rfc8785

from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import Grant, RawObligation, ScopeSelection
from arp_desktop.protocol.keys import PrivateKey, verify

ConnectionId = Annotated[str, msgspec.Meta(pattern=r"^conn_[A-Za-z0-9_-]{4,128}\Z")]


class Signature(msgspec.Struct, frozen=True):
    alg: str
    kid: str
    value: str

    @classmethod
    def over(cls, terms: Json, key: PrivateKey) -> "Signature":
        return cls("EdDSA", f"{key.owner_did}#key-1", key.sign(rfc8785.dumps(terms)))

    def is_by(self, owner_did: str, terms: Json) -> bool:
        try:
            return self.alg == "EdDSA" and verify(owner_did, rfc8785.dumps(terms), self.value)
        except rfc8785.CanonicalizationError:
            return False


class _OneDirection(msgspec.Struct, frozen=True, kw_only=True):
    connection_id: ConnectionId
    scope_selections: tuple[ScopeSelection, ...]
    cedar_policies: tuple[str, ...]
    obligations: tuple[RawObligation, ...] = ()

    @property
    def grant(self) -> Grant:
        return Grant(self.cedar_policies, self.obligations, self.scope_selections)

    def _fields(self, *names: str) -> Json:
        return {name: msgspec.to_builtins(getattr(self, name)) for name in names}


class Amendment(_OneDirection, frozen=True, kw_only=True):
    """What the acceptor grants in return: it lets the subject act on the audience."""

    sig: Signature | msgspec.UnsetType = msgspec.UNSET

    def signed_terms(self) -> Json:
        return self._fields("connection_id", "scope_selections", "cedar_policies", "obligations")

    def signed(self, key: PrivateKey) -> "Amendment":
        return msgspec.structs.replace(self, sig=Signature.over(self.signed_terms(), key))

    def is_signed_by(self, owner_did: str) -> bool:
        return isinstance(self.sig, Signature) and self.sig.is_by(owner_did, self.signed_terms())


class Proposal(_OneDirection, frozen=True, kw_only=True):
    """An invitation: the `issuer` lets the `audience` act on their agent, the `subject`."""

    proposal_id: str
    issuer: str
    subject: str
    audience: str
    purpose: str
    scope_catalog_version: str
    required_vcs: tuple[str, ...] = ()
    expires_at: str
    created_at: str
    sigs: dict[str, Signature] = {}
    # The cloud refuses null for these two.
    replaces: ConnectionId | msgspec.UnsetType = msgspec.UNSET
    audience_amendment: Amendment | msgspec.UnsetType = msgspec.UNSET

    def signed_terms(self) -> Json:
        """Returns the fields that a signature covers. `scope_selections` is not among them."""
        parties = ("connection_id", "issuer", "subject", "audience", "purpose")
        terms = self._fields(*parties, "cedar_policies", "obligations", "scope_catalog_version")
        return terms | {"expires": self.expires_at} | ({"replaces": self.replaces} if self.replaces else {})

    def signed(self, key: PrivateKey) -> "Proposal":
        signature = Signature.over(self.signed_terms(), key)
        return msgspec.structs.replace(self, sigs=self.sigs | {key.owner_did: signature})

    def is_signed_by(self, owner_did: str) -> bool:
        return owner_did in self.sigs and self.sigs[owner_did].is_by(owner_did, self.signed_terms())
