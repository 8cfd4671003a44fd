"""An agent's folder: its arp.json and its handoff file."""

import json
import os
import re
from pathlib import Path

from arp_desktop.control.answerers import (
    AnswererChoice,
    HttpAnswerer,
    KyberBotAnswerer,
    NotesAnswerer,
    framework_of,
)
from arp_desktop.errors import Problem
from arp_desktop.protocol.encoding import Json
from arp_desktop.system.files import read_text, write_text

MANIFEST = "arp.json"
HANDOFF = "arp-handoff.json"
FRAMEWORKS = ("kyberbot", "generic-http", "notes")


def is_kyberbot_folder(root: Path) -> bool:
    return (root / "identity.yaml").is_file()


def find_handoff(root: Path) -> Path:
    if not root.is_dir():
        raise Problem(
            f"The folder {root} does not exist.", "Restore it, or remove the agent.", code="no_handoff"
        )
    manifest = _Manifest(root)
    if named := manifest.text("handoff"):
        return manifest.location(named)
    found = [root / HANDOFF] if (root / HANDOFF).exists() else sorted(root.glob(f"*.{HANDOFF}"))
    if not found:
        raise Problem(f"{root} has no {HANDOFF}.", "Move the agent's handoff file there.", code="no_handoff")
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise Problem(f"{root} has several handoff files: {names}.", f'Name one as "handoff" in {MANIFEST}.')
    return found[0]


def handoffs_in(root: Path) -> set[Path]:
    """Every file that may be the folder's handoff."""
    manifest = _Manifest(root)
    named = manifest.text("handoff")
    return {*root.glob(f"*{HANDOFF}"), *([manifest.location(named)] if named else ())}


def read_answerer(root: Path) -> AnswererChoice | None:
    """Reads who answers from arp.json, or else from a KyberBot's files. Returns None if neither is there."""
    manifest = _Manifest(root)
    if not manifest.path.exists():
        return KyberBotAnswerer(str(root)) if is_kyberbot_folder(root) else None
    match (manifest.text("framework") or "").lower():
        case "kyberbot":
            return KyberBotAnswerer(str(manifest.location(manifest.text("kyberbot", "root") or ".")))
        case "generic-http":
            if not (url := manifest.text("generic-http", "url")):
                raise manifest.mistake("generic-http", '"generic-http" needs a "url".')
            return HttpAnswerer(url, manifest.text("generic-http", "token"))
        case "notes":
            return NotesAnswerer()
    raise manifest.mistake("framework", f'"framework" must be one of {", ".join(FRAMEWORKS)}.')


def require_answerer(root: Path) -> AnswererChoice:
    if answerer := read_answerer(root):
        return answerer
    raise Problem(
        f"{root} does not say who answers.", terminal_hint="Run `arpc init` in it.", code="bad_config"
    )


def write_answerer(root: Path, answerer: AnswererChoice) -> None:
    manifest = _Manifest(root)
    framework = framework_of(answerer)
    fields: Json = manifest.fields | {"framework": framework}
    before = fields.get(framework)
    kept = before if isinstance(before, dict) else {}
    if isinstance(answerer, KyberBotAnswerer):
        fields[framework] = kept | {"root": "." if Path(answerer.root) == root else answerer.root}
    elif isinstance(answerer, HttpAnswerer):
        fields[framework] = kept | {"url": answerer.url, "token": answerer.token}
        if not answerer.token:
            del fields[framework]["token"]
    text = json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    write_text(manifest.path, text, private=isinstance(answerer, HttpAnswerer))


def forget_handoff_path(root: Path) -> None:
    """Removes "handoff" from arp.json, after a move to a folder whose handoff has the usual name."""
    manifest = _Manifest(root)
    if manifest.fields.pop("handoff", None):
        write_text(manifest.path, json.dumps(manifest.fields, indent=2, ensure_ascii=False) + "\n")


def _why_not_json(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if after.startswith(("//", "/*", "#", "```")):
        return "it cannot hold comments or ``` lines"
    if before.endswith(",") and after.startswith(("}", "]")):
        return "a trailing comma stands before the closing bracket"
    if "escape" in error.msg:
        return "each backslash must be doubled"
    return error.msg.lower()


class _Manifest:
    def __init__(self, root: Path) -> None:
        self.path = root / MANIFEST
        self._source = read_text(self.path) if self.path.exists() else "{}"
        try:
            self.fields: Json = json.loads(self._source)
        except json.JSONDecodeError as error:
            raise self._at(error.lineno, f"This is not valid JSON: {_why_not_json(error)}.") from None
        except (RecursionError, ValueError):
            raise self._at(1, "It nests too deeply, or holds a number that is too long.") from None
        if not isinstance(self.fields, dict):
            raise self._at(1, 'Expected an object such as {"framework": "kyberbot"}.')

    def text(self, *keys: str) -> str | None:
        """The value at a path of keys, with ${VAR} expanded."""
        value: object = self.fields
        for parent, key in zip((MANIFEST, *keys), keys, strict=False):
            if not isinstance(value, dict):
                raise self.mistake(parent, f'"{parent}" must be an object.')
            if (value := value.get(key)) is None:
                return None
        if not isinstance(value, str) or re.search(r"[\x00-\x1f\ud800-\udfff]", value.strip()):
            raise self.mistake(keys[-1], f'"{keys[-1]}" must be text in quotes, with each backslash doubled.')

        def variable(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise self.mistake(keys[-1], f"The variable {match[1]} is not set where the host runs.")
            return os.environ[match[1]]

        return re.sub(r"\$\{(\w+)\}", variable, value).strip()

    def location(self, written: str) -> Path:
        return (self.path.parent / os.path.expanduser(written)).resolve()  # noqa: PTH111

    def mistake(self, key: str, cause: str) -> Problem:
        position = max(self._source.find(f'"{key}"'), 0)
        return self._at(self._source.count("\n", 0, position) + 1, cause)

    def _at(self, line: int, cause: str) -> Problem:
        return Problem(
            f"{self.path}, line {line}: {cause}", "Correct it and save the file.", code="bad_config"
        )
