"""Notes for tests, and what a peer gets of them."""

from contextlib import suppress

from aiohttp import web

from arp_desktop.control.notes import FollowFolder, ListNotes, NoteFilter
from arp_desktop.notes.labels import Labelling
from arp_desktop.notes.record import Details, Record
from tests.support.hosts import search
from tests.support.waiting import eventually


def typed(text, labels):
    return Record(details=Details(labelling=Labelling(given=labels))).with_text(text)


async def found(stage, query, project="alpha", **more):
    """The passages that Mythos gets for a search."""
    answer = await stage.ask(search(project, query, **more))
    return [item["content"] for item in answer["items"]]


async def listed(stage, **wanted):
    """The owner's notes by title."""
    page = await stage.host.run(ListNotes("", NoteFilter(**wanted), limit=10_000))
    return {note.title: note for note in page.notes}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


async def follow(stage, folder, project="alpha", subfolders=None):
    command = FollowFolder("", str(folder), None if subfolders is not None else project, subfolders)
    return await stage.host.run(command)


async def shows(stage, expected):
    """Waits until the owner's list has these texts by title."""

    async def texts():
        return {title: note.text for title, note in (await listed(stage)).items()}

    async def fits():
        return await texts() == expected

    with suppress(AssertionError):
        await eventually(fits)
    assert await texts() == expected


async def stuck(stage, body):
    """Sends a request whose answer waits in the outbox until `stage.gateway.overrides` is cleared."""
    attempts = []
    stage.gateway.overrides["/didcomm"] = lambda _: attempts.append(1) or web.Response(status=503)
    thid = await stage.send(body)
    await eventually(lambda: attempts)
    return thid
