"""The licence notices of everything in the frozen app."""

import json
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from installers.gnu_licences import gnu_licences
from installers.paths import NOTICES, ROOT

# Qt's wheels carry no licence files.
_QT = """\
Copyright (C) The Qt Company Ltd. and other contributors.
Qt and PySide are used unmodified, under the GNU Lesser General Public License version 3,
which follows, with the General Public License that it adds to. They are separate shared libraries
in the app's folder, which you may replace. Their source is at https://download.qt.io.
The notices of the code within Qt are at https://doc.qt.io/qt-6/licenses-used-in-qt.html.
ICU, which comes with Qt on Linux, is Copyright (C) Unicode, Inc., under https://www.unicode.org/license.txt.
"""
# What is compiled into a wheel that does not carry its licence. Other sections have the licence's text.
_UNSTATED = {
    "selectolax": "Includes Lexbor, Copyright (C) Alexander Borisov, under the Apache License 2.0.",
    "google-re2": "Includes Abseil, Copyright (C) The Abseil Authors, under the Apache License 2.0.",
}
# Notices that a wheel keeps outside its metadata.
_ELSEWHERE = {"onnxruntime": ("onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt")}


def write_notices(bundled_files: Iterable[str]) -> None:
    bundled = {Path(file).resolve() for file in bundled_files if file}
    sections = {"ARP Desktop": _read(ROOT / "LICENSE"), "Python": _python_licence(), "Qt": _QT}
    sections |= gnu_licences()
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        if package.name != "arp-desktop" and not bundled.isdisjoint(_files(package)):
            sections[f"{package.name} {package.version}"] = "\n".join(_notices_of(package))
    text = "\n".join(f"{'=' * 78}\n{title}\n{'=' * 78}\n{body}\n" for title, body in sections.items())
    NOTICES.write_text(text, encoding="utf-8")


def _notices_of(package: Distribution) -> Iterator[str]:
    fields = package.metadata
    declared = fields.get_all("License-Expression") or fields.get_all("License") or []
    metadata = [file for file in _files(package) if ".dist-info" in str(file)]
    texts = [_read(file) for file in metadata if _is_licence(file)]
    texts += (_read(Path(str(package.locate_file(name)))) for name in _ELSEWHERE.get(package.name, ()))
    classifiers = [line for line in fields.get_all("Classifier") or [] if line.startswith("License ::")]
    if not (declared or texts or classifiers):
        raise SystemExit(f"{package.name} states no licence, so it cannot be bundled.")
    yield from [*(declared or classifiers), *texts]
    if package.name in _UNSTATED:
        yield _UNSTATED[package.name]
    for file in metadata:
        if file.name.endswith(".cyclonedx.json"):  # The Rust crates that are compiled into it.
            for crate in json.loads(_read(file)).get("components", []):
                terms = " ".join(licence.get("expression", "") for licence in crate.get("licenses", []))
                yield f"Includes {crate['name']} {crate['version']}: {terms}"


def _is_licence(file: Path) -> bool:
    # A wheel keeps the licences of what is compiled into it, under any name, in a folder.
    in_folder = ".dist-info/licenses/" in file.as_posix()
    return in_folder or bool(re.match(r"LICEN[CS]E|COPYING|NOTICE", file.name.upper()))


def _python_licence() -> str:
    folder = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    return _read(Path(folder, "LICENSE.txt"))


def _files(package: Distribution) -> list[Path]:
    return [Path(file.locate()).resolve() for file in package.files or []]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
