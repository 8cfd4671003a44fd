"""arpc remember, recall, retag, forget and notes."""

import sys
from argparse import ArgumentParser, Namespace
from typing import get_args

from arp_desktop.cli.folders import define_folder_commands
from arp_desktop.cli.held import define_held_commands
from arp_desktop.cli.note_lines import heading, say_folder, say_held, say_hint, say_left_out
from arp_desktop.cli.options import (
    add_as_and_json,
    add_yes,
    chosen_agent,
    count,
    filled,
    filled_path,
    runs,
    subcommands,
    text_or_piped,
)
from arp_desktop.cli.progress import import_progress
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_text, warn
from arp_desktop.control.notes import (
    DescribeNotes,
    ExportNotes,
    Forget,
    Held,
    ImportNotes,
    ListNotes,
    NoteFilter,
    Relabel,
    Remember,
    Retag,
    TierName,
)
from arp_desktop.protocol.names import domain
from arp_desktop.wording import counted

_SHOWN_LENGTH = 400


def define_remember(parser: ArgumentParser) -> None:
    runs(parser, _remember, 'arpc remember "We hired an ML lead" --project alpha --tag hiring')
    parser.add_argument("text", metavar="TEXT", type=text_or_piped, help="in quotes, or - for standard input")
    parser.add_argument("--response", default="", type=text_or_piped, help="the answer to TEXT, kept with it")
    _add_labels(parser, "the project that it is shared with (default: none, so it is private)")
    parser.set_defaults(classification="internal")
    add_as_and_json(parser)


def define_recall(parser: ArgumentParser) -> None:
    runs(parser, _recall, 'arpc recall "what do we know about hiring?"', "arpc recall --from mythos")
    parser.add_argument("query", metavar="QUERY", nargs="*", type=text_or_piped)
    parser.add_argument("--project", type=filled, help="only this project's notes")
    parser.add_argument("--private", action="store_true", help="only notes in no project")
    parser.add_argument("--tag", type=filled, help="only notes with this tag")
    _add_tier(parser)
    parser.add_argument("--from", dest="peer", type=filled, help="only what this peer said")
    parser.add_argument("--limit", type=count, default=20, help="show this many (default: 20)")
    parser.add_argument("--full", action="store_true", help="show long notes whole")
    add_as_and_json(parser)


def define_retag(parser: ArgumentParser) -> None:
    runs(parser, _retag, "arpc retag 12 14 --project alpha", "arpc retag 12 --classification confidential")
    parser.add_argument("ids", metavar="ID", nargs="+", type=filled)
    _add_labels(parser, "move them to this project")
    parser.add_argument("--private", action="store_true", help="take them out of their project")
    parser.add_argument(
        "--untag", metavar="TAG", action="append", default=[], type=filled, help="remove a tag"
    )
    add_yes(parser)
    add_as_and_json(parser)


def define_forget(parser: ArgumentParser) -> None:
    runs(parser, _forget, "arpc forget 12 14", "arpc forget --from mythos")
    parser.add_argument("ids", metavar="ID", nargs="*", type=filled)
    parser.add_argument("--connection", metavar="ID", type=filled, help="all that was said under it")
    parser.add_argument("--from", dest="peer", type=filled, help="all that this peer said")
    add_as_and_json(parser)


def define_notes(parser: ArgumentParser) -> None:
    runs(
        parser,
        _projects,
        "arpc notes follow ~/notes/alpha --project alpha",
        "arpc notes follow ~/notes --subfolders --only Alpha --only Beta",
        "arpc notes held",
        'arpc notes release --reason "marked draft: true"',
        "arpc notes export ~/backup",
    )
    add_as_and_json(parser)
    add = subcommands(parser)
    add_as_and_json(
        add(
            "projects",
            _projects,
            "List the projects, who can read each, and the folders (the default).",
            "list",
        )
    )
    define_folder_commands(add)
    define_held_commands(add)
    importing = add("import", _import, "Copy Markdown, text, PDF, Word and HTML files in, once.")
    importing.add_argument("paths", metavar="PATH", nargs="+", type=filled_path, help="a file or a folder")
    _add_labels(importing, "put them all in this project (default: as their front matter says)")
    importing.add_argument("--private", action="store_true", help="put them in no project")
    add_yes(importing)
    add_as_and_json(importing)
    exporting = add("export", _export, "Write every note to a Markdown file.")
    exporting.add_argument("folder", metavar="FOLDER", type=filled_path, help="a new or empty folder")
    add_as_and_json(exporting)


def _remember(arguments: Namespace, session: Session) -> None:
    agent, tags, tier = chosen_agent(arguments), tuple(arguments.tag), arguments.classification
    remembered = session.run(
        Remember(agent, arguments.text, arguments.response, arguments.project, tags, tier)
    )
    if arguments.json:
        say_json(remembered)
    else:
        say(f"Remembered as {heading(remembered.note)}", remembered.note.audience)
        say_hint(remembered.hint)


