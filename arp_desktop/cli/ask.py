"""arpc ask."""

from argparse import ArgumentParser, Namespace

import msgspec

from arp_desktop.answer_words import WAITS_FOR_GATEWAY
from arp_desktop.cli.options import add_as_and_json, add_timeout, chosen_agent, filled, runs, text_or_piped
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_problem_json, say_text, warn
from arp_desktop.control.questions import AskPeer, PeerAnswer, Reply
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import display_name
from arp_desktop.wording import joined, with_addresses_below

# The peer's own lines are indented, so that none can pass for one of ours.
_INDENT = "    "


def define_ask(parser: ArgumentParser) -> None:
    runs(
        parser,
        _ask,
        'arpc ask atlas "What do we know about hiring?"',
        'arpc ask atlas "When is the release?" --project alpha',
    )
    parser.add_argument("peer", metavar="PEER", type=filled, help="a contact, a name such as atlas, or a DID")
    parser.add_argument(
        "question", metavar="QUESTION", nargs="+", type=text_or_piped, help="or - for standard input"
    )
    parser.add_argument("--project", type=filled, help="default: all that the peer shares with you")
    add_timeout(parser)
    add_as_and_json(parser)


def _ask(arguments: Namespace, session: Session) -> None:
    command = AskPeer(
        agent=chosen_agent(arguments),
        peer=arguments.peer,
        question=" ".join(arguments.question),
        project=arguments.project,
        wait_s=arguments.timeout,
    )
    report_answer(session.run_online(command), as_json=arguments.json)


def report_answer(answer: PeerAnswer, *, as_json: bool) -> None:
    """Prints what has come. Raises Problem if a reply is missing, or if every one is a refusal."""
    problem = _problem_in(answer)
    if as_json and problem:
        say_problem_json(problem, msgspec.to_builtins(answer))
    elif as_json:
        say_json(answer)
    else:
        _say_replies(answer)
    if problem:
        raise problem
    if answer.advice:
        warn(answer.advice)


def _problem_in(answer: PeerAnswer) -> Problem | None:
    name = display_name(answer.peer)
    if answer.waits_for_gateway:
        cause = f"{answer.advice} {WAITS_FOR_GATEWAY}"
        return Problem(cause, f"Its answer is kept: arpc wait {answer.id}", code="no_reply")
    if answer.waiting:
        missing = [reply.project for reply in answer.replies if reply.waiting and reply.project]
        about = f" about {joined(missing)}" if missing else ""
        cause = f"{name} has not answered{about} yet. {answer.advice}".strip()
        return Problem(cause, f"A later answer is kept: arpc wait {answer.id}", code="no_reply")
    if all(reply.refusal for reply in answer.replies):
        said = " ".join(dict.fromkeys(each.refusal for each in answer.replies))
        cause = said if all(each.unsent for each in answer.replies) else f"{name}'s machine says: {said}"
        return Problem(cause, answer.advice, code="denied" if answer.denied else "peer_failed")
    return None


def _say_replies(answer: PeerAnswer) -> None:
    name, replies = display_name(answer.peer), answer.replies
    if all(reply.refusal for reply in replies):
        return
    for reply in replies:
        if reply.has_answer or reply.refusal:
            say(f"{name}, from project {reply.project}:" if reply.project else f"{name}:")
            _say_reply(reply)
    empty = [reply for reply in replies if not (reply.has_answer or reply.refusal or reply.waiting)]
    if empty and not any(reply.has_answer for reply in replies):
        projects = [reply.project for reply in empty if reply.project]
        say(f"{name} found nothing in {joined(projects, 'or')}." if projects else f"{name} said nothing.")


def _say_reply(reply: Reply) -> None:
    if prose := reply.text or reply.refusal:
        say_text(prose, _INDENT)
        say("")
    for number, source in enumerate(reply.sources, 1):
        place = source.place()
        say(f"  [{number}] {place} ({source.source_path})" if place else f"  [{number}] {source.source_path}")
        if not reply.text:
            say_text(with_addresses_below(source.content), _INDENT)
            say("")
