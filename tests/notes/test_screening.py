"""What may leave of one stored note."""

import pytest
from msgspec.structs import replace

from arp_desktop.notes import search
from arp_desktop.notes.document import Document, Kind, on_note, on_paragraph, without_held
from arp_desktop.notes.model import Labels
from arp_desktop.notes.record import File, Screened
from arp_desktop.policy.access import Tier
from tests.support.notes import typed

ALPHA = Labels("alpha")
NOTE = typed("Roses", ALPHA).with_details(title="Roses")
FOLLOWED = replace(NOTE, folder=1)
IMPORTED = NOTE.with_details(file=File(b"/notes/Roses.md"))
PASSWORD = "Password: tr0ub4dor&3-quince"


def shared_anyway(record):
    return record.with_details(released=tuple(finding.key for finding in record.all_findings()))


@pytest.mark.parametrize(
    "screen",
    [
        lambda: Screened(replace(NOTE, screened=False)),
        lambda: Screened(FOLLOWED, folder_away=True),
        lambda: Screened(shared_anyway(FOLLOWED.with_details(unreadable="is not text"))),
        lambda: Screened(IMPORTED.with_details(unreadable="has gone").with_text("Roses again")),
        lambda: Screened(IMPORTED.with_details(findings=(on_note("marked"),)).with_text("Roses again")),
        lambda: Screened(NOTE.with_details(doubts=(on_note("a copy"),)).with_text("Roses again")),
        lambda: Screened(NOTE.retagged(Labels("alpha", tags=("private",)))),
    ],
    ids=["unchecked", "away", "unreadable", "gone, then edited", "marked, then edited", "doubted", "tagged"],
)
def test_a_held_note_is_held_for_the_gate_and_the_index_alike(screen):
    screened = screen()
    assert screened.effective_labels.held and screened.shareable == ""
    assert search.prepare(screened.entry()).passage_rows == []


@pytest.mark.parametrize(("had", "written"), [("internal", "pii"), ("pii", "confidential")])
def test_a_tier_in_a_typed_text_only_raises_the_notes_tier(had, written):
    note = typed(f"---\nclassification: {written}\n---\nRoses", Labels("alpha", Tier(had)))
    assert note.labels.tier is Tier.PII


@pytest.mark.parametrize("text", [PASSWORD, f"{PASSWORD}\n\nRoses"])
def test_a_title_or_name_from_a_held_paragraph_is_neither_sent_nor_found(text):
    screened = Screened(typed(text, ALPHA).with_details(title=PASSWORD, names=("quince",)))
    assert screened.title == "" and "quinc" not in str(search.prepare(screened.entry()).passage_rows)


def test_the_name_of_a_note_that_is_all_held_does_not_stand_in_for_it():
    screened = Screened(typed(PASSWORD, ALPHA).with_details(title="Bank"))
    assert search.prepare(screened.entry()).passage_rows == []


def test_a_new_title_is_a_new_revision():
    titled = (NOTE.with_document(Document(text="Roses", visible="Roses", title=each)) for each in "AB")
    assert len({Screened(each).ref for each in titled}) == 2


def test_a_finding_inside_another_does_not_let_the_rest_of_that_one_out():
    text = "open\n\nheld one\n\nheld two\n\nheld three\n\nopen too"
    spans = [(6, text.index("\n\nopen too")), (16, 24)]
    findings = [on_paragraph(Kind.SECRET, "a key", text, *span) for span in spans]
    assert without_held(text, findings) == "open\n\nopen too"
