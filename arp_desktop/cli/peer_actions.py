"""arpc peer-actions, and what a denial says is allowed instead."""

import json
from argparse import ArgumentParser, Namespace

from arp_desktop.answer_words import allowed_words
from arp_desktop.cli.options import add_as_and_json, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.connections import ConnectionView, ListConnections
from arp_desktop.control.consent import Direction
from arp_desktop.control.contacts import ResolveNames
from arp_desktop.control.messages import ListPeerActions
from arp_desktop.errors import Problem
from arp_desktop.protocol.frames import ListedConnection
from arp_desktop.protocol.names import display_name, short_name


def define_peer_actions(parser: ArgumentParser) -> None:
    runs(parser, _peer_actions, "arpc peer-actions", "arpc peer-actions mythos --json")
    parser.add_argument("peer", metavar="PEER", nargs="?", default="", help="default: all of them")
    add_as_and_json(parser)


def what_is_allowed(session: Session, agent: str, peer: str) -> str:
    try:
        return allowed_words(peer, session.run(ListConnections(agent)))
    except Problem:  # The denial matters more than why it cannot be explained.
        return f"`arpc peer-actions {short_name(peer)}` shows what is allowed."


def _peer_actions(arguments: Namespace, session: Session) -> None:
    parties = session.run(ResolveNames(chosen_agent(arguments), arguments.peer))
    listing = session.run(ListPeerActions(parties.agent, parties.peer))
    if arguments.json:
        say_json(listing)
        return
    views = {view.id: view for view in session.run(ListConnections(parties.agent))}
    rows = {row.connection_id: row for row in listing.connections}
    # The gateway lists a connection between two agents of one owner for only one of them.
    for view in views.values():
        if view.state == "active" and parties.peer in ("", view.peer):
            rows.setdefault(view.id, ListedConnection(view.id, view.peer, purpose=view.purpose))
    for row in rows.values():
        say(*_describe(row, views.get(row.connection_id)), "")
    if not rows and parties.peer:
        say(f"no active connection between {parties.agent} and {parties.peer}", *filter(None, [parties.hint]))
    elif not rows:
        say(f"no active connections for {parties.agent}")


def _describe(row: ListedConnection, view: ConnectionView | None) -> list[str]:
    state = view.state if view else row.status
    lines = [f"peer:       {row.peer_did}", f"connection: {row.connection_id} · {state}"]
    lines += [f"purpose:    {row.purpose}"] if row.purpose else []
    lines += [f"expires:    {row.expires_at}"] if row.expires_at else []
    lines += ["scopes:" if row.scope_selections else "scopes:     (none listed)"]
    for scope in row.scope_selections or ():
        values = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in scope.params.items())
        lines += [f"  - {scope.id} · {', '.join(values)}" if scope.params else f"  - {scope.id}"]
    if view:
        name = display_name(row.peer_did)
        lines += _direction(f"you may ask {name} to:", view.outbound)
        lines += _direction(f"{name} may ask you to:", view.inbound)
    return lines


def _direction(heading: str, direction: Direction) -> list[str]:
    if not direction.abilities:
        return [f"{heading} {'nothing' if direction.known else '(not known on this computer)'}"]
    return [heading, *(f"  * {ability.words}" for ability in direction.abilities)]
