"""arpc notes suggested, confirm and dismiss."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from arp_desktop.cli.options import add_as_and_json, add_yes, chosen_agent, filled
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_text
from arp_desktop.control.notes import Relabel, Retag
from arp_desktop.control.suggestions import DismissSuggestion, ListSuggestions
from arp_desktop.errors import Problem
from arp_desktop.notes.wording import shared_with


def define_suggestion_commands(add: Callable[..., ArgumentParser]) -> None:
    listing = add("suggested", _list, "List the private notes for which an assistant suggested a project.")
    confirm = add("confirm", _confirm, "Put a note in the project that was suggested for it.")
    dismiss = add("dismiss", _dismiss, "Drop a suggestion, and keep the note private.")
    for each in (confirm, dismiss):
        each.add_argument("id", metavar="ID", type=filled)
    add_yes(confirm)
    add_as_and_json(listing, confirm, dismiss)


def _list(arguments: Namespace, session: Session) -> None:
    suggestions = session.run(ListSuggestions(chosen_agent(arguments)))
    if arguments.json:
        say_json(suggestions)
        return
    for each in suggestions:
        say(
            f"{each.note.id}  private  suggested for {each.project}, which is {shared_with(each.shared_with)}"
        )
        say_text(each.note.text, indent="    ")
    how = "`arpc notes confirm ID` puts one in its project, and `arpc notes dismiss ID` keeps it private."
    say(how if suggestions else "No suggestion is waiting.")


def _confirm(arguments: Namespace, session: Session) -> None:
    agent = chosen_agent(arguments)
    projects = {each.note.id: each.project for each in session.run(ListSuggestions(agent))}
    if arguments.id not in projects:
        cause = f"No project is suggested for note {arguments.id[:40]}."
        raise Problem(cause, "`arpc notes suggested` lists them.", code="no_note")
    command = Retag(agent, (arguments.id,), Relabel(project=projects[arguments.id]))
    retagged = session.run(session.confirmed(command, yes=arguments.yes))
    if arguments.json:
        say_json(retagged)
    else:
        say(*(f"Note {note.id} is in project {note.project}. {note.audience}" for note in retagged.notes))


def _dismiss(arguments: Namespace, session: Session) -> None:
    session.run(DismissSuggestion(chosen_agent(arguments), arguments.id))
    if arguments.json:
        say_json({"id": arguments.id})
    else:
        say(f"The suggestion for note {arguments.id} is dropped.")
