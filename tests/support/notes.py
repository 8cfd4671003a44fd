"""Notes for tests, and what a peer gets of them."""

from arp_desktop.control.notes import ListNotes, NoteFilter
from arp_desktop.notes.labelling import Labelling
from arp_desktop.notes.record import Details, Record
from tests.support.hosts import search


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
