"""arpc mcp: the server that an assistant starts, and adding it to an assistant's settings."""

from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import add_as, add_as_and_json, add_timeout, chosen_agent, runs, subcommands
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say, say_json
from arp_desktop.control.contacts import ResolveNames
from arp_desktop.mcp.assistants import ASSISTANTS, add_server
from arp_desktop.protocol.names import display_name


def define_mcp(parser: ArgumentParser) -> None:
    runs(parser, _serve, "arpc mcp install claude-desktop", "arpc mcp --as mythos")
    add_as(parser)
    add_timeout(parser)
    install = subcommands(parser)("install", _install, "Add the server to an assistant's settings.")
    install.add_argument("client", metavar="CLIENT", choices=ASSISTANTS, help=", ".join(ASSISTANTS))
    add_as_and_json(install)


def _serve(arguments: Namespace, session: Session) -> None:
    # The SDK is large and slow to import.
    from arp_desktop.mcp.server import make_server

    make_server(session.run_online, chosen_agent(arguments), arguments.timeout).run()


def _install(arguments: Namespace, session: Session) -> None:
    assistant = ASSISTANTS[arguments.client]
    agent = session.run(ResolveNames(chosen_agent(arguments))).agent
    path = add_server(assistant, agent, session.home)
    if arguments.json:
        say_json({"client": arguments.client, "agent": agent, "file": str(path)})
    else:
        say(f"Added {display_name(agent)} to {path}.", f"Restart {assistant.name} to use it.")
