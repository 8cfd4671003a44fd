"""arpc pause, resume, reconnect and retention."""

from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import add_as, add_json, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.agents import Reconnect
from arp_desktop.control.host import ChangeSettings, GetSettings, PauseSharing, ResumeSharing
from arp_desktop.wording import counted


def define_pause(parser: ArgumentParser) -> None:
    runs(parser, _pause, "arpc pause", "arpc resume")


def define_resume(parser: ArgumentParser) -> None:
    runs(parser, _resume, "arpc pause", "arpc resume")


def define_reconnect(parser: ArgumentParser) -> None:
    runs(parser, _reconnect, "arpc reconnect --as atlas")
    add_as(parser)


def define_retention(parser: ArgumentParser) -> None:
    runs(parser, _retention, "arpc retention", "arpc retention 30")
    parser.add_argument("days", metavar="DAYS", type=int, nargs="?", help="older content is erased at once")
    add_json(parser)


def _pause(arguments: Namespace, session: Session) -> None:
    session.run(PauseSharing())
    say("Sharing is paused: your agents answer nobody until `arpc resume`.")


def _resume(arguments: Namespace, session: Session) -> None:
    session.run(ResumeSharing())
    say("Sharing is on.")


def _reconnect(arguments: Namespace, session: Session) -> None:
    session.send(Reconnect(chosen_agent(arguments)))
    say("Dialling again. `arpc host status` shows how it went.")


def _retention(arguments: Namespace, session: Session) -> None:
    change = GetSettings() if arguments.days is None else ChangeSettings(content_days=arguments.days)
    days = session.run(change).content_days
    if arguments.json:
        say_json({"days": days})
    else:
        say(f"Activity keeps questions and answers for {counted(days, 'day')}.")
