"""Putting a connection straight into a state, for tests that are not about how it gets there."""

from msgspec.structs import replace


async def put(connections, connection):
    await connections._store(connection)


async def overwrite(connections, connection_id, **fields):
    await put(connections, replace(connections.get(connection_id), **fields))
