"""arpc notes follow, unfollow, left-out and unforget."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from arp_desktop.cli.note_lines import say_folder, say_held, say_hint, say_left_out
from arp_desktop.cli.options import add_as_and_json, add_yes, chosen_agent, filled, filled_path
from arp_desktop.cli.progress import import_progress
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import ask, say, say_json, warn
from arp_desktop.control.folders import FolderContents, ListLeftOut, LookAtFolder, UnfollowFolder
from arp_desktop.control.notes import DescribeNotes, FollowFolder, Unforget
from arp_desktop.errors import Problem
from arp_desktop.notes.wording import about_subfolder, shared_with
from arp_desktop.wording import counted


def define_folder_commands(add: Callable[..., ArgumentParser]) -> None:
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
    with import_progress(session, agent):
        followed = session.run(command)
    folder = followed.folder
    if arguments.json:
        say_json(followed)
    else:
        say_folder(folder)
        say_left_out(followed.left_out, "`arpc notes left-out` names all.")
        for project in session.run(DescribeNotes(agent)).projects:
            if project.slug in (folder.project, *folder.subfolders.values()):
                say(f"{project.slug} is {shared_with(project.shared_with)}.")
        say_held(folder.held)
        say_hint(followed.hint)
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
