"""arpc connections and preview."""

from argparse import ArgumentParser, Namespace
from functools import partial

from msgspec.structs import replace

from arp_desktop.cli.options import (
    LARGEST_NUMBER,
    add_as_and_json,
    add_limit,
    add_yes,
    chosen_agent,
    runs,
    subcommands,
)
from arp_desktop.cli.pairing import add_days, add_sharing, add_tiers, chosen_sharing, report, send_invitation
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.connections import (
    ConfirmPeer,
    ConnectionView,
    ForgetAllowance,
    ListConnections,
    PauseConnection,
    ResumeConnection,
    RevokeConnection,
    SetTiers,
    SetWholeModel,
)
from arp_desktop.control.consent import Sharing
from arp_desktop.control.pairing import Invite
from arp_desktop.control.preview import PreviewConnection, Section
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import domain

_EXCERPT_LENGTH = 80
_CHAT_REACH = {
    True: "Chat reaches the whole model.",
    False: "Any chat is answered from the shared notes alone.",
}


def define_connections(parser: ArgumentParser) -> None:
    runs(
        parser,
        _list,
        "arpc connections suspend conn_ThXKrKEIw9c7fiMb",
        "arpc connections tiers conn_ThXKrKEIw9c7fiMb --project alpha --tier confidential",
    )
    add = subcommands(parser)
    listing = add("list", _list, "List them (the default).")
    changes = [
        add("suspend", partial(_change, PauseConnection), "Pause one.", "pause"),
        add("resume", partial(_change, ResumeConnection), "Resume one."),
        add("confirm", _confirm, "Go on with a peer whose key or owner has changed."),
        add("revoke", partial(_change, RevokeConnection), "End one for good."),
        rescope := add("rescope", _rescope, "Change what you share. What you take away stops at once."),
        renew := add("renew", _renew, "Offer the same scopes with a new expiry."),
        tiers := add("tiers", _tiers, "Grant exactly these tiers of a project; with no --tier, none."),
        chat := add("chat", _chat, "Choose what answers its chat."),
        forget := add("forget", _forget, "Forget an answer that you asked to have remembered."),
    ]
    for each in changes:
        each.add_argument("id", metavar="ID")
        add_yes(each)
    add_sharing(rescope)
    rescope.add_argument("--nothing", action="store_true", help="share nothing more, and keep their half")
    add_days(rescope)
    add_days(renew)
    add_tiers(renew)
    tiers.add_argument("--project", required=True)
    add_tiers(tiers)
    chat.add_argument("reach", choices=("notes", "model"), help="the shared notes alone, or the whole model")
    forget.add_argument("action", metavar="ACTION", help="such as notes.search")
    forget.add_argument("--project")
    add_as_and_json(parser, listing, *changes)


def _list(arguments: Namespace, session: Session) -> None:
    views = session.run(ListConnections(chosen_agent(arguments), fetch=True))
    if arguments.json:
        say_json(views)
    elif not views:
        say("No connections. `arpc pair invite PEER --project NAME` starts one.")
    for view in () if arguments.json else views:
        say(f"{view.id}  {domain(view.agent)} with {domain(view.peer)}  {view.state}  {view.purpose}")
        say(*(f"  {line}" for line in _details(view) if line), "")


def _details(view: ConnectionView) -> list[str]:
    listed, change = "; ".join(view.undirected), view.peer_change
    return [
        "" if view.state in ("active", "expired") else view.state_words,
        f"{change.words} `arpc connections confirm {view.id}` shows the change." if change else "",
        *view.inbound.lines(),
        *(
            f"  Also the {' and '.join(tiers)} notes in {name}."
            for name, tiers in view.tiers.items()
            if tiers
        ),
        "" if view.whole_model is None or view.inbound.known else f"  {_CHAT_REACH[view.whole_model]}",
        *(f"  {each.words} ({each.action})" for each in view.remembered),
        *view.outbound.lines(),
        f"The gateway lists, with no direction: {listed}." if listed else "",
        f"{view.expiry} {view.last_activity}",
        f"{view.left_to_do} {view.browser_url}".strip(),
    ]


def _change(
    kind: type[PauseConnection | ResumeConnection | RevokeConnection], arguments: Namespace, session: Session
) -> None:
    """Between two agents of this app, on both sides unless one is chosen."""
    try:
        report(session.run(kind(agent=chosen_agent(arguments), connection_id=arguments.id)), arguments)
    except Problem as problem:
        if problem.code != "two_sides":
            raise
        sides = [view.agent for view in session.run(ListConnections()) if view.id == arguments.id]
        if not sides:
            raise
        outcomes = [session.run(kind(agent=agent, connection_id=arguments.id)) for agent in sides]
        for outcome in outcomes[-1:] if arguments.json else outcomes:
            report(outcome, arguments)


