"""Connection records, as release 0.1.0 wrote them."""

import json

import msgspec

from arp_desktop.policy.connection import Connection
from arp_desktop.policy.gate import why_closed
from tests.support.released import run_released

# Every field is set, in each mix of those that decide the state, with whether that release let requests in.
WRITE_RECORDS = """
import itertools, json
import msgspec
from arp_desktop.policy.admission import standing
from arp_desktop.policy.connection import Allowance, Connection
from arp_desktop.policy.tiers import Tier
from arp_desktop.protocol.grant import Grant, Obligation, ScopeSelection

scopes = (ScopeSelection("notes.search", {"collection_id": "alpha"}),)
obligations = (Obligation("summarize_only", {"max_words": 2}),)
grant = Grant(("permit (principal, action, resource);",), obligations, scopes)
full = Connection(
    id="conn", peer="did:web:mythos.agent", purpose="Zoë", created_at=1, role="inviter", terms=grant,
    granted_to_us=grant, narrowed_to=grant, replaces="old", invitation_id="inv", invitation_link="link",
    listed_scopes=scopes, seen_obligations=obligations, hold_reason="Why.", unsent_change="suspend",
    granted_tiers={"alpha": (Tier.PII,)}, allowances=(Allowance("notes.search", "alpha", 1, 2),),
    announced="paired", expiry_warned=True,
)
mixes = {
    "hold": (None, "paused", "revoked", "cancelled"),
    "expires_at": (None, 50, 150),
    **dict.fromkeys(("listed", "ever_listed", "same_owner"), (False, True)),
}
records = [msgspec.structs.replace(full, **dict(zip(mixes, v))) for v in itertools.product(*mixes.values())]
print(json.dumps([(msgspec.json.encode(r).decode(), not standing(r, r.peer, 100, False)) for r in records]))
"""


def test_each_opens_whole_and_is_as_open_or_closed_as_it_was(tmp_path):
    records = json.loads(run_released(WRITE_RECORDS, tmp_path))
    assert {was_open for _, was_open in records} == {False, True}
    for record, was_open in records:
        connection = msgspec.json.decode(record, type=Connection)
        assert json.loads(msgspec.json.encode(connection)) == json.loads(record)
        assert (why_closed(connection, connection.peer, 100, sharing_paused=False) is None) == was_open
