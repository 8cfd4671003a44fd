"""arpc backup and restore."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from arp_desktop.cli.agents import suggest_starting
from arp_desktop.cli.options import absolute, add_json, at_terminal, read_secret, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, warn
from arp_desktop.control.backup import BackUp, BackupReport, Restore
from arp_desktop.control.host import GetStatus
from arp_desktop.errors import Problem


def define_backup(parser: ArgumentParser) -> None:
    runs(parser, _backup, "arpc backup ~/agents.arpbackup", "arpc backup --replace FILE < passphrase.txt")
    _add_arguments(parser, "overwrite FILE without asking")


def define_restore(parser: ArgumentParser) -> None:
    runs(parser, _restore, "arpc restore ~/agents.arpbackup", "arpc restore FILE < passphrase.txt")
    _add_arguments(parser, "replace this computer's agents without asking")


def _add_arguments(parser: ArgumentParser, replacing: str) -> None:
    parser.add_argument("file", metavar="FILE", type=absolute)
    parser.add_argument("--replace", action="store_true", help=replacing)
    add_json(parser)


def _backup(arguments: Namespace, session: Session) -> None:
    passphrase = read_secret("passphrase", "New passphrase (hidden): ")
    if at_terminal() and read_secret("passphrase", "Once more: ") != passphrase:
        raise Problem("The two passphrases differ.", "No backup was made.", code="usage")
    report = _run_asking_to_replace(session, BackUp(arguments.file, passphrase, arguments.replace))
    if arguments.json:
        say_json(report)
    else:
        say(f"Backed up {_agents(report)} to {arguments.file}.", *report.remarks)
        say("Without its passphrase nobody can open it, so keep that safe too.")


def _restore(arguments: Namespace, session: Session) -> None:
    command = Restore(arguments.file, read_secret("passphrase", "Passphrase (hidden): "), arguments.replace)
    report = _run_asking_to_replace(session, command)
    if arguments.json:
        say_json(report)
    else:
        say(f"Restored {_agents(report)}.", *report.remarks, *map(str, session.run(GetStatus()).troubles))
        suggest_starting(session)


def _run_asking_to_replace(session: Session, command: BackUp | Restore) -> BackupReport:
    try:
        return session.run(command)
    except Problem as problem:
        if problem.code != "would_replace":
            raise
        if not at_terminal():
            raise Problem(
                problem.cause, f"{problem.remedy} --replace allows it.", code=problem.code
            ) from None
        warn(problem.cause)
        if not session.confirm("Replace it?"):
            raise Problem("Nothing was changed.") from None
    return session.run(replace(command, replace=True))


def _agents(report: BackupReport) -> str:
    return ", ".join(report.agents) or "this home"
