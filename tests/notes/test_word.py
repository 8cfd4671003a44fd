import pytest
from docx.oxml.ns import nsdecls

from arp_desktop.errors import Problem
from arp_desktop.notes.readers import limits, read_document
from tests.support.documents import with_part, word_document, word_file


def run(text="Layoffs", look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, form=""):
    return f"<w:p><w:pPr>{form}</w:pPr>{''.join(runs)}</w:p>"


def field(step):
    return f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>'


def table(content, form="", row="", cell=""):
    cells = f"<w:tc><w:tcPr>{cell}</w:tcPr>{content}</w:tc>"
    return f"<w:tbl><w:tblPr>{form}</w:tblPr><w:tr><w:trPr>{row}</w:trPr>{cells}</w:tr></w:tbl>"


def text_box(content, style=""):
    return f'<w:pict><v:shape style="{style}"><w:txbxContent>{content}</w:txbxContent></v:shape></w:pict>'


def read(document):
    return read_document(document if isinstance(document, bytes) else word_file(document), "Plan.docx")


SEEN = paragraph(run("The launch is in May."))
WHITE = '<w:color w:val="FFFFFF"/>'
STYLES = """
    <w:style w:type="character" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Cue"><w:basedOn w:val="Heir"/><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Heir"><w:basedOn w:val="Cue"/></w:style>
    <w:style w:type="table" w:styleId="Workings"><w:rPr><w:vanish/></w:rPr></w:style>"""


def test_structure_is_kept():
    document = word_document()
    document.add_heading("Travel policy", 0)
    document.add_heading("Meals", 2)
    line = document.add_paragraph("Claim ")
    line.add_run("ten").font.strike = True
    line.add_run(" 10")
    line.add_run("2").font.superscript = True
    for item in ("Breakfast", "Dinner"):
        document.add_paragraph(item, "List Bullet")
    rates = document.add_table(2, 3)
    rates.cell(0, 0).merge(rates.cell(0, 1)).text = "City"
    for place, text in {(0, 2): "Rate", (1, 0): "Oslo", (1, 1): "a|b", (1, 2): "90"}.items():
        rates.cell(*place).text = text
    document.core_properties.title = "Layoffs"

    result = read(document)
    assert result.visible.split("\n\n") == [
        "# Travel policy",
        "## Meals",
        "Claim ~~ten~~ 10^2",
        "- Breakfast\n- Dinner",
        "| City |  | Rate |\n| --- | --- | --- |\n| Oslo | a\\|b | 90 |",
    ]
    assert (result.title, result.names, result.findings) == ("Travel policy", ("Plan",), ())
    assert result.created_at == document.core_properties.created.timestamp()


@pytest.mark.parametrize(
    "body",
    [
        paragraph(run(look="<w:vanish/>")),
        paragraph(run(look='<w:rStyle w:val="Aside"/>')),
        paragraph(run(), form='<w:pStyle w:val="Heir"/>'),
        table(paragraph(run()), form='<w:tblStyle w:val="Workings"/>'),
        paragraph(run(look=WHITE)),
        paragraph(run(look='<w:highlight w:val="black"/>')),
        paragraph(run(look='<w:shd w:val="clear" w:fill="000000"/>')),
        paragraph(run(look='<w:sz w:val="2"/>')),
        paragraph(run(look='<w:sz w:val="2.5pt"/>')),
        paragraph("<w:del><w:r><w:delText>Layoffs</w:delText></w:r></w:del>"),
        paragraph(f"<w:ins><w:del>{run()}</w:del></w:ins>"),
        paragraph(f"<w:moveFrom>{run()}</w:moveFrom>"),
        f'<w:moveFromRangeStart w:id="1"/>{paragraph(run())}<w:moveFromRangeEnd w:id="1"/>',
        paragraph(f"<m:oMath><w:del>{run()}</w:del></m:oMath>"),
        table(paragraph(run()), row="<w:del/>"),
        table(paragraph(run()), row="<w:hidden/>"),
        table(paragraph(run()), cell="<w:cellDel/>"),
        paragraph(field("begin"), "<w:r><w:instrText>XE Layoffs</w:instrText></w:r>", field("end")),
        paragraph(field("begin"), field("begin"), field("separate")) + paragraph(run(), field("end") * 2),
        paragraph(f"<w:r>{text_box(paragraph(run()), 'visibility:hidden')}</w:r>"),
        paragraph(f"<w:r><w:rPr><w:vanish/></w:rPr>{text_box(paragraph(run()))}</w:r>"),
    ],
)
def test_text_that_is_not_seen_is_left_out(body):
    result = read(word_document(body + SEEN, STYLES))
    assert result.visible == result.text == "The launch is in May."


