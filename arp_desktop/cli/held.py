"""arpc notes held and release."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Callable

from arp_desktop.cli.note_lines import heading
from arp_desktop.cli.options import LARGEST_NUMBER, add_as_and_json, add_yes, chosen_agent, filled
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_text
from arp_desktop.control.notes import DescribeNotes, ListNotes, NoteFilter, NoteView, Release
from arp_desktop.notes.wording import need_a_look


def define_held_commands(add: Callable[..., ArgumentParser]) -> None:
    held = add("held", _held, "List what is held back from peers, and why.")
    release = add("release", _release, "Share anyway what is held back, until the finding changes.")
    release.add_argument("ids", metavar="ID", nargs="*", type=filled, help="in these notes")
    release.add_argument("--reason", type=filled, help="only for this reason; with no ID, in every note")
    add_yes(release)
    add_as_and_json(held, release)


def _held(arguments: Namespace, session: Session) -> None:
    agent = chosen_agent(arguments)
    page = session.run(ListNotes(agent, NoteFilter(held=True), limit=LARGEST_NUMBER))
    if arguments.json:
        say_json(page)
        return
    for note in page.notes:
        _say_holds(note)
    troubled = [folder for folder in session.run(DescribeNotes(agent)).folders if folder.trouble]
    for folder in troubled:
        say(f"All of {folder.path} is held back. {folder.trouble}")
    if page.notes:
        reasons = Counter(reason for note in page.notes for reason in {hold.reason for hold in note.held})
        say(f"{need_a_look(page.total)}:", *(f"{n:>7,}  {reason}" for reason, n in reasons.most_common()))
        say('To share anyway: `arpc notes release ID`, or `arpc notes release --reason "REASON"`.')
    elif not troubled:
        say("Nothing needs a look.")


def _say_holds(note: NoteView) -> None:
    say(heading(note), *([f"    {note.file}"] if note.file else []))
    reasons: dict[str, list[str]] = defaultdict(list)
    for hold in note.held:
        reasons[hold.paragraph].append(hold.reason)
    for paragraph, why in reasons.items():
        say(f"    {'This paragraph' if paragraph else 'The whole note'}: {'; '.join(dict.fromkeys(why))}")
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
        say(*(f"{heading(note)}  {note.audience}" for note in released.notes))
