"""A TCP relay on loopback. It can go silent, as a network does, or act as an HTTP or SOCKS proxy."""

import asyncio
from contextlib import suppress


class Relay:
    """Whatever host a proxy client names, it reaches only `target_port` on loopback."""

    def __init__(self, target_port, speaks=None):
        self.target_port = target_port
        self.asked_for = []
        self._greet = {None: None, "http": self._http_connect, "socks5": self._socks5}[speaks]
        self._epoch = 0
        self._writers = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()

    def go_silent(self):
        """Open connections stay open and carry nothing. New ones work."""
        self._epoch += 1

    async def _serve(self, reader, writer):
        self._writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            if self._greet:
                self.asked_for.append(await self._greet(reader, writer))
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
            self._writers.append(far_writer)
            await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        epoch = self._epoch
        with suppress(OSError):
            while data := await reader.read(65536):
                if epoch == self._epoch:
                    writer.write(data)
        if epoch == self._epoch:
            writer.close()

    async def _http_connect(self, reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return request.split()[1].decode().rpartition(":")[0]

    async def _socks5(self, reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        *_, address_type, length = await reader.readexactly(5)
        assert address_type == 3, "the client resolved the name itself"
        host = (await reader.readexactly(length + 2))[:-2].decode()
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        return host
