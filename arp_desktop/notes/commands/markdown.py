"""A note as a Markdown file, with its labels as front matter."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from arp_desktop.config.yaml_file import mistake
from arp_desktop.errors import Problem
from arp_desktop.notes.labels import MAX_NOTE_LENGTH, checked_tags, checked_text
from arp_desktop.notes.model import Labels, Note
from arp_desktop.notes.store import Draft
from arp_desktop.policy.projects import project_slug
from arp_desktop.policy.tiers import OPEN_TIERS, Tier, why_withheld
from arp_desktop.policy.wording import storable
from arp_desktop.protocol.names import is_did
from arp_desktop.system.files import read_text

_MAX_FRONT_MATTER = 16_384
_FRONT_MATTER = re.compile(
    r"(\s*)-{3,}[^\S\n]*\n(.*?)^(?:-{3,}|\.\.\.)[^\S\n]*$\n?", re.DOTALL | re.MULTILINE
)
_SYNONYMS = {"project_id": "project", "tier": "classification", "tag": "tags"}
# What makes a block front matter rather than text between two rules.
_LABEL_LINE = re.compile(r"^\W*(project(_id)?|classification|tier|private|tags?)\W*[:=]", re.I | re.MULTILINE)
# Outside front matter this would be ignored, and the note would be shared more widely than it says.
_STRAY_TIER = re.compile(r"^\W*(classification|tier)\W*[:=]\W*(confidential|pii)\W*$", re.I | re.MULTILINE)
_NOTE_ID = re.compile(r"[0-9a-f-]{36}")


def read_note(path: Path, projects: Collection[str]) -> Draft:
    """Raises a Problem that names the file."""
    text = read_text(path, 4 * MAX_NOTE_LENGTH).replace("\r\n", "\n").replace("\r", "\n")
    block = _FRONT_MATTER.match(text)
    fields = _Fields(path, block[2] if block else "", len(re.findall("\n", block[1])) + 2 if block else 1)
    body = text[block.end() :] if block and fields.found else text
    try:
        tier = fields.tier()
        if (stray := _STRAY_TIER.search(body)) and tier in OPEN_TIERS and not fields.text("arp_id"):
            line = text.count("\n", 0, len(text) - len(body) + stray.start(1)) + 1
            raise mistake(
                path,
                line,
                "This tier is outside the front matter.",
                "Put it between two `---` lines at the top.",
            )
        title, typed = fields.text("title"), None if fields.private() else fields.text("project")
        labels = Labels(typed and project_slug(typed, projects), tier, checked_tags(fields.tags()))
        note_id, peer = fields.text("arp_id") or "", fields.text("source_did") or ""
        return Draft(
            text=checked_text(f"{title}\n\n{body.lstrip()}" if title and title not in body else body),
            labels=labels,
            stated=labels,
            marked_private=fields.private(),
            origin=path.resolve().as_uri(),
            source_path=f"note://{note_id}" if _NOTE_ID.fullmatch(note_id) else None,
            created_at=fields.created() or path.stat().st_mtime,
            source_did=peer if is_did(peer) else None,
            connection_id=fields.text("connection_id"),
        )
    except Problem as problem:
        raise (
            problem if problem.code == "bad_config" else mistake(path, None, problem.cause, problem.remedy)
        ) from None


def note_text(note: Note) -> str:
    project, tier = note.placement.project, note.placement.tier
    # A replaced memory would come alive again in the agent that imports it.
    withheld = why_withheld(note.placement, project or "", {*OPEN_TIERS, tier})
    path = note.source_paths[0]
    fields = {
        "project": None if withheld else project,
        "classification": tier,
        "tags": note.tags,
        "created": datetime.fromtimestamp(note.created_at, UTC).isoformat(),
        "source_did": note.source_did,
        "connection_id": note.connection_id,
        "arp_id": path.removeprefix("note://") if path.startswith("note://") else None,
    }
    lines = "".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value
    )
    return f"---\n{lines}---\n{note.text}\n"


def file_name(note: Note) -> str:
    return "-".join([note.id, *re.findall(r"[^\W_]+", note.text[:40].lower())]) + ".md"


class _Fields:
    """Values stay as written, so that a project called 2026.10 or No is not taken for a number or a truth."""

    def __init__(self, path: Path, block: str, first_line: int) -> None:
        self._path = path
        self._first_line = first_line
        self._values: dict[str, Node] = {}
        root = self._parse(block)
        self.found = isinstance(root, MappingNode) or not block.strip()
        if not self.found and _LABEL_LINE.search(block):
            raise mistake(path, first_line, "Expected front matter of the form `name: value`.")
        for key, value in root.value if isinstance(root, MappingNode) else ():
            name = str(key.value).lower() if isinstance(key, ScalarNode) else ""
            name = _SYNONYMS.get(name, name)
            if name in self._values and _LABEL_LINE.match(f"{name}:"):
                raise self._mistake(key, f"`{name}` is given twice.")
            self._values[name] = value

    def text(self, name: str) -> str | None:
        node = self._values.get(name)
        if isinstance(node, SequenceNode) and len(node.value) <= 1:
            node = next(iter(node.value), None)
        if node is not None and not isinstance(node, ScalarNode):
            raise self._mistake(node, f"`{name}` takes one value.")
        if node is None or (not node.style and node.value in ("~", "null", "Null", "NULL")):
            return None
        return storable(str(node.value)).strip() or None

    def tier(self) -> Tier:
        written = (self.text("classification") or Tier.INTERNAL).lower()
        if written not in list(Tier):
            raise self._mistake(self._values["classification"], f"The tier must be one of {', '.join(Tier)}.")
        return Tier(written)

    def private(self) -> bool:
        return (self.text("private") or "no").lower() not in ("no", "false", "off", "0")

    def tags(self) -> list[str]:
        node = self._values.get("tags")
        if not isinstance(node, SequenceNode):
            return (self.text("tags") or "").split(" #")
        return [str(item.value) for item in node.value if isinstance(item, ScalarNode)]

    def created(self) -> float | None:
        with suppress(Problem, ValueError, OverflowError, OSError):
            return max(datetime.fromisoformat(self.text("created") or "").timestamp(), 0)
        return None

    def _parse(self, block: str) -> object:
        try:
            return YAML(typ="base").compose(block) if 0 < len(block) <= _MAX_FRONT_MATTER else None
        except (YAMLError, ValueError, RecursionError) as error:
            if not _LABEL_LINE.search(block):
                return None
            mark = getattr(error, "problem_mark", None)
            line = self._first_line + (mark.line if mark else 0)
            raise mistake(self._path, line, "The front matter is not valid YAML.") from None

    def _mistake(self, node: Node, cause: str) -> Problem:
        return mistake(self._path, self._first_line + node.start_mark.line, cause)
