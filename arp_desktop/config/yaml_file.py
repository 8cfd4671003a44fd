"""YAML that owners edit: mistakes get a line number, and rewriting keeps comments and unknown keys."""

import io
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase, CommentedMap
from ruamel.yaml.error import YAMLError

from arp_desktop.errors import Problem
from arp_desktop.system.files import read_text, write_text


def mistake(
    path: Path, line: int | None, cause: str, remedy: str = "Correct it and save the file."
) -> Problem:
    return Problem(f"{path}{f', line {line}' if line else ''}: {cause}", remedy, code="bad_config")


def line_of(container: object, key: object) -> int | None:
    """The line of a mapping's key or a list's item."""
    positions = container.lc.data if isinstance(container, CommentedBase) else None
    return positions[key][0] + 1 if positions and key in positions else None


def read_yaml(path: Path) -> CommentedMap:
    """A missing or empty file is an empty mapping."""
    text = read_text(path).replace("\r\n", "\n") if path.exists() else ""
    try:
        document = _yaml().load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        why = getattr(error, "problem", None) or "it nests too deeply or holds a bad character or value"
        raise mistake(path, mark and mark.line + 1, f"This is not valid YAML: {why}.") from None
    if document is None:
        comments = CommentedMap()
        if text.strip().startswith("#"):
            comments.yaml_set_start_comment(text.strip())
        return comments
    if not isinstance(document, CommentedMap):
        raise mistake(path, 1, "Expected lines of the form `name: value`.")
    return document


def write_yaml(path: Path, document: CommentedMap) -> None:
    text = io.StringIO()
    _yaml().dump(document, text)
    write_text(path, text.getvalue())


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
