from datetime import UTC, datetime
from pathlib import Path

import pytest

from arp_desktop.errors import Problem
from arp_desktop.notes.document import without_held
from arp_desktop.notes.readers import limits, read_document
from tests.support.documents import pdf_file, pdf_lines, pdf_text

SEEN = pdf_text("The launch is in May.")
HIDDEN = pdf_text("Layoffs follow", y=600)
OVER_HIDDEN = "70 595 200 18 re f\n"
PICTURE = "q 500 0 0 700 50 50 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 20C0C020> EI Q\n"


def read(*pages, **parts):
    return read_document(pdf_file(*pages, **parts), "Plan.pdf")


def test_lines_become_headings_paragraphs_lists_and_tables():
    first = (
        pdf_text("Travel policy", y=740, size=20)
        + pdf_lines(
            "Staff who travel for work may book a well-known hotel and claim the reim-",
            "bursement within thirty days of the journey, unless the hotel is not a well-",
            "known one.",
            "Trains need no approval.",
        )
        + pdf_text("Meals", y=620, font="Bold")
        + pdf_lines("• Breakfast", "• Dinner", y=600)
        + "".join(
            pdf_text(city, y=y) + pdf_text(rate, x=300, y=y)
            for city, rate, y in [("City", "Rate", 550), ("Oslo", "90", 536)]
        )
        + pdf_text("A claim that comes later than this goes to the finance team, who will", y=500)
    )
    document = read(first, pdf_lines("decide on it."), properties={"/CreationDate": "D:20240301120000Z"})
    assert document.visible.split("\n\n") == [
        "# Travel policy",
        "Staff who travel for work may book a well-known hotel and claim the reimbursement within thirty days"
        " of the journey, unless the hotel is not a well-known one.",
        "Trains need no approval.",
        "## Meals",
        "- Breakfast\n- Dinner",
        "| City | Rate |\n| --- | --- |\n| Oslo | 90 |",
        "A claim that comes later than this goes to the finance team, who will decide on it.",
    ]
    assert (document.title, document.names, document.findings) == ("Travel policy", ("Plan",), ())
    assert document.created_at == datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()


def cells(*placed):
    return "".join(pdf_text(text, x=72 + 140 * column, y=y) for text, column, y in placed)


HEADER = cells(("System", 0, 700), ("User", 1, 700), ("Password", 2, 700))
LAST_ROW = cells(("Door", 0, 640), ("anna", 1, 640), ("none", 2, 640))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        pytest.param(
            cells(("Printer on the", 0, 680), ("Top floor", 0, 666), ("root", 1, 680), ("?", 2, 680)),
            "| Printer on the Top floor | root | ? |",
            id="first cell wraps",
        ),
        pytest.param(
            cells(("Printer", 0, 680), ("root or", 1, 680), ("Admin", 1, 666), ("?", 2, 680)),
            "| Printer | root or Admin | ? |",
            id="middle cell wraps",
        ),
        pytest.param(
            cells(("Printer on the", 0, 680), ("Top floor", 0, 668), ("root", 1, 674), ("?", 2, 674)),
            "| Printer on the Top floor | root | ? |",
            id="centred",
        ),
        pytest.param(cells(("Printer", 0, 680), ("?", 2, 680)), "| Printer |  | ? |", id="empty cell"),
        pytest.param(
            cells(("1", 0, 680), ("root", 1, 680), ("?", 2, 680)), "| 1 | root | ? |", id="numbered"
        ),
        pytest.param(
            cells(("Offices", 0, 684), ("Printer", 0, 668), ("root", 1, 668), ("?", 2, 668)),
            "| Offices |  |  |\n| Printer | root | ? |",
            id="under a group's name",
        ),
        pytest.param(
            cells(("Printer", 0, 680), ("root or the one who set it up", 1, 680), ("?", 2.02, 680))
            + "349 676 0.5 16 re f ",
            "| Printer | root or the one who set it up | ? |",
            id="parted only by a rule",
        ),
    ],
)
def test_a_tables_cells_stay_under_their_columns_names(row, expected):
    password = "Gl4cier" + "!moss"
    document = read(HEADER + row.replace("?", password) + LAST_ROW)
    assert document.visible == (
        f"| System | User | Password |\n| --- | --- | --- |\n{expected}\n| Door | anna | none |"
    ).replace("?", password)
    assert password not in without_held(document.visible, document.findings)