def _confirm(arguments: Namespace, session: Session) -> None:
    view = _view(arguments, session)
    command = ConfirmPeer(agent=view.agent, connection_id=view.id)
    if_not = f"`arpc connections revoke {view.id}` ends the connection."
    report(session.run(session.confirmed(command, yes=arguments.yes, if_not=if_not)), arguments)


def _tiers(arguments: Namespace, session: Session) -> None:
    command = SetTiers(
        agent=chosen_agent(arguments),
        connection_id=arguments.id,
        project=arguments.project,
        tiers=tuple(arguments.tier),
    )
    report(session.run(command), arguments)


def _chat(arguments: Namespace, session: Session) -> None:
    opened = arguments.reach == "model"
    command = SetWholeModel(agent=chosen_agent(arguments), connection_id=arguments.id, opened=opened)
    report(session.run(session.confirmed(command, yes=arguments.yes)), arguments)


def _forget(arguments: Namespace, session: Session) -> None:
    command = ForgetAllowance(
        agent=chosen_agent(arguments),
        connection_id=arguments.id,
        action=arguments.action,
        project=arguments.project,
    )
    report(session.run(command), arguments)


def _rescope(arguments: Namespace, session: Session) -> int:
    view = _view(arguments, session)
    sharing = chosen_sharing(arguments, session, view.agent)
    if bool(sharing.preset or sharing.scopes or sharing.chat) == arguments.nothing:
        remedy = "Add --project NAME, --preset, --scope or --chat, or else --nothing."
        raise Problem("Say what to share from now on.", remedy, code="usage")
    return _replace(view, sharing, arguments, session)


def _renew(arguments: Namespace, session: Session) -> int:
    view = _view(arguments, session)
    if view.sharing == Sharing(exact=True):
        raise Problem(
            "This app knows of nothing that you grant on this connection.",
            "Ask the peer's owner to renew it, or use `arpc connections rescope`.",
        )
    return _replace(view, replace(view.sharing, tiers=tuple(arguments.tier)), arguments, session)


def _replace(view: ConnectionView, sharing: Sharing, arguments: Namespace, session: Session) -> int:
    command = Invite(agent=view.agent, peer=view.peer, sharing=sharing, days=arguments.days, replaces=view.id)
    return send_invitation(command, arguments, session)


def _view(arguments: Namespace, session: Session) -> ConnectionView:
    views = [
        each for each in session.run(ListConnections(chosen_agent(arguments))) if each.id == arguments.id
    ]
    if not views:
        raise Problem(f"There is no connection {arguments.id[:80]!r}.", "`arpc connections` lists them.")
    if len(views) > 1:
        raise Problem("Both sides of it are your agents.", "Choose one with --as.")
    return views[0]


def define_preview(parser: ArgumentParser) -> None:
    runs(parser, _preview, "arpc preview mythos", "arpc preview mythos --search salary")
    parser.add_argument("peer", metavar="PEER")
    parser.add_argument("--connection", metavar="ID", help="only this one of the peer's connections")
    parser.add_argument(
        "--search", metavar="WORDS", default="", help="show what the peer's search for these would return"
    )
    add_limit(parser, 50, "N notes in each list")
    add_as_and_json(parser)


def _preview(arguments: Namespace, session: Session) -> None:
    preview = session.run(
        PreviewConnection(
            agent=chosen_agent(arguments),
            peer=arguments.peer,
            connection_id=arguments.connection,
            query=arguments.search,
            limit=arguments.limit or LARGEST_NUMBER,
        )
    )
    if arguments.json:
        return say_json(preview)
    say(preview.summary, *preview.unknowns)
    _say_section("Can get", preview.visible)
    _say_section("Asks you first", preview.asks_first)
    return _say_section("Held back", preview.held_back)


def _say_section(title: str, section: Section) -> None:
    if section.total:
        say("", f"{title} ({section.total:,})")
    for why, how_many in section.reasons.items():
        say(f"  {why} ({how_many:,})")
        for note in (note for note in section.notes if note.why == why):
            text = " ".join((f"“{note.title}” {note.text}" if note.title else note.text).split())
            excerpt = text if len(text) <= _EXCERPT_LENGTH else f"{text[: _EXCERPT_LENGTH - 1]}…"
            say(f"    {note.id}  [{note.project or 'private'}, {note.tier}]  {excerpt}")
    if unlisted := section.total - len(section.notes):
        say(f"  {unlisted:,} more not listed. --limit 0 lists all.")
