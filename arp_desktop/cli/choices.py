"""The options that say what to share, and the printing of what came of it."""

from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import filled
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.control.pairing import DEFAULT_DAYS, GetOffer, Outcome
from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import ScopeSelection


def add_sharing(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project",
        action="append",
        type=filled,
        default=[],
        help="the project; alone, its notes can be searched and read",
    )
    parser.add_argument("--preset", default="", help="one of those that `arpc pair scopes` lists")
    parser.add_argument("--scope", action="append", default=[], help="a single scope; repeat for more")
    parser.add_argument(
        "--param", action="append", default=[], metavar="NAME=VALUE", help="a parameter of the scopes"
    )
    parser.add_argument("--chat", action="store_true", help="chat, which opens all that the model can reach")
    add_tiers(parser)


def add_tiers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tier",
        action="append",
        default=[],
        type=str.lower,
        choices=("confidential", "pii"),
        help="also share the project's notes of this tier; repeat for both",
    )


def add_days(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="until it expires (%(default)s)")


def chosen_sharing(arguments: Namespace, session: Session, agent: str) -> Sharing:
    if len(arguments.project) > 1:
        raise Problem("A connection shares one project.", "Make another for the second.", code="usage")
    project = "".join(arguments.project)
    ids = [scope.strip() for scopes in arguments.scope for scope in scopes.split(",")]
    preset = arguments.preset or (PROJECT_NOTES if project and not ids else "")
    params: dict[str, Json] = {scope_id: {} for scope_id in ids}
    if arguments.param:
        _share_out(arguments.param, params, preset, session, agent)
    return Sharing(
        preset=preset,
        scopes=tuple(ScopeSelection(scope_id, given) for scope_id, given in params.items()),
        project=project,
        chat=arguments.chat,
        tiers=tuple(arguments.tier),
    )


def report(outcome: Outcome, arguments: Namespace) -> None:
    if arguments.json:
        say_json(outcome)
    else:
        say(*filter(None, (outcome.summary, outcome.left_to_do, outcome.browser_url, outcome.link)))


def _share_out(typed: list[str], params: dict[str, Json], preset: str, session: Session, agent: str) -> None:
    """Gives each parameter to every chosen scope that has it."""
    offer = session.run(GetOffer(agent))
    chosen = {*params, *(scope.id for each in offer.presets if each.id == preset for scope in each.scopes)}
    for name, equals, value in (each.partition("=") for each in typed):
        takers = [s.id for s in offer.scopes if s.id in chosen and any(p.name == name for p in s.parameters)]
        if not (equals and takers):
            cause = f"No chosen scope takes {name}=VALUE."
            raise Problem(cause, "`arpc pair scopes` lists their parameters.", code="usage")
        for scope_id in takers:
            params.setdefault(scope_id, {})[name] = value
