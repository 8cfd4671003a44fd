"""The LGPL, and the GPL that it adds to. Both must go with Qt, whose wheels carry neither."""

import ssl
from pathlib import Path
from urllib.request import urlopen

import truststore

DEBIAN_FOLDER = Path("/usr/share/common-licenses")
GNU_FOLDER = "https://www.gnu.org/licenses"


def gnu_licences() -> dict[str, str]:
    """By title."""
    titles = {"LGPL-3": "GNU LESSER GENERAL PUBLIC LICENSE", "GPL-3": "GNU GENERAL PUBLIC LICENSE"}
    texts = {}
    for name, title in titles.items():
        copy = DEBIAN_FOLDER / name
        text = (copy.read_bytes() if copy.is_file() else _download(name)).decode(errors="replace")
        if not " ".join(text.split()).startswith(f"{title} Version 3"):
            raise SystemExit(f"What was found for {name} is not that licence, so Qt cannot be bundled.")
        texts[f"{title}, version 3"] = text
    return texts


def _download(name: str) -> bytes:
    url = f"{GNU_FOLDER}/{name.lower()}.0.txt"
    try:
        with urlopen(url, timeout=60, context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as answer:
            return bytes(answer.read())
    except OSError as error:
        raise SystemExit(f"{url} cannot be fetched ({error}), and Qt cannot be bundled without it.") from None
