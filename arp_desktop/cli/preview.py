"""arpc preview."""

from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import LARGEST_NUMBER, add_as_and_json, add_limit, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.preview import PreviewConnection, Section

_EXCERPT_LENGTH = 80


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