def test_two_columns_of_text_are_no_table():
    page = cells(("We ship in", 0, 700), ("early May.", 0, 686), ("Then we", 2, 700), ("rest.", 2, 686))
    assert read(page).visible == "We ship in early May.\n\nThen we rest."


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm", "-1 0 0 -1 612 792 cm"])
def test_a_page_that_is_turned_reads_in_order(rotation, turn):
    lines = pdf_lines("The launch is in May and", "all of the team will", "be there for it.")
    document = read(f"{turn} {lines}", page_entries=f"/Rotate {rotation}")
    assert document.visible == "The launch is in May and all of the team will be there for it."


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        pytest.param("104 703 m 133 703 l S", "Due in ~~May 2~~ June", id="through words"),
        pytest.param("104 698 m 133 698 l S", "Due in May 2 June", id="under them"),
        pytest.param("50 703 m 550 703 l S", "Due in May 2 June", id="across the page"),
    ],
)
def test_words_that_are_struck_through_are_marked_so(rule, expected):
    assert read(pdf_text("Due in ", x=70) + pdf_text("May 2 June", x=104) + rule).visible == expected


def test_running_footers_go_but_each_pages_own_figures_stay():
    totals = ["Total: 70", "Total: 15", "Total: 42"]
    pages = [pdf_text(total) + pdf_text(f"Acme, page {n} of 3", y=40) for n, total in enumerate(totals, 1)]
    assert "Acme" not in (visible := read(*pages).visible)
    assert all(total in visible for total in totals)


def test_a_footnotes_number_does_not_join_a_figure():
    assert (
        read("BT /Plain 11 Tf 72 700 Td (It costs 45) Tj /Plain 7 Tf 4 Ts (3) Tj ET").visible
        == "It costs 45^3"
    )


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(f"3 Tr {HIDDEN}", id="invisible"),
        pytest.param(f"1 g {HIDDEN}", id="white"),
        pytest.param(f"0.97 g {HIDDEN}", id="nearly white"),
        pytest.param(f"/Clear gs {HIDDEN}", id="transparent"),
        pytest.param(f"/OC /Off BDC {HIDDEN} EMC", id="hidden layer"),
        pytest.param(f"0 0 10 10 re W n {HIDDEN}", id="clipped"),
        pytest.param(HIDDEN + OVER_HIDDEN, id="blacked out"),
        pytest.param(OVER_HIDDEN + HIDDEN, id="black on black"),
        pytest.param(f"{HIDDEN} 70 599 200 8 re f", id="blacked out but for the tips"),
        pytest.param(f"/Form Do {OVER_HIDDEN}", id="blacked out in a form"),
        pytest.param(f"{HIDDEN} q 1 0 0 0.85 0 0 cm {PICTURE} Q", id="under a picture"),
        pytest.param(pdf_text("Layoffs follow", x=700), id="off the page"),
        pytest.param(pdf_text("Layoffs follow", y=600, size=1), id="tiny"),
        pytest.param(f"1 g {pdf_text('Layoffs follow')}", id="white over other text"),
    ],
)
def test_text_that_is_not_seen_is_left_out(content):
    document = read(f"q {content} Q {SEEN}", form=HIDDEN)
    assert document.visible == document.text == "The launch is in May."


def test_text_that_was_painted_out_and_typed_over_is_left_out():
    page = f"{HIDDEN} 1 g {OVER_HIDDEN} 0 g {pdf_text('Hiring goes on', y=600)}"
    assert read(page).visible == "Hiring goes on"


@pytest.mark.parametrize(
    ("drawn", "actual", "seen"),
    [("Pay", "Pay 98000", "Pay"), ("XXXXXXX", "Layoffs", "XXXXXXX"), ("W", "ffi", "ffi")],
)
def test_words_that_are_kept_for_screen_readers_do_not_replace_the_drawn_ones(drawn, actual, seen):
    assert read(f"/Span << /ActualText ({actual}) >> BDC {pdf_text(drawn)} EMC").visible == seen


@pytest.mark.parametrize("keywords", ["机密".encode(), b"confidential, \x9f\x7f"])
def test_a_mark_counts_in_a_property_that_is_not_in_the_standard_encoding(keywords):
    blank = pdf_file(SEEN, properties={"/Keywords": "x" * len(keywords)})
    assert read_document(
        blank.replace(b"(%b)" % (b"x" * len(keywords)), b"(%b)" % keywords), "a.pdf"
    ).findings


