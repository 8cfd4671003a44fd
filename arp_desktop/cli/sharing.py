"""arpc approvals, pause, resume, reconnect and retention."""

import time
from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import (
    add_as,
    add_json,
    chosen_agent,
    runs,
    subcommands,
    whole_number,
)
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json, say_text
from arp_desktop.control.agents import Reconnect
from arp_desktop.control.approvals import Approval, DecideApproval, ListApprovals
from arp_desktop.control.host import ChangeSettings, GetSettings, PauseSharing, ResumeSharing
from arp_desktop.policy.sentences import counted
from arp_desktop.protocol.names import domain

_CHOICE_FLAGS = {"hour": "--hour", "always": "--remember"}


def define_approvals(parser: ArgumentParser) -> None:
    runs(parser, _approvals, "arpc approvals", "arpc approvals allow 3 --hour", "arpc approvals deny 4")
    add = subcommands(parser)
    for each in (parser, add("list", _approvals, "Show the requests that wait.")):
        add_json(each)
    allow, deny = add("allow", _decide, "Let a request through."), add("deny", _decide, "Refuse a request.")
    for each, choice in ((allow, "once"), (deny, "deny")):
        each.add_argument("id", metavar="ID", type=whole_number)
        each.set_defaults(choice=choice)
    longer = allow.add_mutually_exclusive_group()
    for choice, meaning in (("hour", "and its like for an hour"), ("always", "and its like from now on")):
        flag = _CHOICE_FLAGS[choice]
        longer.add_argument(
            flag, dest="choice", action="store_const", const=choice, default="once", help=meaning
        )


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


def _approvals(arguments: Namespace, session: Session) -> None:
    approvals = session.run(ListApprovals())
    if arguments.json:
        say_json(approvals)
    elif not approvals:
        say("No request is waiting.")
    else:
        for approval in approvals:
            _show(approval)


def _show(approval: Approval) -> None:
    number, left_s = approval.id, max(approval.deadline - time.time(), 0)
    say(f"{number}: {domain(approval.peer)} asks {domain(approval.agent)} to {approval.wants}.")
    say(f"  {approval.why}")
    say_text(approval.asked, "  > ")
    if approval.would_send is not None:
        say(f"  This would be sent{f', with {approval.withheld} withheld' if approval.withheld else ''}:")
        say_text(approval.would_send, "  < ")
    flags = " | ".join(flag for choice, flag in _CHOICE_FLAGS.items() if choice in approval.choices)
    allow = f"arpc approvals allow {number}{f' [{flags}]' if flags else ''}"
    say(f"  Denied in {left_s:.0f} s, unless: {allow}", "")


def _decide(arguments: Namespace, session: Session) -> None:
    session.run(DecideApproval(arguments.id, arguments.choice))
    say(f"{'Denied' if arguments.choice == 'deny' else 'Allowed'} request {arguments.id}.")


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
