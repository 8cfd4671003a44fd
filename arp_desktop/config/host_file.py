"""host.yaml: the folders of the agents to run."""

import os
import re
from pathlib import Path

from arp_desktop.config.yaml_file import line_of, mistake, read_yaml, write_yaml
from arp_desktop.errors import Problem


def read_roots(path: Path) -> tuple[list[Path], list[Problem]]:
    """The folders, and the mistakes in entries that were passed over. Raises if the whole file is bad."""
    entries = _entries(path, read_yaml(path))
    roots = [_root(path, entry) for entry in entries]
    mistakes = [
        mistake(path, line_of(entries, index), "Each agent needs a line `- root: FOLDER`.")
        for index, root in enumerate(roots)
        if root is None
    ]
    return list(dict.fromkeys(root for root in roots if root)), mistakes


def change_roots(path: Path, *, add: Path | None = None, remove: Path | None = None) -> None:
    document = read_yaml(path)
    entries = _entries(path, document)
    for index in reversed(range(len(entries))):
        if remove and _root(path, entries[index]) == remove:
            del entries[index]
    if add and add not in (_root(path, entry) for entry in entries):
        entries.append({"root": str(add)})
    document["agents"] = entries
    write_yaml(path, document)


def _entries(path: Path, document: dict[str, object]) -> list[object]:
    entries = document.get("agents")
    if entries is None:
        if document and "agents" not in document:
            raise mistake(path, 1, "There is no `agents:` list.")
        return []
    if not isinstance(entries, list):
        raise mistake(path, line_of(document, "agents"), "`agents` must be a list of `- root: FOLDER` lines.")
    return entries


def _root(path: Path, entry: object) -> Path | None:
    root = entry.get("root") if isinstance(entry, dict) else None
    if not isinstance(root, str) or not root.strip() or re.search(r"[\x00-\x1f\ud800-\udfff]", root):
        return None
    # Path.expanduser raises on an unknown ~user; this leaves it to be reported as a missing folder.
    return (path.parent / os.path.expanduser(root.strip())).resolve()  # noqa: PTH111
