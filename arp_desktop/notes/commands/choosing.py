"""Which files the paths given to an import stand for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from arp_desktop.errors import Problem
from arp_desktop.notes.folders.leaving_out import EMPTY
from arp_desktop.notes.folders.walk import MAX_FILES, on_disk, walk
from arp_desktop.notes.notebook import Notebook
from arp_desktop.notes.readers import SUFFIXES

KINDS = "Markdown, text, PDF, Word or HTML"
_FOLLOWED = "is in a followed folder, and so a note already"


@dataclass
class ImportFiles:
    # Each file, with the names of the folders that lead to it.
    files: dict[str, Sequence[str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


def find_files(typed: Sequence[str], notebook: Notebook) -> ImportFiles:
    chosen, paths = ImportFiles(), list(map(Path, typed))
    for path in paths:
        if not os.path.lexists(path):
            raise Problem(f"{path} does not exist.", "Check its name.", code="bad_note")
    if len(paths) == 1:
        _add_one(chosen, paths[0])
    else:
        places = [
            path.resolve() if path.name == ".." else path.parent.resolve() / path.name for path in paths
        ]
        for drive in {place.anchor for place in places}:
            _add_several(chosen, [place for place in places if place.anchor == drive])
    for file in [each for each in chosen.files if notebook.follower_of(each)]:
        del chosen.files[file]
        chosen.left_out[file] = _FOLLOWED
    return chosen


def _add_one(chosen: ImportFiles, typed: Path) -> None:
    path = typed.resolve()
    if path.is_dir():
        _add_folder(chosen, str(path))
    elif path.suffix.lower() in SUFFIXES:
        chosen.files[str(path)] = ()
    else:
        raise Problem(f"{typed} is not a {KINDS} file.", "Check the ending of its name.", code="bad_note")


def _add_several(chosen: ImportFiles, paths: Sequence[Path]) -> None:
    """Adds paths under their common folder's rules: `folder/*` must not open what `folder` leaves out."""
    root = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(root).parts for path in paths]
    listing = walk(root, {"/".join(names[:count]) for names in below for count in range(len(names))})
    # An empty file is read, so that the note which it once was is held.
    reasons = {path.rstrip("/"): why for path, why in listing.left_out.items() if why != EMPTY}
    for path, names in zip(paths, below, strict=True):
        leading = ["/".join(names[:count]) for count in range(len(names) + 1)]
        if why := next(filter(None, map(reasons.get, leading)), None):
            chosen.left_out[str(path)] = why if leading[-1] in reasons else f"is in a folder that {why}"
        elif why := listing.unreadable.get(leading[-2]):
            chosen.unreadable[str(path)] = f"is in a folder that {why}"
        elif path.is_dir():
            _add_folder(chosen, root, leading[-1])
        else:
            chosen.files[str(path)] = names[:-1]
        if len(chosen.files) > MAX_FILES:
            raise Problem(f"There are more than {MAX_FILES:,} files.", "Import one folder at a time.")


def _add_folder(chosen: ImportFiles, root: str, start: str = "") -> None:
    listing = walk(root, start=start)
    chosen.folders.append(on_disk(root, start))
    chosen.files |= {on_disk(root, path): tuple(path.split("/")[:-1]) for path in listing.files}
    chosen.left_out |= {on_disk(root, path): why for path, why in listing.left_out.items()}
    chosen.unreadable |= {on_disk(root, path): why for path, why in listing.unreadable.items()}
