"""arpc remember, recall, retag, forget and notes."""

import re
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import get_args

from arp_desktop.cli.options import (
    LARGEST_NUMBER,
    add_as_and_json,
    add_yes,
    at_terminal,
    chosen_agent,
    count,
    filled,
    filled_path,
    runs,
    subcommands,
    text_or_piped,
)
from arp_desktop.cli.session import Session
from arp_desktop.cli.suggestions import define_suggestion_commands
from arp_desktop.cli.terminal import ask, draw_progress, redraw_line, say, say_json, say_text, warn
from arp_desktop.control.confirming import GetQuestion
from arp_desktop.control.folders import (
    FolderContents,
    FollowedFolder,
    LeftOut,
    ListLeftOut,
    LookAtFolder,
    UnfollowFolder,
)
from arp_desktop.control.notes import (
    DescribeNotes,
    ExportNotes,
    FollowFolder,
    Forget,
    Held,
    ImportNotes,
    KeepHeld,
    ListNotes,
    ListRecipients,
    NextImportProgress,
    NoteFilter,
    NoteView,
    Relabel,
    Release,
    Remember,
    Retag,
    SemanticStatus,
    SetSemantic,
    TierName,
    Unforget,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.wording import (
    SEMANTIC_OFFER,
    about_subfolder,
    already_sent,
    count_paragraphs,
    folder_projects,
    folder_state,
    need_a_look,
    semantic_state,
    sent_before_held,
    shared_with,
    suggested_projects,
)
from arp_desktop.protocol.names import domain
from arp_desktop.wording import counted, one_line

_SHOWN_LENGTH = 400
_MOST_ALIKE = 5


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
    parser.add_argument("-y", "--yes", action="store_true", help="delete what a restore kept, without asking")
    add_as_and_json(parser)


def define_notes(parser: ArgumentParser) -> None:
    runs(
        parser,
        _projects,
        "arpc notes follow ~/notes/alpha --project alpha",
        "arpc notes follow ~/notes --subfolders --only Alpha --only Beta",
        "arpc notes held",
        'arpc notes release --reason "marked draft: true"',
        "arpc notes semantic on",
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
    _define_folder_commands(add)
    _define_held_commands(add)
    define_suggestion_commands(add)
    importing = add("import", _import, "Copy Markdown, text, PDF, Word and HTML files in, once.")
    importing.add_argument("paths", metavar="PATH", nargs="+", type=filled_path, help="a file or a folder")
    _add_labels(importing, "put them all in this project (default: as their front matter says)")
    importing.add_argument("--private", action="store_true", help="put them in no project")
    add_yes(importing)
    add_as_and_json(importing)
    exporting = add("export", _export, "Write every note to a Markdown file.")
    exporting.add_argument("folder", metavar="FOLDER", type=filled_path, help="a new or empty folder")
    add_as_and_json(exporting)
    semantic = add("semantic", _semantic, "Turn search by meaning on or off, or say how it stands.")
    semantic.add_argument("switch", nargs="?", type=str.lower, choices=("on", "off"))
    add_yes(semantic)
    add_as_and_json(semantic)


def _remember(arguments: Namespace, session: Session) -> None:
    agent, tags, tier = chosen_agent(arguments), tuple(arguments.tag), arguments.classification
    remembered = session.run(
        Remember(agent, arguments.text, arguments.response, arguments.project, tags, tier)
    )
    if arguments.json:
        say_json(remembered)
    else:
        say(f"Remembered as {_heading(remembered.note)}", remembered.note.audience)
        _say_hint(remembered.hint)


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
        say(_heading(note))
        if note.held:
            say(f"  Held back: {'; '.join(dict.fromkeys(map(_what_is_held, note.held)))}")
        whole = arguments.full or len(note.text) <= _SHOWN_LENGTH
        say_text(note.text if whole else f"{note.text[:_SHOWN_LENGTH]}…", indent="    ")
    if not page.notes:
        say("No notes match.")
    elif page.total > len(page.notes):
        say(f"{len(page.notes):,} of {page.total:,} notes. --limit shows more.")


def _what_is_held(hold: Held) -> str:
    count = count_paragraphs(hold.paragraph)
    what = {0: "the whole note", 1: "a paragraph"}.get(count, counted(count, "paragraph"))
    return f"{what} ({hold.reason})"


def _retag(arguments: Namespace, session: Session) -> None:
    command = Retag(chosen_agent(arguments), tuple(arguments.ids), _change(arguments, tuple(arguments.untag)))
    command = session.confirmed(command, yes=arguments.yes)
    retagged = session.run(command)
    if arguments.json:
        say_json(retagged)
    else:
        say(*(f"{_heading(note)}  {note.audience}" for note in retagged.notes))
        _say_hint(already_sent(retagged.recipients, len(retagged.before)))
        _say_hint(retagged.hint)


def _forget(arguments: Namespace, session: Session) -> None:
    agent, ids = chosen_agent(arguments), tuple(arguments.ids)
    command = Forget(agent, ids, arguments.connection, arguments.peer, delete_replaced=arguments.yes)
    # It asks only if more would go than was typed.
    asked = at_terminal() and session.run(GetQuestion.about(command))
    if asked and asked.agreed_to(command).delete_replaced:
        command = session.confirmed(command, yes=arguments.yes)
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
        _say_folder(folder)
    if overview.semantic and overview.semantic.on:
        _say_semantic(overview.semantic)
    _say_held(overview.held)
    if overview.suggested:
        say(f"{suggested_projects(overview.suggested)}. `arpc notes suggested` lists them.")


def _import(arguments: Namespace, session: Session) -> int:
    command = ImportNotes(chosen_agent(arguments), tuple(arguments.paths), _change(arguments))
    if sys.stderr.isatty():
        warn("Reading the files…")
    command = session.confirmed(command, yes=arguments.yes)
    with _import_progress(session, command.agent):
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
            _say_left_out(imported.left_out, "--json names all.")
        if imported.retagged:
            say(f"Kept your retag of {counted(imported.retagged, 'note')}.")
        _say_held(imported.held)
        for gain in imported.gains:
            say(f"{domain(gain.peer)} can now see {counted(gain.notes, 'note')} from these files.")
        _say_hint(imported.hint)
    return 1 if imported.skipped else 0


def _export(arguments: Namespace, session: Session) -> None:
    written = session.run(ExportNotes(chosen_agent(arguments), arguments.folder))
    if arguments.json:
        say_json({"notes": written, "folder": arguments.folder})
    else:
        say(f"Wrote {counted(written, 'note')} to {arguments.folder}.")


def _semantic(arguments: Namespace, session: Session) -> None:
    agent, on = chosen_agent(arguments), arguments.switch == "on"
    status = session.run(DescribeNotes(agent)).semantic
    if on and status and not (status.on or arguments.yes):
        warn(SEMANTIC_OFFER)
        if not session.confirm("Download it?"):
            raise Problem("Nothing was changed.")
    # For an agent that has no such search, the host says why.
    if arguments.switch or not status:
        with _import_progress(session, agent):
            status = session.run(SetSemantic(agent, on))
    if arguments.json:
        say_json(status)
    else:
        _say_semantic(status)


def _say_semantic(status: SemanticStatus) -> None:
    say(semantic_state(status), *(["`arpc notes semantic on` repairs it."] if status.trouble else []))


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


def _define_folder_commands(add: Callable[..., ArgumentParser]) -> None:
    follow = add("follow", _follow, "Keep a folder's files as notes, or change its projects.")
    follow.add_argument("folder", metavar="FOLDER", type=filled_path)
    how = follow.add_mutually_exclusive_group(required=True)
    how.add_argument("--project", type=filled, help="all of it is this project")
    how.add_argument(
        "--subfolders",
        action="store_true",
        help="each subfolder that you pick is a project (--yes picks all)",
    )
    follow.add_argument(
        "--only", metavar="NAME", action="append", type=filled, help="pick this subfolder (repeatable)"
    )
    add_yes(follow)
    unfollow = add("unfollow", _unfollow, "Stop following a folder, and remove its notes. The files stay.")
    unfollow.add_argument("folder", metavar="FOLDER", type=filled_path)
    left_out = add("left-out", _left_out, "Name all that is left out of the followed folders, and why.")
    left_out.add_argument("folder", metavar="FOLDER", nargs="?", type=filled_path, help="only of this one")
    unforget = add("unforget", _unforget, "Let a file whose note you forgot be a note again.")
    unforget.add_argument("file", metavar="FILE", type=filled_path)
    add_yes(unforget)
    add_as_and_json(follow, unfollow, left_out, unforget)


def _follow(arguments: Namespace, session: Session) -> int:
    agent = chosen_agent(arguments)
    if arguments.only and not arguments.subfolders:
        raise Problem("--only goes with --subfolders.", code="usage")
    subfolders = _subfolders(arguments, session, agent) if arguments.subfolders else None
    command = FollowFolder(agent, arguments.folder, arguments.project, subfolders)
    command = session.confirmed(command, yes=arguments.yes)
    with _import_progress(session, agent):
        followed = session.run(command)
    folder = followed.folder
    if arguments.json:
        say_json(followed)
    else:
        _say_folder(folder)
        if followed.moved_from:
            say(f"  It takes the place of {followed.moved_from}, with your decisions about its notes.")
        _say_left_out(followed.left_out, "`arpc notes left-out` names all.")
        for project in session.run(DescribeNotes(agent)).projects:
            if project.slug in (folder.project, *folder.subfolders.values()):
                say(f"{project.slug} is {shared_with(project.shared_with)}.")
        _say_held(folder.held)
        _say_hint(followed.hint)
    return 1 if folder.trouble else 0


def _subfolders(arguments: Namespace, session: Session, agent: str) -> tuple[str, ...]:
    if arguments.only:
        # A shell's completion ends a folder's name with a slash.
        return tuple(name.rstrip("/\\") for name in arguments.only)
    contents = session.run(LookAtFolder(agent, arguments.folder))
    ordinary = tuple(each.name for each in contents.subfolders if each.project and not each.marked)
    if not ordinary:
        cause = f"{arguments.folder} has no subfolder that could be a project."
        raise Problem(cause, "Follow all of it with --project.", code="bad_note")
    if arguments.yes:
        return ordinary
    session.release()
    return _ask_which(contents, ordinary)


def _ask_which(contents: FolderContents, if_all: tuple[str, ...]) -> tuple[str, ...]:
    numbered = {str(number): each for number, each in enumerate(contents.subfolders, 1)}
    picked_now = contents.followed.subfolders if contents.followed else {}
    for number, each in numbered.items():
        now = " (picked now)" if each.name in picked_now else ""
        warn(f"{number:>3}  {each.name}{now}: {about_subfolder(each)}")
    question = "Which are projects? The rest stay private. Type their numbers, or all:"
    answer = ask(question, "Name them with --only, or add --yes for all.")
    if answer.lower() == "all":
        return if_all
    if not (typed := re.findall(r"[^\s,]+", answer)):
        raise Problem("Nothing was changed.")
    if unknown := [word for word in typed if word not in numbered]:
        raise Problem(f"{unknown[0][:40]} is not a number in the list.", "Nothing was changed.", code="usage")
    return tuple(numbered[word].name for word in typed)


def _unfollow(arguments: Namespace, session: Session) -> None:
    removed = session.run(UnfollowFolder(chosen_agent(arguments), arguments.folder))
    if arguments.json:
        say_json({"folder": arguments.folder, "notes": removed})
    else:
        say(f"Stopped following {arguments.folder}, and removed {counted(removed, 'note')}. The files stay.")


def _left_out(arguments: Namespace, session: Session) -> None:
    agent = chosen_agent(arguments)
    if arguments.folder:
        folders = [arguments.folder]
    else:
        folders = [each.path for each in session.run(DescribeNotes(agent)).folders]
    listed = {folder: session.run(ListLeftOut(agent, folder)) for folder in folders}
    if arguments.json:
        say_json({"folders": [{"path": folder, "left_out": each} for folder, each in listed.items()]})
        return
    for folder, left_out in listed.items():
        say(f"{folder}: {len(left_out):,} left out", *(f"  {each.path} {each.why}." for each in left_out))
    if not listed:
        say("No folder is followed.")


def _unforget(arguments: Namespace, session: Session) -> None:
    session.run(session.confirmed(Unforget(chosen_agent(arguments), arguments.file), yes=arguments.yes))
    if arguments.json:
        say_json({"file": arguments.file})
    else:
        say(f"{arguments.file} can be a note again. Unless it is in a followed folder, import it.")


def _define_held_commands(add: Callable[..., ArgumentParser]) -> None:
    held = add("held", _held, "List what is held back from peers, and why.")
    release = add("release", _release, "Share anyway what is held back, until the finding changes.")
    release.add_argument("ids", metavar="ID", nargs="*", type=filled, help="in these notes")
    release.add_argument("--reason", type=filled, help="only for this reason; with no ID, in every note")
    add_yes(release)
    held.add_argument("--kept", action="store_true", help="list what you keep held instead")
    keep = add("keep-held", _keep_held, "Keep it held, with no further look until the finding changes.")
    keep.add_argument("ids", metavar="ID", nargs="*", type=filled, help="in these notes (default: in all)")
    keep.add_argument("--reason", type=filled, help="only for this reason")
    add_as_and_json(held, release, keep)


def _held(arguments: Namespace, session: Session) -> None:
    agent = chosen_agent(arguments)
    wanted = NoteFilter(held=not arguments.kept, kept_held=arguments.kept)
    page = session.run(ListNotes(agent, wanted, limit=LARGEST_NUMBER))
    if arguments.json:
        say_json(page)
        return
    held_whole = tuple(note.id for note in page.notes if note.is_held_whole)
    warnings = sent_before_held(session.run(ListRecipients(agent, held_whole)))
    for note in page.notes:
        _say_holds(note, warnings.get(note.id, ""))
    if arguments.kept:
        say(f"You keep {counted(page.total, 'note')} held, in whole or in part.")
        return
    overview = session.run(DescribeNotes(agent))
    troubled = [folder for folder in overview.folders if folder.trouble]
    for folder in troubled:
        say(f"All of {folder.path} is held back. {folder.trouble}")
    if page.notes:
        reasons = Counter(
            why for note in page.notes for why in {hold.reason for hold in note.held if not hold.kept}
        )
        say(f"{need_a_look(page.total)}:", *(f"{n:>7,}  {reason}" for reason, n in reasons.most_common()))
        say('To share anyway: `arpc notes release ID`, or `arpc notes release --reason "REASON"`.')
        say("To keep it held: `arpc notes keep-held ID`, or `arpc notes keep-held` for all.")
    elif not troubled:
        say("Nothing needs a look.")
    if overview.kept_held:
        say(f"You keep {counted(overview.kept_held, 'note')} held. `arpc notes held --kept` lists them.")


def _keep_held(arguments: Namespace, session: Session) -> None:
    notes = session.run(KeepHeld(chosen_agent(arguments), tuple(arguments.ids), arguments.reason))
    if arguments.json:
        say_json({"notes": notes})
    else:
        say(f"Kept held in {counted(notes, 'note')}, until what was found changes.")


def _say_holds(note: NoteView, warning: str) -> None:
    say(_heading(note), *(f"    {line}" for line in (note.file, warning) if line))
    reasons: dict[str, list[str]] = defaultdict(list)
    for hold in note.held:
        reasons[hold.paragraph].append(hold.reason)
    for paragraph, why in reasons.items():
        what = {0: "The whole note", 1: "This paragraph"}.get(count_paragraphs(paragraph), "These paragraphs")
        say(f"    {what}: {'; '.join(dict.fromkeys(why))}")
        if paragraph:
            say_text(paragraph, indent="      | ")
    say("")


def _release(arguments: Namespace, session: Session) -> None:
    command = Release(chosen_agent(arguments), tuple(arguments.ids), arguments.reason)
    command = session.confirmed(command, yes=arguments.yes)
    released = session.run(command)
    if arguments.json:
        say_json(released)
    else:
        say(*(f"{_heading(note)}  {note.audience}" for note in released.notes))


def _heading(note: NoteView) -> str:
    parts = [note.id, f"project {note.project}" if note.project else "private", note.tier]
    parts += [
        " ".join(f"#{tag}" for tag in note.tags),
        f"from {domain(note.source_did)}" if note.source_did else "",
        f"“{one_line(note.title, 120)}”" if note.title else "",
    ]
    return "  ".join(filter(None, parts))


def _say_hint(hint: str) -> None:
    if hint:
        say(hint)


def _say_held(notes: int) -> None:
    if notes:
        say(f"{need_a_look(notes)}. `arpc notes held` says what is held back, and why.")


def _say_folder(folder: FollowedFolder) -> None:
    counts = f"{counted(folder.notes, 'note')}, {folder.held:,} to look at, {folder.left_out:,} left out"
    say(f"Following {folder.path} ({folder_projects(folder)})")
    say(f"  {folder_state(folder).capitalize()}: {counts}. {folder.trouble}".rstrip())


def _say_left_out(left_out: Iterable[LeftOut], how_to_see_all: str) -> None:
    """Names a few for each reason and ending, so that 400 pictures do not hide one document."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in left_out:
        alike[each.why, PurePath(each.path).suffix.lower()].append(each.path)
    for (why, _), paths in sorted(alike.items()):
        say(*(f"  {path} {why}." for path in paths[:_MOST_ALIKE]))
        if more := len(paths[_MOST_ALIKE:]):
            say(f"    And {more:,} more like these. {how_to_see_all}")


@contextmanager
def _import_progress(session: Session, agent: str) -> Iterator[None]:
    """Draws the running host's progress meanwhile. A host in this process draws its own."""
    if not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()

    def follow() -> None:
        with suppress(Problem):
            while not finished.is_set():
                if step := session.send(NextImportProgress(agent)):
                    draw_progress(step.done, step.total, step.unit)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join(timeout=1)
        redraw_line("")