def _recall(arguments: Namespace, session: Session) -> None:
    wanted = NoteFilter(
        query=" ".join(arguments.query),
        project=arguments.project,
        private=arguments.private,
        tier=arguments.classification,
        tag=arguments.tag,
        peer=arguments.peer,
    )
    page = session.run(ListNotes(chosen_agent(arguments), wanted, limit=arguments.limit))
    if arguments.json:
        say_json(page)
        return
    for note in page.notes:
        say(heading(note))
        if note.held:
            say(f"  Held back: {'; '.join(dict.fromkeys(map(_what_is_held, note.held)))}")
        whole = arguments.full or len(note.text) <= _SHOWN_LENGTH
        say_text(note.text if whole else f"{note.text[:_SHOWN_LENGTH]}…", indent="    ")
    if not page.notes:
        say("No notes match.")
    elif page.total > len(page.notes):
        say(f"{len(page.notes):,} of {page.total:,} notes. --limit shows more.")


def _what_is_held(hold: Held) -> str:
    return f"{'a paragraph' if hold.paragraph else 'the whole note'} ({hold.reason})"


def _retag(arguments: Namespace, session: Session) -> None:
    command = Retag(chosen_agent(arguments), tuple(arguments.ids), _change(arguments, tuple(arguments.untag)))
    command = session.confirmed(command, yes=arguments.yes)
    retagged = session.run(command)
    if arguments.json:
        say_json(retagged)
    else:
        say(*(f"{heading(note)}  {note.audience}" for note in retagged.notes))
        say_hint(retagged.hint)


def _forget(arguments: Namespace, session: Session) -> None:
    command = Forget(chosen_agent(arguments), tuple(arguments.ids), arguments.connection, arguments.peer)
    forgotten = session.run(command)
    if arguments.json:
        say_json(forgotten)
    else:
        say(forgotten.report)


def _projects(arguments: Namespace, session: Session) -> None:
    overview = session.run(DescribeNotes(chosen_agent(arguments)))
    if arguments.json:
        say_json(overview)
        return
    for project in overview.projects:
        peers = ", ".join(map(domain, project.shared_with)) or "nobody"
        say(f"{project.slug}: {counted(project.notes, 'note')}, shared with {peers}")
    say(f"{counted(overview.total, 'note')} in all, {overview.private:,} of them private.", *overview.limits)
    for folder in overview.folders:
        say_folder(folder)
    say_held(overview.held)


def _import(arguments: Namespace, session: Session) -> int:
    command = ImportNotes(chosen_agent(arguments), tuple(arguments.paths), _change(arguments))
    if sys.stderr.isatty():
        warn("Reading the files…")
    command = session.confirmed(command, yes=arguments.yes)
    with import_progress(session, command.agent):
        imported = session.run(command)
    if arguments.json:
        say_json(imported)
    else:
        for sentence in imported.skipped:
            warn(f"Skipped {sentence}")
        counts = f"updated {imported.updated:,}, left {imported.unchanged:,} unchanged"
        say(f"Added {counted(imported.added, 'note')}, {counts}, skipped {len(imported.skipped):,}.")
        if imported.left_out:
            say(f"Left out {len(imported.left_out):,}:")
            say_left_out(imported.left_out, "--json names all.")
        if imported.retagged:
            say(f"Kept your retag of {counted(imported.retagged, 'note')}.")
        say_held(imported.held)
        for gain in imported.gains:
            say(f"{domain(gain.peer)} can now see {counted(gain.notes, 'note')} from these files.")
        say_hint(imported.hint)
    return 1 if imported.skipped else 0


def _export(arguments: Namespace, session: Session) -> None:
    written = session.run(ExportNotes(chosen_agent(arguments), arguments.folder))
    if arguments.json:
        say_json({"notes": written, "folder": arguments.folder})
    else:
        say(f"Wrote {counted(written, 'note')} to {arguments.folder}.")


def _change(arguments: Namespace, remove_tags: tuple[str, ...] = ()) -> Relabel:
    return Relabel(
        project=arguments.project,
        private=arguments.private,
        tier=arguments.classification,
        add_tags=tuple(arguments.tag),
        remove_tags=remove_tags,
    )


def _add_labels(parser: ArgumentParser, project_help: str) -> None:
    parser.add_argument("--project", type=filled, help=project_help)
    parser.add_argument("--tag", action="append", default=[], type=filled, help="add a tag (repeatable)")
    _add_tier(parser)


def _add_tier(parser: ArgumentParser) -> None:
    tiers = get_args(TierName)
    parser.add_argument("--classification", "--tier", type=str.lower, choices=tiers, help="the tier")
