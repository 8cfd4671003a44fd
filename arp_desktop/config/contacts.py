"""contacts.yaml: an agent's names for its peers."""

from collections.abc import Iterable
from pathlib import Path

from arp_desktop.config.yaml_file import line_of, mistake, read_yaml, write_yaml
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import agent_did, is_did, short_name

FILE_NAME = "contacts.yaml"


def read_contacts(root: Path) -> dict[str, str]:
    path = root / FILE_NAME
    document = read_yaml(path)
    contacts = {}
    for name, value in document.items():
        typed = value.strip() if isinstance(value, str) else ""
        try:
            contacts[str(name)] = typed if is_did(typed) else agent_did(typed)
        except Problem:
            cause = f"{name} needs a DID such as did:web:mythos.agent."
            raise mistake(path, line_of(document, name), cause) from None
    return contacts


def set_contact(root: Path, name: str, did: str) -> None:
    document = read_yaml(root / FILE_NAME)
    for key in _spellings(document, name) or [name]:
        document[key] = did
    write_yaml(root / FILE_NAME, document)


def remove_contact(root: Path, name: str) -> bool:
    document = read_yaml(root / FILE_NAME)
    keys = _spellings(document, name)
    for key in keys:
        del document[key]
    if keys:
        write_yaml(root / FILE_NAME, document)
    return bool(keys)


def add_peer(root: Path, did: str) -> None:
    """Adds a contact under the peer's own name, or a numbered one if that is taken."""
    contacts = read_contacts(root)
    if did not in contacts.values():
        taken = {name.casefold() for name in contacts}
        names = [short_name(did), *(f"{short_name(did)}-{n}" for n in range(2, len(taken) + 3))]
        set_contact(root, next(name for name in names if name not in taken), did)


def _spellings(document: Iterable[object], name: str) -> list[object]:
    return [key for key in document if str(key).casefold() == name.casefold()]
