import pytest

from arp_desktop.protocol.audit_chain import FIRST_PREV_HASH, first_altered, self_hash

ENTRY = {
    "timestamp": "2026-01-01T00:00:00.000Z",
    "msg_id": "m",
    "decision": "deny",
    "policies_fired": [],
    "obligations": [],
    "spend_delta_cents": 0,
    "reason": None,
}


@pytest.fixture
def chain():
    entries, previous = [], FIRST_PREV_HASH
    for seq in range(3):
        entry = ENTRY | {"seq": seq, "prev_hash": previous}
        previous = self_hash(entry)
        entries.append(entry | {"self_hash": previous})
    return entries


def test_a_sound_chain_holds_whatever_else_its_entries_carry(chain):
    chain[1]["content"] = "erased"
    assert first_altered(chain) is None


@pytest.mark.parametrize("field", [*ENTRY, "seq", "prev_hash", "self_hash"])
def test_a_changed_field_is_found(chain, field):
    chain[1][field] = "changed"
    assert first_altered(chain) == 1


def test_an_entry_hashed_again_breaks_the_next(chain):
    chain[1]["decision"] = "allow"
    chain[1]["self_hash"] = self_hash(chain[1])
    assert first_altered(chain) == 2


@pytest.mark.parametrize("gone", [0, 1])
def test_a_missing_entry_is_found(chain, gone):
    del chain[gone]
    assert first_altered(chain) == gone
