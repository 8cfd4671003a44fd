"""What the pages point at is there, and the versions that they state are the code's."""

import argparse
import importlib
import re
from pathlib import Path

import pytest

from arp_desktop import __version__
from arp_desktop.cli.main import COMMANDS
from arp_desktop.local_gateway import records
from arp_desktop.notes import store
from arp_desktop.notes.kyberbot import overrides
from arp_desktop.owner.backup import encryption
from arp_desktop.owner.state import keys
from arp_desktop.protocol.joining import LINK_VERSION
from arp_desktop.store import schema

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {ROOT / link for link in links(ROOT / "README.md")}


def test_every_page_that_the_code_names_is_there():
    files = [file for folder in ("arp_desktop", "installers") for file in (ROOT / folder).rglob("*.py")]
    named = {page for file in files for page in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def words_of(parser):
    """Its subcommands and its listed flags, each by its main name."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subcommand in action.choices.values():
                yield subcommand.prog.split()[-1]
                yield from words_of(subcommand)
        elif action.help != argparse.SUPPRESS:
            yield from [flag for flag in action.option_strings if flag.startswith("--")][:1]


def test_the_manual_names_every_command_and_flag():
    manual = "\n".join(page.read_text("utf-8") for page in MANUAL)
    code = re.findall(r"^```.*?^```|^    [^\n]+|`[^`]+`", manual, re.S | re.M)
    named = set(re.findall(r"[\w-]+", " ".join(code)))
    missing = []
    for name, (module, _) in COMMANDS.items():
        parser = argparse.ArgumentParser(name)
        define = f"define_{name.replace('-', '_')}"
        getattr(importlib.import_module(f"arp_desktop.cli.{module}"), define)(parser)
        missing += [(name, word) for word in (name, *words_of(parser)) if word not in named]
    assert missing == []


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (.+)", prose(ROOT / "CHANGELOG.md"), re.M)[1] == __version__


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("`arp.db`", len(schema.MIGRATIONS)),
        ("notes.db`", len(store.MIGRATIONS)),
        ("kyberbot.db`", len(overrides.MIGRATIONS)),
        ("`gateway.db`", len(records.MIGRATIONS)),
        ("Keychain entries", keys.FORMAT_VERSION),
        ("A backup", encryption.FORMAT_VERSION),
        ("A join link", LINK_VERSION),
    ],
)
def test_the_table_of_formats_has_each_version(name, version):
    rows = re.findall(r"^\| (.+?) \|.*\| (\d+) \|$", prose(ROOT / "docs" / "formats.md"), re.M)
    assert [stated for what, stated in rows if name in what] == [str(version)]
