import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from arp_desktop.errors import Problem
from arp_desktop.notes.readers import read_document
from arp_desktop.notes.readers.text import read_text

YAML_BLOCK = "---\ntitle: Plan\nproject: alpha\nclassification: pii\ntags: [hiring, people]\n---\n"
LABELS = {"title": "Plan", "project": "alpha", "classification": "pii", "tags": ["hiring", "people"]}
EXPORTED = '---\narp_id: "0f8fad5b-d9cb-469f-a165-70867728950e"\n'


def reasons(document):
    return [finding.reason for finding in document.findings]


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("a.md", YAML_BLOCK),
        ("a.MD", "\ufeff" + YAML_BLOCK.replace("\n", "\r\n")),
        ("a.txt", YAML_BLOCK.replace("\n", "\r")),
        ("a.md", "\n\n" + YAML_BLOCK.replace("\n", "  \n")),
        ("a.md", YAML_BLOCK.replace("\n", "\n\n")),
        ("a.md", YAML_BLOCK.replace(": ", ":\xa0")),
        ("a.md", YAML_BLOCK.replace(": ", ":")),
        ("a.md", YAML_BLOCK.replace("---", "—")),
        ("a.md", YAML_BLOCK.replace("---", "\\---")),
        ("a.md", YAML_BLOCK.replace("---", "***", 1)),
        ("a.md", YAML_BLOCK.removeprefix("---\n")),
        ("a.md", "\u200b" + YAML_BLOCK.replace(": ", "\xa0: ")),
        ("a.md", YAML_BLOCK.replace("\n", "\n  ").rstrip(" ")),
        ("a.md", YAML_BLOCK.replace("alpha", "“alpha”")),
        ("a.md", YAML_BLOCK.replace("alpha", "alpha #since March")),
        ("a.md", YAML_BLOCK.replace("alpha", '\n  - "[[Projects/alpha|A]]"')),
        ("a.md", YAML_BLOCK.replace("[hiring, people]", "\n- hiring\n# soon\n- '#people'\nby: {title: Dr}")),
        ("a.md", YAML_BLOCK.replace("[hiring, people]", "[\n  hiring, # ours\n  people\n]")),
        ("a.md", YAML_BLOCK.replace("Plan", ">-\n  Plan\nabout: |\n  project: beta\n\n  private: true")),
        ("a.md", YAML_BLOCK.removesuffix("---\n") + "\n"),
        ("a.md", "<!-- lint-disable -->\n" + YAML_BLOCK),
        ("a.md", "---\nTITLE : Plan\nProject_ID: alpha\nTier: PII\nTags: #hiring #people\n...\n"),
        (
            "a.md",
            '+++\ntitle = "Plan"\nproject = \'alpha\'\ntier = "pii"\ntags = ["hiring", "people"]\n+++\n',
        ),
        ("a.md", json.dumps(LABELS) + "\n"),
        ("a.md", json.dumps(LABELS, indent=2) + "\n\n"),
        ("a.md", json.dumps(LABELS, indent=2).replace("]", "],") + "\n\n"),
        ("a.md", f";;;\n{json.dumps(LABELS, indent=2)[2:-2]}\n;;;\n"),
        ("a.md", "title:: Plan\nproject:: [[alpha]]\ntier:: pii\ntags:: hiring, [[people]]\n\n"),
        ("a.md", "Title: Plan\nProject: alpha\nTier: pii\nTags: hiring, people\n\n"),
        (
            "a.org",
            ":PROPERTIES:\n:PROJECT: alpha\n:END:\n#+TITLE: Plan\n#+tier: pii\n#+FILETAGS: :hiring:people:\n",
        ),
        ("a.rst", ":title: Plan\n:project: alpha\n:tier: pii\n:tags: hiring, people\n\n"),
    ],
)
def test_every_style_reads_like_clean_yaml(name, top):
    note = read_document(f"{top}Zoë joins.\n".encode(), name)
    assert (note.visible, note.title, note.project, note.tier, note.tags, note.findings) == (
        ("Zoë joins.", "Plan", "alpha", "pii", ("hiring", "people"), ())
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_read_alike(encoding):
    written = f"{YAML_BLOCK}Zoë joins."
    assert read_document(written.encode(encoding), "a.md") == read_document(written.encode(), "a.md")


def test_a_legacy_encoding_is_refused_rather_than_guessed():
    with pytest.raises(Problem, match="is not UTF-8"):
        read_document("Zoë joins.".encode("cp1252"), "a.txt")


@pytest.mark.parametrize(
    ("name", "written", "visible"),
    [
        ("a.md", "# Plan\n---\nfloor: 40\n---\nGo", "# Plan\n\nGo"),
        ("a.md", "Intro.\n\n---\ntitle: Pasted\nfloor: 40\n---\nGo", "Intro.\n\nGo"),
        ("a.md", "---\nfloor: 40\n\nSome prose.\n---\nGo", "Go"),
        ("a.md", "---\nfloor: 40\nGo", "Go"),
        ("a.rst", "Plan\n====\n\n:floor: 40\n\nGo", "# Plan\n\nGo"),
    ],
)
def test_misplaced_front_matter_is_hidden_but_stays_in_the_owners_text(name, written, visible):
    note = read_text(written, name)
    assert (note.visible, note.text) == (visible, written)


@pytest.mark.parametrize(
    "written",
    [
        "---\nBetween rules.\n---\nMore",
        "Intro.\n\n---\n\nDecision: we stay\n\n---\n\nMore",
        "# Minutes\n\n---\n\nPresent: Anna\n\n---\n\nMore",
        "Project: alpha\nPresent: Anna, Bob\n\nWe met.",
        "# Project alpha\nproject: alpha",
        '{"project": "alpha"}',
    ],
)
def test_prose_is_no_front_matter(written):
    note = read_text(written, "a.md")
    assert (note.visible, note.project, note.findings) == (written, None, ())


@pytest.mark.parametrize(
    ("fields", "project", "tier", "held"),
    [
        ("project: 2026.10", "2026.10", "internal", []),
        ("project: No", "No", "internal", []),
        ("project: null", None, "internal", []),
        ("project: {{project}}", None, "internal", []),
        ("project: [Alpha, project alpha]", "Alpha", "internal", []),
        ("params:\n  project: alpha", None, "internal", []),
        ("project: alpha\nproject: beta", None, "internal", ["names more than one project"]),
        ("project: [[Alpha]], [[Beta]]", None, "internal", ["names more than one project"]),
        ("project: alpha, beta", None, "internal", ["names more than one project"]),
        ("project: '???'", None, "internal", ["has a project that is not a project's name"]),
        ("classification: Public", None, "public", []),
        ("classification: confidential", None, "confidential", []),
        ("tier: 2", None, "internal", []),
        ("tier: Gold", None, "internal", []),
        ("params: {tier: public}", None, "internal", []),
        ("tier: confidental", None, "internal", ["has an unknown tier"]),
        ("classification: 3", None, "internal", ["has an unknown tier"]),
        ("tier: pii\nclassification: public", None, "pii", ["names more than one tier"]),
    ],
)
def test_project_and_tier(fields, project, tier, held):
    note = read_text(f"---\n{fields}\n---\nGo", "a.md")
    assert (note.project, note.tier, reasons(note)) == (project, tier, held)


@pytest.mark.parametrize(
    "written",
    [
        "---\nparams:\n  tier: pii\n---\nGo",
        "---\nparams: {a: 1, tier: pii}\n---\nGo",
        "---\nproject: alpha\n\tclassification: pii\n---\nGo",
        '+++\n[extra]\nclassification = "pii"\n+++\nGo',
        "Go\n\n**Classification:** PII",
        "Go\n<!-- tier: pii -->",
    ],
)
def test_a_tier_out_of_place_counts_and_holds(written):
    note = read_text(written, "a.md")
    assert (note.tier, reasons(note)) == ("pii", ["marked classification: pii, in an unusual place"])


def test_sharing_an_unknown_tier_anyway_ends_when_it_changes():
    first, second = (read_text(f"---\ntier: {tier}\n---\nGo").findings for tier in ("amber", "red"))
    assert first[0].key != second[0].key


@pytest.mark.parametrize("field", ["created: 2024-03-05", "Date: '[[2024-03-05]]'", "date: <2024/3/5 Tue>"])
def test_dates(field):
    assert read_text(f"---\n{field}\n---\nGo").created_at == datetime(2024, 3, 5).astimezone().timestamp()


@pytest.mark.parametrize("written", ["{{date}}", "01/02/2024", "2024-13-45"])
def test_a_date_is_never_guessed(written):
    assert read_text(f"---\ncreated: {written}\n---\nGo").created_at is None


def test_a_note_of_properties_alone_is_found_by_its_names():
    note = read_text("---\naliases: [cups, 'big mugs']\nphone: 555\n---\n", "Pottery v1.2.md")
    assert (note.visible, note.names) == ("Pottery v1.2", ("Pottery v1.2", "cups", "big mugs"))


def test_a_title_loses_its_comment():
    assert read_text("---\ntitle: Offer %%at most 40%%\n---\nGo").title == "Offer"


@pytest.mark.parametrize(
    ("written", "cause"), [(" \n\n", "is empty"), (f"---\ntags: {list(range(65))}\n---\nGo", "64 tags")]
)
def test_refusals(written, cause):
    with pytest.raises(Problem, match=cause):
        read_text(written, "a.md")


def test_an_export_gives_back_its_stamps_and_stays_private():
    stamps = 'created: "1970-01-02T00:00:00+00:00"\nsource_did: "did:web:bob.agent"\nconnection_id: "c1"\n'
    note = read_text(
        f'{EXPORTED}private: true\ntags: ["a: \\"b\\" #c", "no"]\n{stamps}---\n  Zoë\n\n---\n', "1.md"
    )
    assert (note.exported_private, note.findings, note.text) == (True, (), "  Zoë\n\n---")
    assert (note.created_at, note.source_did, note.connection_id) == (86400, "did:web:bob.agent", "c1")
    assert note.tags == ('a: "b" #c', "no")


def test_an_export_in_a_project_that_is_marked_private_is_held():
    note = read_text(f"{EXPORTED}private: true\nproject: alpha\n---\nGo")
    assert (note.exported_private, reasons(note)) == (False, ["marked private: true"])


def test_what_an_export_wraps_does_not_label_it():
    note = read_text(f"{EXPORTED}---\n{YAML_BLOCK}From a peer")
    assert (note.project, note.tier, note.text) == (None, "internal", f"{YAML_BLOCK}From a peer")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    aliases=st.lists(
        st.text("ab é:#'\"[]{}-|>猫", min_size=1, max_size=90).map(lambda s: f"x{s}x"), unique=True
    ),
    flow=st.booleans(),
)
def test_valid_yaml_reads_as_its_own_parser_wrote_it(aliases, flow):
    yaml, block = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width = 100_000
    yaml.default_flow_style = None if flow else False
    yaml.dump({"aliases": aliases, "project": "alpha"}, block)
    note = read_text(f"---\n{block.getvalue()}---\nGo")
    assert [name.split() for name in note.names] == [name.split() for name in aliases]
    assert note.project == "alpha"
