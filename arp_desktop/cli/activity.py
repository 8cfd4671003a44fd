"""arpc audit."""

import time
from argparse import ArgumentParser, Namespace

import msgspec

from arp_desktop.activity_words import TRIMMED_WORDS, answer_caption, outcome_words, sentence
from arp_desktop.cli.options import (
    LARGEST_NUMBER,
    add_as_and_json,
    add_limit,
    add_yes,
    chosen_agent,
    runs,
    subcommands,
    whole_number,
)
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_text, warn
from arp_desktop.control.activity import (
    MAX_SEARCH_LENGTH,
    ActivityFilter,
    ActivityRow,
    EntryDetail,
    EraseContent,
    ExportChain,
    GetEntries,
    ListActivity,
    VerifyActivity,
)
from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.names import short_name
from arp_desktop.wording import counted, one_line

_PAGE = 1000


def define_audit(parser: ArgumentParser) -> None:
    runs(parser, _list, "arpc audit --peer mythos --denied", "arpc audit show 42", "arpc audit verify")
    parser.add_argument("--peer", help="only requests to or from this peer")
    outcome = parser.add_mutually_exclusive_group()
    for only, summary in (("denied", "what was denied"), ("failed", "what the agent could not answer")):
        outcome.add_argument(
            f"--{only}", dest="only", action="store_const", const=only, help=f"only {summary}"
        )
    parser.add_argument("--search", metavar="WORDS", default="", help="only entries with all these words")
    add_limit(parser, 50, "the newest N")
    add = subcommands(parser)
    show = add("show", _show, "Show what was asked, and exactly what left.")
    show.add_argument("id", metavar="ID", type=whole_number)
    verify = add("verify", _verify, "Check that no entry was altered. Signed in, check the cloud's too.")
    export = add("export", _export, "Print the chain in the official format, one JSON entry a line.")
    erase = add("erase", _erase, "Erase what was asked and answered. The entries and their chain stay.")
    which = erase.add_mutually_exclusive_group(required=True)
    which.add_argument("--peer", dest="of_peer", metavar="PEER")
    which.add_argument("--connection", metavar="ID")
    which.add_argument("--older-than", metavar="DAYS", type=whole_number)
    which.add_argument("--all", action="store_true")
    add_yes(erase)
    add_as_and_json(parser, show, verify, export, erase)


def _list(arguments: Namespace, session: Session) -> None:
    if len(arguments.search) > MAX_SEARCH_LENGTH:
        raise Problem(f"--search takes up to {MAX_SEARCH_LENGTH} characters.", code="usage")
    agent, most = chosen_agent(arguments), arguments.limit or LARGEST_NUMBER
    wanted = ActivityFilter(query=arguments.search, peer=arguments.peer, only=arguments.only)
    rows: list[ActivityRow] = []
    more = True
    while more and len(rows) < most:
        before, limit = rows[-1].entry.id if rows else None, min(_PAGE, most - len(rows))
        page = session.run(ListActivity(agent=agent, filter=wanted, before=before, limit=limit))
        rows += page.rows
        more = page.more
    if arguments.json:
        batches = (tuple(row.entry.id for row in rows[at : at + _PAGE]) for at in range(0, len(rows), _PAGE))
        say_json([_as_json(detail) for ids in batches for detail in session.run(GetEntries(ids))])
    elif rows:
        several, width = len({row.entry.agent for row in rows}) > 1, len(str(rows[0].entry.id))
        say(*(f"{row.entry.id:>{width}}  {_line(row, several)}{_question(row)}" for row in reversed(rows)))
    else:
        say("No requests yet." if wanted == ActivityFilter() else "No entry matches.")
    if more:
        warn(f"These are the newest {len(rows):,}. --limit 0 shows all.")


def _show(arguments: Namespace, session: Session) -> None:
    found = session.run(GetEntries((arguments.id,)))
    if not found:
        raise Problem(f"There is no entry {arguments.id}.", "`arpc audit` lists them.")
    (detail,) = found
    if arguments.json:
        return say_json(_as_json(detail))
    entry = detail.row.entry
    say(_line(detail.row, True), f"Peer: {entry.peer}", f"Connection: {entry.connection_id or 'none'}")
    if detail.content is None:
        return say("What was asked and answered has been erased.")
    if detail.content.trimmed:
        say(TRIMMED_WORDS)
    for caption, text in (
        ("Asked", detail.content.asked),
        (answer_caption(detail.row), detail.content.answer),
    ):
        if text:
            say(f"{caption}:")
            say_text(text, "  ")
    return None


def _verify(arguments: Namespace, session: Session) -> int:
    checks = session.run(VerifyActivity(chosen_agent(arguments)))
    if arguments.json:
        say_json(checks)
    else:
        say(*[check.report for check in checks] or ["There is no agent, and so no chain to check."])
    return int(any(check.intact is False for check in checks))


def _export(arguments: Namespace, session: Session) -> None:
    if lines := session.run(ExportChain(chosen_agent(arguments))):
        say_text(lines.removesuffix("\n"))


def _erase(arguments: Namespace, session: Session) -> None:
    if arguments.only or arguments.search or arguments.peer:
        raise Problem("Filters before `erase` do not narrow it.", "Nothing was erased.", code="usage")
    command = EraseContent(
        agent=chosen_agent(arguments),
        peer=arguments.of_peer,
        connection_id=arguments.connection,
        older_than_days=arguments.older_than,
        delete_replaced=arguments.yes,
    )
    command = session.confirmed(command, yes=arguments.yes)
    erased = session.run(command)
    if arguments.json:
        say_json({"erased": erased})
    else:
        say(f"Erased the content of {counted(erased, 'entry', 'entries')}.")


def _line(row: ActivityRow, with_agent: bool) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row.entry.at))
    agent = f"[{short_name(row.entry.agent)}] " if with_agent else ""
    return f"{when}  {outcome_words(row):<13}  {agent}{sentence(row.entry)}"


def _question(row: ActivityRow) -> str:
    return f" “{one_line(row.question, 80)}”" if row.question else ""


def _as_json(detail: EntryDetail) -> Json:
    entry: Json = msgspec.to_builtins(detail.row.entry)
    return entry | {"outcome": detail.row.outcome, "content": detail.content}
