"""YAML that owners edit: mistakes get a line number, and rewriting keeps comments and unknown keys."""

import io
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase, CommentedMap
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode

from arp_desktop.errors import Problem
from arp_desktop.system.files import read_text, write_text

MAX_NESTING = 100


def mistake(
    path: Path, line: int | None, cause: str, remedy: str = "Correct it and save the file."
) -> Problem:
    return Problem(f"{path}{f', line {line}' if line else ''}: {cause}", remedy, code="bad_config")


def line_of(container: object, key: object) -> int | None:
    """The line of a mapping's key or a list's item."""
    positions = container.lc.data if isinstance(container, CommentedBase) else None
    return positions[key][0] + 1 if positions and key in positions else None


def read_yaml(path: Path) -> CommentedMap:
    """Reads a mapping, with its comments and line numbers. A missing or empty file is an empty mapping."""
    text = read_text(path).replace("\r\n", "\n") if path.exists() else ""
    # Text copied from a web page has no-break spaces, which YAML would take for part of a name.
    text = re.sub(r"(?m)(^[ \xa0-]*|:)\xa0+", lambda match: match[0].replace("\xa0", " "), text)
    # The parser would find out too, but only after seconds.
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", text))
    if any(depth > MAX_NESTING for depth in depths):
        raise mistake(path, None, f"It nests too deeply: over {MAX_NESTING} brackets are open at once.")
    try:
        document = _yaml().load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        why = getattr(error, "problem", None) or "it nests too deeply or holds a bad character or value"
        if "'\\t'" in why:
            why = "it is indented with a tab, and YAML takes only spaces"
        elif why.startswith("found duplicate key"):  # The rest of it would quote the values.
            why = "this name is there twice"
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


class _NamesAsTyped(RoundTripConstructor):
    """Reads every key as text, where YAML would read 007 as 7 and null as nothing."""

    def construct_mapping(self, node: Any, *args: Any, **options: Any) -> Any:
        for key, _ in node.value:
            if isinstance(key, ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, *args, **options)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Constructor = _NamesAsTyped
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
