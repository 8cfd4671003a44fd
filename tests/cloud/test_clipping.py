"""Messages of any size, from a real WebSocket server."""

import asyncio
import tracemalloc
from contextlib import asynccontextmanager

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from arp_desktop.cloud.clipping import ClippingConnection
from arp_desktop.protocol.frames import MAX_FRAME_BYTES

PIECE = b"x" * 2**20
PIECES = 200


@asynccontextmanager
async def dialled(handler):
    async with serve(handler, "127.0.0.1", 0, compression=None) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        options = {"create_connection": ClippingConnection, "max_size": None, "max_queue": 4, "proxy": None}
        async with connect(url, **options) as socket:
            yield socket


async def in_one_frame(socket, before_the_last_piece=None):
    socket.transport.write(b"\x81\x7f" + (PIECES * len(PIECE)).to_bytes(8))
    for number in range(1, PIECES + 1):
        if number == PIECES and before_the_last_piece:
            await before_the_last_piece()
        socket.transport.write(PIECE)
        await socket.drain()


async def in_fragments(socket):
    await socket.send(PIECE for _ in range(PIECES))


@pytest.mark.parametrize("send", [in_one_frame, in_fragments])
async def test_a_huge_message_takes_little_memory_and_the_next_is_whole(send):
    async def handler(socket):
        await send(socket)
        await socket.send("next")

    tracemalloc.start()
    try:
        async with dialled(handler) as socket:
            assert len(await socket.next_message()) == MAX_FRAME_BYTES + 1
            assert await socket.next_message() == b"next"
        assert tracemalloc.get_traced_memory()[1] < 6 * MAX_FRAME_BYTES
    finally:
        tracemalloc.stop()


async def test_the_start_comes_before_the_end_has_been_sent():
    has_the_start = asyncio.Event()
    async with dialled(lambda socket: in_one_frame(socket, has_the_start.wait)) as socket:
        assert (await socket.next_message()).startswith(PIECE)
        has_the_start.set()


async def test_a_message_at_the_limit_is_whole():
    message = b"x" * (MAX_FRAME_BYTES - 1) + b"!"
    async with dialled(lambda socket: socket.send(message)) as socket:
        assert await socket.next_message() == message