@pytest.mark.parametrize(
    "body",
    [
        paragraph(run("May", '<w:vanish w:val="0"/>'), form='<w:pStyle w:val="Cue"/>'),
        paragraph(
            f"<w:ins>{run('M')}</w:ins><w:moveTo>{run('a')}</w:moveTo><w:hyperlink>{run('y')}</w:hyperlink>"
        ),
        paragraph(field("begin"), field("separate"), run("May"), field("end")),
        paragraph(field("begin"), f"<w:del>{field('end')}</w:del>", run("May")),
        paragraph(run("M"), form='<w:framePr w:dropCap="drop"/>') + paragraph(run("ay")),
        f"<w:sdt><w:sdtContent>{paragraph(run('May'))}</w:sdtContent></w:sdt>",
        table(paragraph(run("May", WHITE)), cell='<w:shd w:fill="003366"/>'),
        table(paragraph(run("May")), cell='<w:shd w:fill="000000"/>'),
        paragraph(
            f"<w:r><mc:AlternateContent><mc:Choice>{text_box(paragraph(run('May')))}</mc:Choice>"
            f"<mc:Fallback>{text_box(paragraph(run('May')))}</mc:Fallback></mc:AlternateContent></w:r>"
        ),
    ],
)
def test_text_that_is_seen_is_kept_once(body):
    assert read(word_document(body, STYLES)).visible == "May"


def test_comments_are_left_out():
    document = word_document(SEEN)
    document.add_comment(document.paragraphs[0].runs, "Layoffs follow")
    assert read(document).visible == "The launch is in May."


def test_a_footnote_is_kept_only_if_its_reference_is_seen():
    first, second = (f'<w:r><w:footnoteReference w:id="{number}"/></w:r>' for number in (7, 8))
    notes = f"""<w:footnotes {nsdecls("w")}><w:footnote w:id="7">{paragraph(run())}</w:footnote>
        <w:footnote w:id="8">{paragraph(run("Or June."))}</w:footnote></w:footnotes>"""
    data = word_file(word_document(paragraph(run("May."), f"<w:del>{first}</w:del>", second)))
    assert (
        read(with_part(data, "word/footnotes.xml", "footnotes", notes)).visible
        == "May.[^1]\n\n[^1]: Or June."
    )


def custom(name, value):
    xml = f'<Properties><property name="{name}"><lpwstr>{value}</lpwstr></property></Properties>'
    return "docProps/custom.xml", "custom-properties", xml


def margin(kind, content):
    return f"word/{kind}1.xml", kind, f'<w:part {nsdecls("w")} xmlns:v="vml">{content}</w:part>'


@pytest.mark.parametrize(
    ("part", "word"),
    [
        (margin("footer", paragraph(run("Acme Ltd Confi"), run("dential Page 3"))), "confidential"),
        (margin("header", paragraph(run("Internal use only"))), "internal use only"),
        (margin("header", '<v:textpath string="DRAFT"/>'), "draft"),
        (custom("MSIP_Label_1_Name", r"Confidential \ All Employees"), "sensitivity"),
        (custom("Private", "true"), "private"),
        (("docProps/core.xml", "", "<core><keywords>launch; private</keywords></core>"), "private"),
        (("docProps/core.xml", "", "<core><keywords>launch private</keywords></core>"), "private"),
        (("docProps/core.xml", "", "<core><keywords>launch, private equity</keywords></core>"), None),
        (("docProps/core.xml", "", "<core><contentStatus>Draft</contentStatus></core>"), "draft"),
        (("docMetadata/LabelInfo.xml", "classificationlabels", '<list><label id="{1}"/></list>'), "label"),
        (custom("MSIP_Label_1_Name", "General"), None),
        (custom("ShareDoc", "false"), None),
        (margin("footer", paragraph(run("Acme Ltd, page 3"))), None),
    ],
)
def test_marks_outside_the_text(part, word):
    result = read(with_part(word_file(word_document(SEEN)), *part))
    assert [word in each.reason.lower() for each in result.findings] == ([True] if word else [])
    assert result.visible == "The launch is in May."


def with_body(xml):
    return with_part(word_file(word_document()), "word/document.xml", "", xml)


ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
OLD_CONTAINER = bytes.fromhex("d0cf11e0a1b11ae1")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: OLD_CONTAINER + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (lambda: OLD_CONTAINER, "is in Word's old format: save it as .docx"),
        (lambda: word_file(word_document(SEEN))[:3000], "is broken, or is not a Word file"),
        (lambda: with_body("<workbook/>"), "is broken, or is not a Word file"),
        (lambda: with_body("<document><body>"), "is broken"),
        (lambda: with_body(f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><a>&e10;</a>'), "is broken"),
        (lambda: with_body(" " * (limits.MAX_UNZIPPED_BYTES + 1)), "unzips to more than 50 MiB"),
        (lambda: word_file(word_document()), "has no text that a reader can see"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, why):
    with pytest.raises(Problem) as raised:
        read(make())
    assert raised.value.cause == why
