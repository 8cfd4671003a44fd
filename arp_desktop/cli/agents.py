"""arpc import, create, answerer, export and remove."""

import os
import stat
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from arp_desktop.cli.answerers import add_answerer, chosen_answerer, who_answers
from arp_desktop.cli.options import absolute, add_as_and_json, add_json, add_yes, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import ask, say, say_json, warn
from arp_desktop.control.agents import (
    CreateLocalAgent,
    ExportHandoff,
    Imported,
    ImportHandoff,
    RemoveAgent,
    SetAnswerer,
)
from arp_desktop.control.host import GetStatus
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import short_name
from arp_desktop.system.files import HAS_MODES, write_text


def define_import(parser: ArgumentParser) -> None:
    runs(parser, _import, "arpc import arp-handoff.json", "arpc import arp-handoff.json --kyberbot ~/atlas")
    parser.add_argument("file", metavar="FILE", type=absolute)
    add_keep_file(parser)
    add_answerer(parser)
    add_json(parser)


def define_create(parser: ArgumentParser) -> None:
    runs(parser, _create, "arpc create atlas")
    parser.add_argument("name", metavar="NAME")
    add_json(parser)


def define_answerer(parser: ArgumentParser) -> None:
    runs(parser, _answerer, "arpc answerer --kyberbot ~/atlas", "arpc answerer --notes --as atlas")
    add_answerer(parser, required=True)
    add_as_and_json(parser)


def define_export(parser: ArgumentParser) -> None:
    runs(parser, _export, "arpc export atlas > atlas-backup.json")
    parser.add_argument("name", metavar="AGENT", nargs="?", help="its name or DID")
    add_as_and_json(parser)


def define_remove(parser: ArgumentParser) -> None:
    runs(parser, _remove, "arpc remove atlas --backup atlas-backup.json")
    parser.add_argument("name", metavar="AGENT", help="its name or DID")
    parser.add_argument("--backup", metavar="FILE", type=absolute, help="save its handoff there first")
    add_yes(parser)


def add_keep_file(parser: ArgumentParser) -> None:
    parser.add_argument("--keep-file", action="store_true", help="leave the secrets in the handoff file")


def report_import(imported: Imported) -> None:
    agent = imported.agent
    say(f"{agent.name} ({agent.did}): {imported.outcome}.", *imported.report)
    if imported.secrets_removed:
        say(f"To save a backup: arpc backup FILE. The key alone: arpc export {short_name(agent.did)} > FILE")
    _report_answerer(agent)


def suggest_starting(session: Session) -> None:
    if session.run(GetStatus()).kind == "command":
        say("To go online: open ARP Desktop, or run `arpc host start` or `arpc service install`.")


def _import(arguments: Namespace, session: Session) -> None:
    imported = session.run(ImportHandoff(arguments.file, arguments.keep_file, chosen_answerer(arguments)))
    if arguments.json:
        say_json(imported)
    else:
        report_import(imported)
        suggest_starting(session)


def _create(arguments: Namespace, session: Session) -> None:
    agent = session.run(CreateLocalAgent(arguments.name))
    if arguments.json:
        say_json(agent)
    else:
        say(f"{agent.name} ({agent.did}): created, for this computer only.")
        _report_answerer(agent)
        suggest_starting(session)


def _answerer(arguments: Namespace, session: Session) -> None:
    answerer = chosen_answerer(arguments)
    assert answerer
    agent = session.run(SetAnswerer(chosen_agent(arguments), answerer))
    if arguments.json:
        say_json(agent)
    else:
        _report_answerer(agent)


def _export(arguments: Namespace, session: Session) -> None:
    handoff = session.run(ExportHandoff(arguments.name or chosen_agent(arguments)))
    # The shell makes the file of `arpc export > FILE` readable by everyone. Not every disk has modes.
    with suppress(OSError):
        if sys.platform != "win32" and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
    sys.stdout.write(handoff)
    sys.stdout.flush()


def _remove(arguments: Namespace, session: Session) -> None:
    name = arguments.name
    if not name.strip():
        raise Problem("The agent's name is empty.", code="usage")
    backup = arguments.backup
    if not (backup or arguments.yes):
        warn("The keychain may hold the only copy of its key.")
        typed = ask("Save a backup as (Enter for none):", "Add --backup FILE, or --yes to go without one.")
        backup = typed and absolute(typed)
    command = session.confirmed(RemoveAgent(name, delete_key=True), yes=bool(backup or arguments.yes))
    if backup:
        if Path(backup).exists():
            raise Problem(f"{backup} already exists.", "Choose another name. Nothing was removed.")
        write_text(Path(backup), session.run(ExportHandoff(name)), private=True)
        say(f"Saved a backup as {backup}{', readable only by you' if HAS_MODES else ''}.")
    homes = " and ".join(session.run(command).key_kept_for)
    key = f"keeps its key, since it is also used from {homes}" if homes else "no longer has its key"
    say(f"Removed {name}. The keychain {key}; its notes, activity and folder stay.")


def _report_answerer(agent: AgentStatus) -> None:
    if agent.answerer:
        say(f"Requests to {agent.name} go to {who_answers(agent)}.")
    for trouble in agent.troubles:
        warn(str(trouble))
