"""The options that say who answers for an agent."""

from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import absolute
from arp_desktop.control.answerers import AnswererChoice, HttpAnswerer, KyberBotAnswerer, NotesAnswerer
from arp_desktop.control.status import AgentStatus
from arp_desktop.errors import Problem


def add_answerer(parser: ArgumentParser, *, required: bool = False) -> None:
    who = parser.add_mutually_exclusive_group(required=required)
    who.add_argument("--kyberbot", metavar="FOLDER", type=absolute, help="the KyberBot in FOLDER answers")
    who.add_argument("--url", help="an HTTP endpoint answers")
    who.add_argument("--notes", action="store_true", help="the built-in notes agent answers")
    parser.add_argument("--token", help="the bearer token for --url")


def chosen_answerer(arguments: Namespace) -> AnswererChoice | None:
    if http := chosen_http(arguments):
        return http
    if arguments.kyberbot:
        return KyberBotAnswerer(arguments.kyberbot)
    return NotesAnswerer() if arguments.notes else None


def chosen_http(arguments: Namespace) -> HttpAnswerer | None:
    if arguments.url is not None:
        return HttpAnswerer(arguments.url, arguments.token)
    if arguments.token:
        raise Problem("--token goes with --url.", code="usage")
    return None


def who_answers(agent: AgentStatus) -> str:
    if agent.answerer == "kyberbot":
        return f"the KyberBot in {agent.answerer_location}"
    return agent.answerer_location or {"notes": "the built-in notes agent"}.get(agent.answerer, "a program")
