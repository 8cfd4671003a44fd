"""arpc init: says who answers for this folder's agent, imports its handoff and registers the folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from arp_desktop.cli.agents import add_keep_file, report_import, suggest_starting
from arp_desktop.cli.answerers import chosen_http
from arp_desktop.cli.options import add_yes, runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import ask, say
from arp_desktop.config.agent_folder import (
    FRAMEWORKS,
    HANDOFF,
    MANIFEST,
    find_handoff,
    is_kyberbot_folder,
    read_answerer,
    write_answerer,
)
from arp_desktop.control.agents import AddFolder
from arp_desktop.control.answerers import (
    AnswererChoice,
    HttpAnswerer,
    KyberBotAnswerer,
    NotesAnswerer,
    framework_of,
)
from arp_desktop.errors import Problem

_USUAL_URL = "http://127.0.0.1:8080/arp"


def define_init(parser: ArgumentParser) -> None:
    runs(
        parser,
        _init,
        "cd ~/atlas && arpc init --framework kyberbot",
        f"arpc init --framework generic-http --url {_USUAL_URL}",
    )
    parser.add_argument("--framework", choices=FRAMEWORKS, help="who answers")
    parser.add_argument("--url", help="for generic-http")
    parser.add_argument("--token", help="the bearer token for --url; ${VAR} is read from the environment")
    add_yes(parser)
    add_keep_file(parser)


def _init(arguments: Namespace, session: Session) -> None:
    here = Path.cwd().resolve()
    current = read_answerer(here) if (here / MANIFEST).exists() else None
    answerer = _choose(arguments, here, current)
    if current not in (None, answerer) and not arguments.yes:
        answer = ask(f"{here / MANIFEST} names another answerer. Change it? [y/N]", "Add --yes.", piped=True)
        if answer.lower() not in ("y", "yes"):
            say("Aborted.")
            return
    # Writing back what was read would replace each ${VAR} with its value.
    change = None if answerer == current else answerer
    has_handoff = _has_handoff(here)
    imported = session.run(AddFolder(str(here), arguments.keep_file, change)) if has_handoff else None
    if change and not imported:
        write_answerer(here, change)
    say(f"{'Wrote' if change else 'Kept'} {here / MANIFEST}")
    if imported:
        report_import(imported)
        suggest_starting(session)
    else:
        say(f"Next: move the agent's {HANDOFF} here, and run `arpc host add .`")


def _has_handoff(folder: Path) -> bool:
    try:
        return find_handoff(folder).exists()
    except Problem as problem:
        if problem.code != "no_handoff":
            raise
        return False


def _choose(arguments: Namespace, here: Path, current: AnswererChoice | None) -> AnswererChoice:
    if http := chosen_http(arguments):
        if arguments.framework not in (None, "generic-http"):
            raise Problem("--url goes with --framework generic-http.", code="usage")
        return http
    now = framework_of(current) if current else None
    likely = now or ("kyberbot" if is_kyberbot_folder(here) else "generic-http")
    framework = arguments.framework or _ask(arguments, f"Who answers: {', '.join(FRAMEWORKS)}?", likely)
    if current and framework == now:
        return current
    match framework.lower():
        case "kyberbot":
            return KyberBotAnswerer(str(here))
        case "notes":
            return NotesAnswerer()
        case "generic-http":
            url = _ask(arguments, "The agent's URL?", _USUAL_URL)
            return HttpAnswerer(url, _ask(arguments, "Its bearer token, or ${VAR}?", "") or None)
    raise Problem(f"{framework} is no framework.", f"Choose one of {', '.join(FRAMEWORKS)}.", code="usage")


def _ask(arguments: Namespace, question: str, default: str) -> str:
    if arguments.yes:
        return default
    return (
        ask(f"{question} [{default or 'none'}]", "Add --yes, or --framework and --url.", piped=True)
        or default
    )
