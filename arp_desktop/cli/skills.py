"""arpc skill: the SKILL.md files that teach a model to use arpc."""

from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

from arp_desktop.cli.options import add_json, runs, subcommands
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.errors import Problem
from arp_desktop.system.files import write_text

SKILLS = ("contact", "remember", "recall")
_FOLDERS = {"kyberbot": "skills", "claude-code": ".claude/skills", "claude-code-global": "~/.claude/skills"}


def define_skill(parser: ArgumentParser) -> None:
    runs(parser, _list, "arpc skill install contact", "arpc skill install recall --target claude-code")
    add = subcommands(parser)
    for each in (parser, add("list", _list, "Show the skills.")):
        add_json(each)
    install = add("install", _install, "Write a skill where your agent looks for it.")
    install.add_argument("name", metavar="NAME", help=", ".join(SKILLS))
    install.add_argument("--target", choices=_FOLDERS, default="kyberbot", help="default: kyberbot")
    install.add_argument("--force", action="store_true", help="overwrite a skill of that name")


def _list(arguments: Namespace, session: Session) -> None:
    if arguments.json:
        say_json(SKILLS)
    else:
        say("available skills:", *(f"  {name}" for name in SKILLS), "", "Install: arpc skill install NAME")


def _install(arguments: Namespace, session: Session) -> None:
    name = arguments.name
    if name not in SKILLS:
        raise Problem(f"unknown skill: {name}.", f"Choose one of {', '.join(SKILLS)}.")
    path = Path(_FOLDERS[arguments.target], name, "SKILL.md").expanduser().absolute()
    existed = path.exists()
    if existed and not arguments.force:
        raise Problem(f"{path} already exists.", "Add --force to overwrite it.")
    write_text(path, (files("arp_desktop.resources") / "skills" / f"{name}.md").read_text(encoding="utf-8"))
    say(f'{"Updated" if existed else "Installed"} "{name}" at {path}', f"  target:    {arguments.target}")
    if arguments.target == "kyberbot":
        say("", "KyberBot loads it after `kyberbot skill rebuild`.")
