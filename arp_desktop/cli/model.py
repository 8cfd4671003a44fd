"""arpc model: the model that writes answers from the passages that a peer may get."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from arp_desktop.cli.options import add_json, add_yes, at_terminal, read_secret, runs, subcommands
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.host import GetSettings
from arp_desktop.control.model import CheckModel, ModelChoice, SetModel, TurnOffModel
from arp_desktop.errors import Problem


def define_model(parser: ArgumentParser) -> None:
    runs(
        parser,
        _show,
        "arpc model set http://localhost:11434/v1 llama3.2",
        "arpc model set https://models.example/v1 NAME --key --yes < key.txt",
        "arpc model off",
    )
    add = subcommands(parser)
    setting = add("set", _set, "Have a model at an OpenAI-compatible endpoint write the answers.")
    setting.add_argument("url", metavar="URL")
    setting.add_argument("name", metavar="NAME", help="as its server lists it")
    setting.add_argument(
        "--key", action="store_true", help="read its key from a hidden prompt, or from standard input"
    )
    add_yes(setting)
    off = add("off", _turn_off, "Answer with the passages themselves, and delete the model's key.")
    for each in (parser, setting, off):
        add_json(each)


def _show(arguments: Namespace, session: Session) -> None:
    _report(arguments, session, session.run(GetSettings()).model)


def _set(arguments: Namespace, session: Session) -> None:
    command = session.confirmed(SetModel(arguments.url, arguments.name), yes=arguments.yes)
    # Nearly every hosted endpoint wants one.
    if arguments.key or (arguments.url.lower().startswith("https:") and at_terminal()):
        session.release()
        command = replace(command, key=read_secret("key", "Its key (hidden; Enter skips): ") or None)
    _report(arguments, session, session.run(command))


def _turn_off(arguments: Namespace, session: Session) -> None:
    session.run(TurnOffModel())
    _report(arguments, session, None)


def _report(arguments: Namespace, session: Session, model: ModelChoice | None) -> None:
    try:
        session.run(CheckModel())
        trouble = None
    except Problem as problem:
        trouble = str(problem)
    if arguments.json:
        say_json({"model": model, "trouble": trouble})
    elif model is None:
        say("No model is set, so the passages themselves are the answer.")
    else:
        say(f"{model} writes the answers, from the passages that each peer may get ({model.url}).")
        if trouble:
            say(trouble, "Whenever it does not answer, the passages are the answer.")
