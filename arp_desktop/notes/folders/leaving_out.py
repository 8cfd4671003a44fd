"""Which files and folders are no notes, going by their names. Each reason goes on from the name."""

import os
import re
from collections.abc import Collection

from arp_desktop.notes.readers import KINDS, SUFFIXES

HIDDEN = "is hidden"
LINK = "is a link"
IGNORED = "is listed in .arpignore"
EMPTY = "is empty"
SPECIAL = "is not an ordinary file"
_CONFLICT = "is a sync conflict's copy"
_BACKUP = "is a backup or a copy"
_VENDORED = "holds other people's or generated files"

_VENDORED_NAMES = frozenset(
    {"node_modules", "bower_components", "jspm_packages", "site-packages", "__pycache__", "__macosx"}
    | {"vendored", "third_party", "third-party", "thirdparty", "_build", "_site", "venv"}
)
# These are also ordinary words, so they count only beside a program's manifest.
_BUILT_NAMES = frozenset({"vendor", "deps", "pods", "carthage", "target", "build", "dist", "public"})
_MANIFESTS = frozenset(
    {"package.json", "composer.json", "go.mod", "Gemfile", "Cargo.toml", "pyproject.toml", "setup.py"}
    | {"pom.xml", "build.gradle", "CMakeLists.txt", "mix.exs", "Podfile", "Cartfile", "hugo.toml"}
)
# What a package manager leaves in a folder of its own making.
_TOOL_FILES = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", "modules.txt", "autoload.php"})
_BACKUP_FOLDERS = frozenset({"$recycle.bin", "#recycle", "@eadir", "bak", "version-files", "lost+found"})

# A start tries these on every file, and `re` is far quicker where each choice begins with one character.
_CONFLICT_NAME = re.compile(
    r"""\.sync-conflict-\d | \.conflict(\d*$|[-_]\d) | _conflict(\d*$|[-_]\d) | \(sfconflict\s | \[conflict
    | \([^()]*(conflicted\ copy | case\ conflict | sync\ conflict | edit\ conflict | name\ clash
        | in\ konflikt | konfliktkopie | copie\ en\ conflit | copia\ (en|in)\ confli | c[oó]pia\ em\ conflito
        | conflicterende | 競合コピー | 冲突副本 | 衝突的複本 | 충돌된\ 사본 | конфликтующая)
    | \((conflict|conflicted)(\ [^()]*\d[^()]*)?\) | -(desktop|laptop)-[a-z0-9]{7,8}(-\d+)?$""",
    re.VERBOSE,
)
_BACKUP_START = re.compile(r"~\$|~wr|#.*#$|autorecovery save of |backup of ")
_BACKUP_END = re.compile(
    r"~$|\.(bak|backup|orig|old|swp|tmp|autosave)(\.\w+)?$|_(backup|base|local|remote)_\d+\.\w+$"
)
# A copy only when the file that it would be a copy of lies beside it.
_COPY_STEM = re.compile(
    r"(?:copy of |kopie von |copie de |copia de )(.+)"
    r"|(.+?)(?:(?: - |[ _-])\(?(?:copy|kopie|copie|copia|cópia|backup|bak|old)\)?(?: \(?\d+\)?)?"
    r"| ?\(\d{1,2}\)|-[^-]*(?:macbook|imac)[\w -]*)",
    re.IGNORECASE,
)
_MAY_BE_COPY = re.compile(r"copy|copi|cópi|kopi|bak|backup|old|mac|\)")
_NUMBERED_STEM = re.compile(r"(.+) \d{1,2}")


def why_no_note(name: str, beside: Collection[str]) -> str | None:
    lowered = name.lower()
    if name.startswith("."):
        return "is in iCloud, and not downloaded to this computer" if lowered.endswith(".icloud") else HIDDEN
    stem, dot, ending = lowered.rpartition(".")
    if _BACKUP_START.match(lowered) or _BACKUP_END.search(lowered):
        return _BACKUP
    if dot + ending not in SUFFIXES:
        return f"is not {KINDS}"
    if _CONFLICT_NAME.search(stem):
        return _CONFLICT
    if _MAY_BE_COPY.search(stem):
        stem, dot, ending = name.rpartition(".")
        if (copy := _COPY_STEM.fullmatch(stem)) and f"{copy[1] or copy[2]}.{ending}" in beside:
            return _BACKUP
    return None


def why_not_entered(name: str, beside: Collection[str]) -> str | None:
    lowered = name.lower()
    if name.startswith("."):
        return HIDDEN
    if lowered in _VENDORED_NAMES or (lowered in _BUILT_NAMES and not _MANIFESTS.isdisjoint(beside)):
        return _VENDORED
    if lowered == "vendor" and name.islower():
        return _VENDORED
    if lowered in _BACKUP_FOLDERS or _BACKUP_START.match(lowered) or _BACKUP_END.search(lowered):
        return _BACKUP
    if _CONFLICT_NAME.search(lowered):
        return _CONFLICT
    if (copy := _COPY_STEM.fullmatch(name)) and (copy[1] or copy[2]) in beside:
        return _BACKUP
    return None


def why_not_listed(inside: Collection[str]) -> str | None:
    """For a folder, by the names in it."""
    return _VENDORED if any(name in inside for name in _TOOL_FILES) else None


def numbered_original(path: str) -> str | None:
    """ "Plan.md" for "Plan 2.md"."""
    stem, ending = os.path.splitext(path)  # noqa: PTH122
    numbered = stem[-1:].isdigit() and _NUMBERED_STEM.fullmatch(stem)
    return numbered[1] + ending if numbered else None