def test_a_half_covered_number_shows_its_gap():
    assert read(pdf_text("Pay 98000", y=600) + "94.5 595 12.5 18 re f").visible == "Pay …000"


@pytest.mark.parametrize(
    "annotation",
    [
        "/Subtype /Redact /Rect [70 595 270 613]",
        "/Subtype /Square /IC [0 0 0] /Rect [60 590 270 618]",
    ],
)
def test_text_under_an_annotation_is_left_out(annotation):
    assert (
        read(SEEN + HIDDEN, page_entries=f"/Annots [<< {annotation} >>]").visible == "The launch is in May."
    )


@pytest.mark.parametrize("kind", ["Text", "FreeText"])
def test_comments_are_left_out(kind):
    annotations = f"/Annots [<< /Subtype /{kind} /Rect [70 300 270 320] /Contents (Layoffs follow) >>]"
    assert read(SEEN, page_entries=annotations).visible == "The launch is in May."


@pytest.mark.parametrize(
    ("page", "parts"),
    [
        pytest.param(f"60 690 300 30 re f 1 g {SEEN}", {}, id="white on black"),
        pytest.param(f"1 0 0 rg {PICTURE} {SEEN}", {}, id="on a picture"),
        pytest.param(pdf_text("The launch is in May.", size=4), {}, id="small print"),
        pytest.param(SEEN * 4, {}, id="drawn several times"),
        pytest.param("0.5 0 0 0.5 100 100 cm /Form Do", {"form": SEEN}, id="in a form"),
        pytest.param(SEEN, {"page_entries": "/Rotate 90"}, id="rotated"),
        pytest.param(SEEN, {"page_entries": "/CropBox [50 500 400 750]"}, id="cropped"),
        pytest.param(SEEN, {"password": ""}, id="locked only against changes"),
    ],
)
def test_text_that_is_seen_is_kept(page, parts):
    document = read(page, **parts)
    assert (document.visible, document.findings) == ("The launch is in May.", ())


XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <r:Description xmlns:p="http://ns.adobe.com/pdfx/1.3/"><p:MSIP_Label_1_Name>Confidential</p:MSIP_Label_1_Name>
    </r:Description></r:RDF></x:xmpmeta>"""


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (pdf_text("Acme Ltd Confidential Page 1", y=40), {}),
        (f"0.95 g 0.7 0.7 -0.7 0.7 0 0 cm {pdf_text('CONFIDENTIAL', 300, 0, 60)}", {}),
        ("", {"properties": {"/Keywords": "launch, confidential"}}),
        ("", {"properties": {"/MSIP_Label_1_Name": "Highly Confidential"}}),
        ("", {"xmp": XMP}),
        ("", {"xmp": XMP, "password": ""}),
        ("", {"page_entries": "/Annots [<< /Subtype /Stamp /Name /SBConfidential /Rect [0 0 9 9] >>]"}),
    ],
)
def test_a_mark_holds_the_note(content, parts):
    findings = read(SEEN + content, **parts).findings
    assert findings and all("confidential" in each.reason.lower() and not each.span for each in findings)


def test_properties_are_read_where_a_locked_file_leaves_them_unencrypted():
    # SEEN and XMP, locked by `qpdf --encrypt "" owner 256 --cleartext-metadata`. pypdf cannot write that.
    locked = Path(__file__).with_name("readable-properties.pdf").read_bytes()
    assert [each.reason for each in read_document(locked, "Plan.pdf").findings] == [
        "marked sensitivity: confidential"
    ]


def test_a_title_that_the_page_does_not_show_is_not_used():
    assert read(SEEN, properties={"/Title": "Layoffs"}).title == "Plan"
    assert read(SEEN, properties={"/Title": "The Launch"}).title == "The Launch"


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: pdf_file(PICTURE), "is a scan, or has no text that a reader can see"),
        (lambda: pdf_file(f"{PICTURE} 3 Tr {SEEN}"), "is a scan, or has no text that a reader can see"),
        (lambda: pdf_file(SEEN, password="open sesame"), "is encrypted"),
        (lambda: pdf_file(SEEN)[:200], "is broken, or is not a PDF"),
        (lambda: b"", "is broken, or is not a PDF"),
        (lambda: pdf_file(*[""] * (limits.MAX_PAGES + 1)), "has more than 1,000 pages"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, why):
    with pytest.raises(Problem) as raised:
        read_document(make(), "Plan.pdf")
    assert raised.value.cause == why
