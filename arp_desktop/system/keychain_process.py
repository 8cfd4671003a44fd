"""The keychain through a child that ends after each call, so that its libraries never load in the tray app.

For Linux only, where any program of the owner's may ask the keychain. On macOS the child would lend
them our access.
"""

import asyncio
import subprocess
import sys
from typing import Literal

import msgspec

from arp_desktop.control.status import Trouble
from arp_desktop.errors import Problem
from arp_desktop.system.keychain import NoKeychain, SystemKeychain
from arp_desktop.system.programs import program_command


class _Call(msgspec.Struct, frozen=True):
    verb: Literal["get", "put", "delete"]
    name: str
    secret: str = ""


class ChildKeychain:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def get(self, name: str) -> str | None:
        return await self._ask(_Call("get", name))

    async def put(self, name: str, secret: str) -> None:
        await self._ask(_Call("put", name, secret))

    async def delete(self, name: str) -> None:
        await self._ask(_Call("delete", name))

    async def _ask(self, call: _Call) -> str | None:
        try:
            async with self._one_at_a_time:
                said = await _run_child(msgspec.json.encode(call))
            answer: Trouble | str | None = msgspec.json.decode(said, type=Trouble | str | None)
        except (OSError, msgspec.DecodeError):
            raise Problem("The keychain could not be asked.", "Try again.", code="keychain_locked") from None
        if isinstance(answer, Trouble):
            raise NoKeychain if answer.code == "no_keychain" else answer.problem()
        return answer


def answer_call() -> None:
    """The child's side. Secrets pass through pipes only."""
    call, keychain = msgspec.json.decode(sys.stdin.buffer.read(), type=_Call), SystemKeychain()
    answer: Trouble | str | None = None
    try:
        match call.verb:
            case "get":
                answer = asyncio.run(keychain.get(call.name))
            case "put":
                asyncio.run(keychain.put(call.name, call.secret))
            case "delete":
                asyncio.run(keychain.delete(call.name))
    except Problem as problem:
        answer = Trouble.of(problem)
    sys.stdout.buffer.write(msgspec.json.encode(answer))


async def _run_child(call: bytes) -> bytes:
    command = [*program_command("arp-desktop"), "--keychain-call"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # noqa: ASYNC220
    try:
        return (await asyncio.to_thread(child.communicate, call))[0]
    finally:
        # Or an unanswered prompt would hold up Quit.
        child.kill()
