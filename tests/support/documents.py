"""Small PDF and Word files, written by hand so that a test can put anything in them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter


def pdf_text(text, x=72, y=700, size=11, font="Plain"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf_lines(*lines, y=700):
    return "".join(pdf_text(line, y=y - 14 * number) for number, line in enumerate(lines))


def pdf_file(*pages, page_entries="", form="", properties=None, xmp=None, password=None):
    """Pages and `form` are content streams. They may use /Form, /Clear and the hidden layer /Off."""

    def stream(content, entries=""):
        return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"

    def font(name):
        return f"<< /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"

    resources = f"""/Resources << /Font << /Plain {font("Helvetica")} /Bold {font("Helvetica-Bold")} >>
        /ExtGState << /Clear << /ca 0 >> >> /Properties << /Off 3 0 R >> /XObject << /Form 4 0 R >> >>"""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /OCProperties << /OCGs [3 0 R] /D << /OFF [3 0 R] >> >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] {resources} >>",
        "<< /Type /OCG /Name (Notes) >>",
        stream(form, "/Type /XObject /Subtype /Form /BBox [0 0 612 792]"),
    ]
    for page in pages:
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R {page_entries} >>")
        objects.append(stream(page))
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    draft = f"%PDF-1.7\n{body}trailer\n<< /Root 1 0 R /Size {len(objects) + 1} >>\nstartxref\n0\n%%EOF"

    writer = PdfWriter(clone_from=BytesIO(draft.encode("cp1252")))  # It adds the table of offsets.
    writer.add_metadata(properties or {})
    if xmp:
        writer.xmp_metadata = xmp.encode()
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(file := BytesIO())
    return file.getvalue()


def word_document(body="", styles=""):
    """Word's blank document, with this XML added."""
    document = docx.Document()
    spaces = f"""{nsdecls("w", "wp", "m")} xmlns:v="urn:schemas-microsoft-com:vml"
        xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" """
    document.element.body[:0] = list(parse_xml(f"<w:body {spaces}>{body}</w:body>"))
    document.styles.element.extend(list(parse_xml(f"<w:styles {spaces}>{styles}</w:styles>")))
    return document


def word_file(document):
    document.save(file := BytesIO())
    return file.getvalue()


def with_part(data, path, kind, xml):
    """The Word file with one more part, or with that part replaced."""
    with ZipFile(BytesIO(data)) as old:
        parts = {name: old.read(name).decode("latin-1") for name in old.namelist()}
    links = "word/_rels/document.xml.rels" if path.startswith("word/") else "_rels/.rels"
    link = f'<Relationship Id="added" Type="http://example.com/{kind}" Target="/{path}"/>'
    if path not in parts:
        parts[links] = parts[links].replace("</Relationships>", f"{link}</Relationships>")
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as new:
        for name, content in (parts | {path: xml}).items():
            new.writestr(name, content.encode("latin-1"))
    return file.getvalue()
