"""A Markdown, plain text, reStructuredText or Org note."""

import re

from arp_desktop.errors import Problem
from arp_desktop.notes.document import Document
from arp_desktop.notes.marks import marks_in_name, marks_in_properties, marks_in_text
from arp_desktop.policy.tiers import Tier


def read_text(text: str, name: str = "") -> Document:
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    if not text:
        raise Problem("is empty", "Give it some text.", code="bad_note")
    pairs = []
    if block := re.match(r"---\n(.*?)\n---(?:\n|$)", text, re.DOTALL):
        pairs, text = re.findall(r"(?m)^\s*([\w-]+): *(.*)", block[1]), text[block.end() :]
    fields = {key: value.strip('"') for key, value in pairs}
    stem = name.rpartition(".")[0]
    others = [pair for pair in pairs if pair[0] != "classification"]
    return Document(
        text=text,
        visible=re.sub(r"(?s)<!--.*?(?:-->|\Z)|%%.*?(?:%%|\Z)", "", text).strip(),
        title=fields.get("title", stem),
        names=(stem,) if stem else (),
        findings=(*marks_in_properties(others), *marks_in_text(text), *marks_in_name(stem)),
        project=fields.get("project"),
        tier=Tier.of(fields.get("classification")),
    )
