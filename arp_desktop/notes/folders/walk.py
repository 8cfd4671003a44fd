"""Listing a folder: which files to read, and which to leave out. Paths are below it, with / between names."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from arp_desktop.errors import Problem
from arp_desktop.notes.files import Stamp
from arp_desktop.notes.folders import leaving_out
from arp_desktop.system.files import read_text

IGNORE_FILE = ".arpignore"
MAX_FILES = 200_000
_MAX_IGNORE_BYTES = 256 * 1024
# An editor may have changed these in the list or in a file's name, and macOS names times with a narrow space.
_AS_TYPED = str.maketrans("‘’“”–—\xa0\u202f", "''\"\"--  ")

# Whether one .arpignore lists a path. A folder's ends in a slash.
_Ignores = Callable[[str], bool]


@dataclass
class Listing:
    files: dict[str, Stamp] = field(default_factory=dict)
    # With the reason. A folder that is left out whole ends in a slash.
    left_out: dict[str, str] = field(default_factory=dict)
    # Each with its inode, which tells when another has taken its place.
    subfolders: dict[str, int] = field(default_factory=dict)
    # The folders that were listed, and those that could not be, with the reason. The top one is "".
    entered: set[str] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)


def walk(root: str, only: Collection[str] | None = None, *, start: str = "") -> Listing:
    """Lists everything below `start` or, given `only`, what lies directly in those folders."""
    listing = Listing()
    waiting: list[tuple[str, list[_Ignores] | None]] = [(each, None) for each in only or [start]]
    while waiting:
        folder, ignores = waiting.pop()
        try:
            above = _ignores_above(root, folder) if ignores is None else ignores
            below, ignores = _list(root, folder, above, listing)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            listing.unreadable[folder] = f"cannot be read: {error.strerror}"
        except Problem as problem:
            cause = problem.cause.removesuffix(".")
            listing.unreadable[folder] = f"has an {IGNORE_FILE} that cannot be used: {cause}"
        else:
            waiting += [(each, ignores) for each in below if only is None]
        if len(listing.files) > MAX_FILES:
            raise Problem(f"{root} has more than {MAX_FILES:,} notes.", "Choose a folder inside it.")
    return listing


class Paths:
    """Checks several files at one moment. Each subfolder and its .arpignore is looked at only once."""

    def __init__(self, root: str) -> None:
        self._is_in_place = cache(lambda: os.path.realpath(root) == root)
        self._is_link = cache(lambda path: _is_link(on_disk(root, path.rstrip("/"))))
        self._ignores_in = cache(lambda prefix: _ignores_in(root, prefix))

    def admit(self, path: str) -> bool:
        """Whether no link is on the way to it, and no .arpignore lists it. One that cannot be read may."""
        ignores: list[_Ignores] = []
        try:
            for parent, step in pairwise(("", *_above(path), path)):
                ignores += self._ignores_in(parent)
                if self._is_link(step) or any(listed(step) for listed in ignores):
                    return False
        except (OSError, Problem):
            return False
        return self._is_in_place()


def on_disk(root: str, path: str) -> str:
    return os.path.join(root, path.replace("/", os.sep)) if path else root  # noqa: PTH118


def parent_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0]


def _list(
    root: str, folder: str, ignores: list[_Ignores], listing: Listing
) -> tuple[list[str], list[_Ignores]]:
    """Adds one folder's files to the listing. Gives its subfolders, and the ignore rules for them."""
    where, prefix = on_disk(root, folder), folder and folder + "/"
    # This also finds Windows's junctions, and a link that replaced a folder above.
    if os.path.realpath(where) != where:
        listing.left_out[prefix] = leaving_out.LINK
        return [], ignores
    with os.scandir(where) as found:
        entries = {entry.name: entry for entry in found}
    if folder and (why := leaving_out.why_not_listed(entries)):
        listing.left_out[prefix] = why
        return [], ignores
    if IGNORE_FILE in entries:
        ignores = [*ignores, _read_ignores(root, prefix)]
    listing.entered.add(folder)
    subfolders = []
    for name, entry in entries.items():
        is_folder = entry.is_dir(follow_symlinks=False)
        path = prefix + name + "/" if is_folder else prefix + name
        if ignores and any(listed(path) for listed in ignores):
            why = leaving_out.IGNORED
        elif entry.is_symlink():
            why = leaving_out.LINK
        elif is_folder:
            why = leaving_out.why_not_entered(name, entries)
        else:
            why = leaving_out.why_no_note(name, entries)
        if not why:
            try:
                # On Windows `entry.stat` gives no inode.
                status = os.lstat(entry.path)
            except FileNotFoundError:
                continue
            why = _why_by_status(status)
        if why:
            listing.left_out[path] = why
        elif is_folder:
            subfolders.append(prefix + name)
            listing.subfolders[prefix + name] = status.st_ino
        else:
            listing.files[path] = Stamp.of(status)
    return subfolders, ignores


def _why_by_status(status: os.stat_result) -> str | None:
    on_windows = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    if on_windows or getattr(status, "st_flags", 0) & stat.UF_HIDDEN:
        return leaving_out.HIDDEN
    if stat.S_ISREG(status.st_mode):
        return None if status.st_size else leaving_out.EMPTY
    return None if stat.S_ISDIR(status.st_mode) else leaving_out.SPECIAL


def _ignores_above(root: str, path: str) -> list[_Ignores]:
    folders = ["", *_above(path)] if path else []
    return [ignores for prefix in folders for ignores in _ignores_in(root, prefix)]


def _ignores_in(root: str, prefix: str) -> list[_Ignores]:
    return [_read_ignores(root, prefix)] if os.path.lexists(f"{root}/{prefix}{IGNORE_FILE}") else []


def _is_link(path: str) -> bool:
    """Windows's junctions count too."""
    try:
        return bool(os.readlink(path))  # noqa: PTH115
    except (OSError, ValueError):
        return False


def _above(path: str) -> list[str]:
    """The subfolders that lead to a path, each with its closing slash."""
    return list(accumulate(f"{name}/" for name in path.split("/")[:-1]))


def _read_ignores(root: str, prefix: str) -> _Ignores:
    """As .gitignore, but forgiving case, indentation and Windows's backslashes, where a miss would leak."""
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    lines = _plain(read_text(Path(root, prefix, IGNORE_FILE), _MAX_IGNORE_BYTES)).splitlines()
    here = re.escape(_plain(Path(root, prefix).as_posix()))
    patterns = []
    for line in map(str.strip, lines):
        # A line may also be a pasted name or full path, in which [, # and ! are only characters.
        name = re.sub(f"^{here}/", "/", line.strip("\"'").replace("\\", "/"))
        patterns += [re.sub(r"\\(?=[\w*.]|$)", "/", line), GitIgnoreSpecPattern.escape(name)]
    try:
        spec = GitIgnoreSpec.from_lines((re.sub(r"^\./", "/", each) for each in patterns), backend="simple")
    except (ValueError, re.error) as error:
        raise Problem(f"{error}.") from None
    return lambda path: path.startswith(prefix) and spec.match_file(_plain(path.removeprefix(prefix)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().translate(_AS_TYPED)
