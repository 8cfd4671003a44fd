"""arpc login and logout."""

import getpass
import json
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from msgspec.structs import replace

from arp_desktop.cli.options import add_as_and_json, chosen_agent, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import ask, say, say_json
from arp_desktop.control.pairing import SignIn, SignOut
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import domain

_MOST_PHRASE_BYTES = 4096


def define_login(parser: ArgumentParser) -> None:
    runs(parser, _login, "arpc login", "arpc login --cloud https://cloud.agentid.dev < phrase.txt")
    parser.add_argument(
        "--cloud", metavar="URL", default="", help="your console, if the handoff does not say"
    )
    # Taken only so that argparse's error does not print a phrase.
    parser.add_argument("words", nargs="*", help=SUPPRESS)
    add_as_and_json(parser)


def define_logout(parser: ArgumentParser) -> None:
    runs(parser, _logout, "arpc logout --as atlas")
    add_as_and_json(parser)


def _login(arguments: Namespace, session: Session) -> None:
    if arguments.words:
        cause = "The phrase is not taken as an argument, where other programs could see it."
        raise Problem(cause, "Run `arpc login` alone, and type it at the prompt.", code="usage")
    at_terminal = bool(sys.stdin and sys.stdin.isatty())
    command = SignIn(phrase=_read_phrase(at_terminal), agent=chosen_agent(arguments), console=arguments.cloud)
    try:
        accounts = session.run(command)
    except Problem as problem:
        if problem.code != "console_unknown" or not at_terminal:
            raise
        session.release()
        console = ask(f"{problem.cause} Where do you sign in?", "Add --cloud URL.")
        accounts = session.run(replace(command, console=console))
    if arguments.json:
        say_json(accounts)
    else:
        say(*(account.summary for account in accounts))


def _read_phrase(at_terminal: bool) -> str:
    try:
        if at_terminal:
            return getpass.getpass("Recovery phrase (12 words, hidden): ")
        piped = sys.stdin.buffer.read(_MOST_PHRASE_BYTES) if sys.stdin else b""
        return piped.decode(json.detect_encoding(piped))
    except (EOFError, UnicodeError):
        raise Problem("No phrase could be read.", "Type it, or pipe it in as UTF-8.", code="usage") from None


def _logout(arguments: Namespace, session: Session) -> None:
    accounts = session.run(SignOut(arguments.agent or ""))
    if arguments.json:
        say_json(accounts)
    else:
        say(*([f"Signed out as the owner of {domain(each.agent)}." for each in accounts] or ["Signed out."]))
