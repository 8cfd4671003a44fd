"""Sends a command to the running host. An agent starts arpc for every question, so this imports little."""

import http.client
import socket
from collections.abc import Callable
from pathlib import Path

import msgspec

from arp_desktop.control.command import Command, R, result_type
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem

TOKEN_HEADER = "x-arp-control-token"
# Sent ahead of the answer when a command waits for the owner's click. HTTP clients pass over it.
WAITING_FOR_CLICK = b"HTTP/1.1 100 Continue\r\n\r\n"

_CONNECT_TIMEOUT_S = 5


class ControlFile(msgspec.Struct, frozen=True, rename="camel"):
    port: int
    token: str
    pid: int
    started_at: int


class NoHost(Problem):
    """The command was not delivered, so it is safe to run it another way."""

    def __init__(self) -> None:
        super().__init__("No host is running.", "Start ARP Desktop, or `arpc host start`.", code="no_host")


def send_command(
    control_file: Path, command: Command[R], on_click_needed: Callable[[], None] | None = None
) -> R:
    """Blocks for as long as the host takes, which may be as long as the owner takes to click."""
    try:
        control = msgspec.json.decode(control_file.read_bytes(), type=ControlFile)
        connection = http.client.HTTPConnection("127.0.0.1", control.port, timeout=_CONNECT_TIMEOUT_S)
        connection.connect()
    except (OSError, ValueError):
        raise NoHost from None
    try:
        connection.sock.settimeout(None)
        path = f"/commands/{type(command).__name__}"
        connection.request("POST", path, msgspec.json.encode(command), {TOKEN_HEADER: control.token})
        if (
            on_click_needed
            and connection.sock.recv(len(WAITING_FOR_CLICK), socket.MSG_PEEK) == WAITING_FOR_CLICK
        ):
            on_click_needed()
        response = connection.getresponse()
        body = response.read()
    except (OSError, http.client.HTTPException):
        cause = "The host stopped before it answered."
        raise Problem(cause, "Check `arpc host status`.", code="host_stopped") from None
    finally:
        connection.close()
    if response.status == 200:
        result: R = msgspec.json.decode(body, type=result_type(command))
        return result
    if response.status == 422:
        raise msgspec.json.decode(body, type=Trouble).problem()
    raise Problem(
        f"The running host (pid {control.pid}) does not take this command: HTTP {response.status}.",
        "It is the official arpc or another version of ARP Desktop. Stop it, and try again.",
        code="foreign_host",
    )
