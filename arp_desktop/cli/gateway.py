"""arpc gateway: the embedded gateway on its own."""

import asyncio
from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say
from arp_desktop.local_gateway.server import LocalGateway
from arp_desktop.system.tasks import stop_on_signals


def define_gateway(parser: ArgumentParser) -> None:
    runs(parser, _gateway, "arpc gateway --port 8787")
    parser.add_argument("--port", type=int, default=8787, help="default: 8787; 0 takes a free one")


def _gateway(arguments: Namespace, session: Session) -> None:
    session.home.create()
    # The host has a gateway of its own for local agents, and one database takes one writer.
    asyncio.run(_serve(LocalGateway(session.home.path / "standalone-gateway.db", arguments.port)))


async def _serve(gateway: LocalGateway) -> None:
    stop = stop_on_signals()
    async with gateway:
        say(f"arpc gateway · {gateway.origin}")
        await stop.wait()
