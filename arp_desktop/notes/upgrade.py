"""Reading the notes that an earlier version stored. Those of version 1 cannot leave until that is done."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from msgspec.structs import replace

from arp_desktop.notes import gaps, store
from arp_desktop.notes.document import Finding, Kind, on_note
from arp_desktop.notes.folders import leaving_out
from arp_desktop.notes.marks import marks_in_folders
from arp_desktop.notes.readers import read_stored
from arp_desktop.notes.readers.process import FileRead, Outcome, Unreadable
from arp_desktop.notes.record import File, Record
from arp_desktop.notes.storage import STEP, Storage
from arp_desktop.policy.access import OPEN_TIERS, strictest


async def upgrade(storage: Storage) -> None:
    """A step at a time, so a start that is cut off goes on where it stopped."""
    await _screen_version_1(storage)
    while outdated := await storage.database.scan(partial(store.outdated, limit=STEP)):
        async with storage.changing:
            notes = await storage.load(outdated)
            await storage.save(await asyncio.to_thread(list, map(_by_todays_rules, notes)))
            await storage.database.write(partial(store.mark_up_to_date, numbers=outdated))
        storage.announce()


def _by_todays_rules(note: Record) -> Record:
    """What holds the whole note stays, since it may come from a file that is no longer there."""
    file = note.details.file
    document = read_stored(note.text, note.visible, Path(file.path).name if file else "")
    # Only rendering finds unclosed text, and not every kind of note can be rendered afresh.
    unclosed = (each for each in note.details.findings if each.kind is Kind.UNCLOSED)
    findings = (
        *(each for each in note.details.findings if not each.span),
        *(unclosed if document.visible == note.visible else ()),
        *document.findings,
        *note.still_kept(document),
    )
    return replace(note, visible=document.visible).with_details(findings=tuple(dict.fromkeys(findings)))


async def _screen_version_1(storage: Storage) -> None:
    if await storage.database.scan(partial(store.unscreened, limit=1)):
        await storage.database.write_off_loop(gaps.record_gaps)
    while True:
        async with storage.changing:
            if not (notes := await storage.database.scan(partial(store.unscreened, limit=STEP))):
                _names_in.cache_clear()
                return
            await storage.save(await screened(storage, notes))
        storage.announce()


async def screened(storage: Storage, notes: Sequence[Record]) -> list[Record]:
    """Version 1 dropped front matter, so marks are looked for in the files that still exist."""
    files = (note.details.file.path for note in notes if note.details.file and not note.screened)
    paths = await asyncio.to_thread(list, filter(os.path.lexists, files))
    outcomes = dict(zip(paths, await storage.reader.read([(path, "") for path in paths]), strict=True))

    def screen(note: Record) -> Record:
        if note.screened:
            return note
        if not (file := note.details.file):
            return note.with_text(note.text)
        named = note.with_details(title=Path(file.path).stem.encode(errors="replace").decode())
        return _with_file(
            named.with_details(findings=_path_findings(Path(file.path))), outcomes.get(file.path)
        )

    return await asyncio.to_thread(list, map(screen, notes))


def _with_file(note: Record, outcome: Outcome | None) -> Record:
    """The note keeps its own text, which is a copy of the file as it was then."""
    if isinstance(outcome, Unreadable):
        note = note.with_details(unreadable=outcome.why)
    if isinstance(outcome, FileRead) and (file := note.details.file):
        document, labelling = outcome.document, note.details.labelling
        if document.tier not in OPEN_TIERS and document.tier != labelling.stated.tier:
            labelling = labelling.retagged(
                replace(note.labels, tier=strictest((note.labels.tier, document.tier)))
            )
        marks = (finding for finding in document.findings if finding.span is None)
        note = note.with_details(
            labelling=labelling,
            title=document.title,
            names=document.names,
            findings=(*note.details.findings, *marks),
            file=File(file.raw_path, outcome.stamp.size, outcome.digest)
            if document.text in note.text
            else file,
        )
    return note.with_text(note.text)


def _path_findings(path: Path) -> tuple[Finding, ...]:
    # Which folder was imported is not known. The first name is the system's, as in macOS's /private.
    folders = path.parts[2:-1]
    reasons = [leaving_out.why_not_entered(name, ()) for name in folders]
    findings = [
        on_note(f"it is in a folder that {why}") for why in reasons if why and why != leaving_out.HIDDEN
    ]
    if (why := leaving_out.why_no_note(path.name, _names_in(path.parent))) and why != leaving_out.HIDDEN:
        findings.append(on_note(f"its file {why}"))
    return (*marks_in_folders(folders), *findings)


@lru_cache(maxsize=16)
def _names_in(folder: Path) -> frozenset[str]:
    with suppress(OSError):
        return frozenset(os.listdir(folder))  # noqa: PTH208
    return frozenset()
