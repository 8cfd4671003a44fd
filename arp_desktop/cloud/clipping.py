"""A WebSocket that keeps only the start of a message that is too large.

`websockets` would close the socket instead. A queued message comes back on every dial until it is
acknowledged, so one peer could then keep an agent offline.
"""

from collections.abc import Generator
from typing import Any

from websockets.asyncio.client import ClientConnection

from arp_desktop.protocol.frames import MAX_FRAME_BYTES

_KEPT_BYTES = MAX_FRAME_BYTES + 1
_SKIP_BYTES = 64 * 1024


class ClippingConnection(ClientConnection):
    """Clips what it reads. It must be opened with `max_size=None` and no compression."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._read_exact = self.protocol.reader.read_exact
        self._unwanted = 0
        self.protocol.reader.read_exact = self._read_start  # type: ignore[method-assign]

    async def next_message(self) -> bytearray:
        """Receive one message. One that was clipped is longer than MAX_FRAME_BYTES.

        After a cancelled call the socket is in mid-message, and must be closed.
        """
        message = bytearray()
        async for fragment in self.recv_streaming(decode=False):
            message += fragment[: _KEPT_BYTES - len(message)]
        return message

    def _read_start(self, n: int) -> Generator[None, None, bytearray]:
        """Read the start of `n` bytes. The next read skips the rest, so a refusal need not wait for it."""
        while self._unwanted:
            self._unwanted -= len((yield from self._read_exact(min(self._unwanted, _SKIP_BYTES))))
        self._unwanted = max(n - _KEPT_BYTES, 0)
        return (yield from self._read_exact(n - self._unwanted))
