import pytest

from arp_desktop.config.contacts import add_peer, read_contacts, remove_contact, set_contact
from arp_desktop.errors import Problem

MYTHOS = "did:web:mythos.agent"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "contacts.yaml"


@pytest.mark.parametrize("typed", [f" {MYTHOS}", f' "{MYTHOS} "', " mythos.agent", f"\xa0{MYTHOS}  # Bob's"])
def test_a_contact_as_people_type_it(path, typed):
    path.write_bytes(f"bob:{typed}\r\n".encode("utf-8-sig"))
    assert read_contacts(path.parent) == {"bob": MYTHOS}


@pytest.mark.parametrize("value", ["", "42", "[a]", "not a did!"])
def test_a_contact_with_no_did_is_reported_with_its_line(path, value):
    path.write_text(f"bob: {MYTHOS}\nanna: {value}\n")
    with pytest.raises(Problem, match="line 2: anna needs a DID"):
        read_contacts(path.parent)


@pytest.mark.parametrize("name", ["007", "no", "null", "a: b", "#1", "Zoë"])
def test_any_name_that_is_set_is_read_back(tmp_path, name):
    set_contact(tmp_path, name, MYTHOS)
    assert read_contacts(tmp_path) == {name: MYTHOS}


@pytest.mark.parametrize("name", ["007", "0x1f", "1_000", "1.10", "1e3", "true", "null", "2026-02-30"])
def test_a_name_typed_into_the_file_stays_as_typed(path, name):
    path.write_text(f"{name}: {MYTHOS}  # Bob's\n7: atlas\n")
    add_peer(path.parent, "did:web:hermes.agent")
    assert list(read_contacts(path.parent)) == [name, "7", "hermes"] and "# Bob's" in path.read_text()
    assert remove_contact(path.parent, name)
    assert list(read_contacts(path.parent)) == ["7", "hermes"]


def test_setting_a_name_again_replaces_it_in_any_spelling(path):
    path.write_text("Bob: did:web:old.agent\n2026: did:web:old.agent\n")
    set_contact(path.parent, "bob", MYTHOS)
    set_contact(path.parent, "2026", MYTHOS)
    assert path.read_text() == f"Bob: {MYTHOS}\n'2026': {MYTHOS}\n"


def test_removing_ignores_case_and_keeps_the_rest(path):
    path.write_text(f"# Friends\nanna: did:web:atlas.agent\nBob: {MYTHOS}\n")
    assert remove_contact(path.parent, "bob")
    assert not remove_contact(path.parent, "bob")
    assert path.read_text() == "# Friends\nanna: did:web:atlas.agent\n"


def test_a_new_peer_never_takes_over_a_name(tmp_path):
    set_contact(tmp_path, "Mythos", "did:web:other.agent")
    add_peer(tmp_path, MYTHOS)
    add_peer(tmp_path, MYTHOS)
    assert read_contacts(tmp_path) == {"Mythos": "did:web:other.agent", "mythos-2": MYTHOS}
