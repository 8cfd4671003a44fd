"""Sends a command to the running host. An agent starts arpc for every question, so this imports little."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from arp_desktop.control.command import Command, R, result_type
from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem

TOKEN_HEADER = "x-arp-control-token"
# Sent ahead of the answer when a command waits for the owner's click. HTTP clients pass over it.
WAITING_FOR_CLICK = b"HTTP/1.1 100 Continue\r\n\r\n"

_CONNECT_TIMEOUT_S = 5
_WAKE_EVERY_S = 0.5


class ControlFile(msgspec.Struct, frozen=True, rename="camel"):
    port: int
    token: str
    pid: int
    started_at: int

    @classmethod
    def read(cls, path: Path) -> "ControlFile | None":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, ValueError):
            return None


class NoHost(Problem):
    """The command was not delivered, so it is safe to run it another way."""

    def __init__(self) -> None:
        super().__init__("No host is running.", "Start ARP Desktop, or `arpc host start`.", code="no_host")


def send_command(
    control_file: Path, command: Command[R], on_click_needed: Callable[[], None] | None = None
) -> R:
    """Run the command in the host and return its result. That may take until the owner has clicked."""
    if (control := ControlFile.read(control_file)) is None:
        raise NoHost
    try:
        link = socket.create_connection(("127.0.0.1", control.port), _CONNECT_TIMEOUT_S)
    except (OSError, OverflowError):
        raise NoHost from None
    try:
        with link:
            status, body = _post(link, control.token, command, on_click_needed)
        if status == 200:
            result: R = msgspec.json.decode(body, type=result_type(command))
            return result
        if status == 422:
            raise msgspec.json.decode(body, type=Trouble).problem()
    except msgspec.ValidationError:
        pass  # A whole answer, in another version's shape.
    except (OSError, ValueError):
        cause = "The host stopped before it answered."
        raise Problem(cause, "Check `arpc host status`.", code="host_stopped") from None
    raise Problem(
        f"The running host (pid {control.pid}) does not take this command: HTTP {status}.",
        "It is the official arpc or another version of ARP Desktop. Stop it, and try again.",
        code="foreign_host",
    )


def _post(
    link: socket.socket, token: str, command: Command[R], on_click_needed: Callable[[], None] | None
) -> tuple[int, bytes]:
    """Post the command, and return the answer's status and body.

    Written out, since importing http.client adds 20 ms, a third, to each `arpc send`.
    """
    try:
        body = msgspec.json.encode(command)
    except UnicodeEncodeError:
        raise Problem("A name or a path is not UTF-8 text.", "Retype it, or rename it.") from None
    head = (
        f"POST /commands/{type(command).__name__} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
        f"{TOKEN_HEADER}: {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    link.settimeout(None)
    link.sendall(head.encode() + body)
    with link.makefile("rb") as answer:
        _wait_for_more(link)
        while (status := int(answer.readline()[9:12])) == 100:
            answer.readline()
            if on_click_needed:
                on_click_needed()
            _wait_for_more(link)
        while answer.readline().strip():
            pass
        return status, answer.read()


def _wait_for_more(link: socket.socket) -> None:
    """Wait until there is something to read, in short steps: on Windows, Ctrl-C cannot interrupt one."""
    link.settimeout(_WAKE_EVERY_S)
    while True:
        with suppress(TimeoutError):
            link.recv(1, socket.MSG_PEEK)
            break
    link.settimeout(None)
