"""arpc doctor."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from arp_desktop import __version__
from arp_desktop.cli.options import add_as_and_json, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say_json, say_text
from arp_desktop.control.doctor import Check, Diagnose, Diagnosis
from arp_desktop.errors import Problem


def define_doctor(parser: ArgumentParser) -> None:
    runs(parser, _doctor, "arpc doctor", "arpc doctor --as atlas --json")
    add_as_and_json(parser)


def _doctor(arguments: Namespace, session: Session) -> int:
    try:
        diagnosis = session.run(Diagnose(_subject(arguments)))
    except Problem as problem:
        if problem.code in ("sender_not_supervised", "bad_name", "usage"):
            raise
        # With no host to be had, that is the finding.
        check = Check("host", "failed", problem.cause, problem.remedy, problem.code)
        diagnosis = Diagnosis(f"ARP Desktop {__version__}", (check,))
    if arguments.json:
        say_json(diagnosis)
    else:
        say_text(diagnosis.report())
    return 0 if diagnosis.healthy else 1


def _subject(arguments: Namespace) -> str:
    """--as, else this folder if it holds a handoff, even a broken one, else every agent."""
    if arguments.agent is not None:
        return chosen_agent(arguments)
    try:
        return chosen_agent(arguments) and str(Path.cwd())
    except Problem:
        return str(Path.cwd())
