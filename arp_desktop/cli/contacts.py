"""arpc contacts: an agent's names for its peers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from arp_desktop.cli.options import add_as, add_json, chosen_agent, runs, subcommands
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.config.agent_folder import MANIFEST, is_kyberbot_folder
from arp_desktop.config.contacts import FILE_NAME, read_contacts, remove_contact, set_contact
from arp_desktop.control.contacts import ResolveNames
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import agent_did, is_did


def define_contacts(parser: ArgumentParser) -> None:
    runs(parser, _list, "arpc contacts add bob did:web:mythos.agent", "arpc contacts remove bob")
    add = subcommands(parser)
    listing = add("list", _list, "Print each name and its DID.")
    adding = add("add", _add, "Add a name, or point it at another peer.")
    adding.add_argument("name", metavar="NAME")
    adding.add_argument("peer", metavar="DID", help="a DID, or a name such as mythos.agent")
    removing = add("remove", _remove, "Remove a name.", "rm")
    removing.add_argument("name", metavar="NAME")
    for each in (parser, listing, adding, removing):
        add_as(each)
    for each in (parser, listing):
        add_json(each)


def _list(arguments: Namespace, session: Session) -> None:
    root = _folder(arguments, session)
    contacts = dict(sorted(read_contacts(root).items(), key=lambda contact: contact[0].casefold()))
    if arguments.json:
        say_json(contacts)
    elif contacts:
        say(*(f"{name:<20} {did}" for name, did in contacts.items()))
    else:
        say(f"no contacts yet · {root / FILE_NAME}", "`arpc contacts add NAME DID` adds one.")


def _add(arguments: Namespace, session: Session) -> None:
    name = arguments.name.strip()
    if not name or not name.isprintable() or is_did(name):
        raise Problem(f"{name!r} cannot be a contact's name.", "Give the name first.", code="usage")
    try:
        did = arguments.peer if is_did(arguments.peer) else agent_did(arguments.peer)
    except Problem as problem:
        raise Problem(problem.cause, problem.remedy, code="usage") from None
    root = _folder(arguments, session)
    set_contact(root, name, did)
    say(f'added "{name}" → {did}  ({root / FILE_NAME})')


def _remove(arguments: Namespace, session: Session) -> None:
    root = _folder(arguments, session)
    if remove_contact(root, arguments.name):
        say(f'removed "{arguments.name}"  ({root / FILE_NAME})')
    else:
        say(f'arpc contacts: "{arguments.name}" not in {root / FILE_NAME}')


def _folder(arguments: Namespace, session: Session) -> Path:
    """The folder that the host reads them from, or the current one if its agent is not set up yet."""
    agent, here = chosen_agent(arguments), Path.cwd()
    here_will_do = arguments.agent is None and ((here / MANIFEST).exists() or is_kyberbot_folder(here))
    if here_will_do and not agent:
        return here
    try:
        return Path(session.run(ResolveNames(agent)).root)
    except Problem as problem:
        if here_will_do and problem.code == "sender_not_supervised":
            return here
        raise
