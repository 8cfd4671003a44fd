"""The XML parts of a Word file."""

import posixpath
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from arp_desktop.notes.readers import limits

# Word wraps an encrypted .docx in the container of its old format.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


class Parts:
    """Tags and attributes lose their namespaces, which differ between Word's two dialects."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLD_CONTAINER):
            raise limits.refusal(
                "is encrypted" if _ENCRYPTED_STREAM in data else "is in Word's old format: save it as .docx"
            )
        try:
            self._zip = ZipFile(BytesIO(data))
        except BadZipFile:
            raise limits.refusal("is broken, or is not a Word file") from None
        self._entries = {entry.filename.lower(): entry for entry in self._zip.infolist()}
        self._unzipped = 0

    def paths(self, source: str, *kinds: str) -> list[str]:
        """Of the parts that `source` refers to as one of `kinds`. The file as a whole is the source ""."""
        folder, name = posixpath.split(source)
        return [
            posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
            for link in self.read(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.get("Type", "").rpartition("/")[2] in kinds
        ]

    def related(self, source: str, *kinds: str) -> Iterator[Element]:
        return map(self.read, self.paths(source, *kinds))

    def read(self, path: str) -> Element:
        """A part that is missing reads as an empty one."""
        if not (entry := self._entries.get(path.lower())):
            return Element("missing")
        self._unzipped += entry.file_size
        if self._unzipped > limits.MAX_UNZIPPED_BYTES:
            raise limits.refusal(f"unzips to more than {limits.MAX_UNZIPPED_BYTES // limits.MIB} MiB")
        try:
            with self._zip.open(entry) as part:
                root = fromstring(part.read(entry.file_size))
        except (BadZipFile, ParseError):
            raise limits.refusal("is broken") from None
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if element.keys():
                element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        return root


def value_of(element: Element | None, path: str, attribute: str = "val") -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else found.get(attribute)


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get("val") not in ("0", "false", "off")
