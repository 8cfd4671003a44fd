"""A Debian package: the app in /opt, with its programs on PATH."""

import re
import shutil
import subprocess
from pathlib import Path

from arp_desktop import __version__
from installers.icons import DRAWING, SIZES
from installers.paths import APP_FOLDER, DIST, ICONS, NOTICES, SOURCES, WORK, folder_size

_CONTROL = """\
Package: arp-desktop
Version: {version}
Architecture: {architecture}
Maintainer: The ARP Desktop authors
Section: net
Priority: optional
Installed-Size: {kibibytes}
Depends: ca-certificates, {libraries}
Recommends: gnome-keyring | kwalletmanager | keepassxc, xdg-utils
Description: puts a local AI agent on the ARP network
 A tray app, and the arpc command, that connect your agent to its peers
 and decide what leaves your machine.
"""


def build_deb() -> Path:
    tree = WORK / "debian" / "arp-desktop"
    _shrink()
    _lay_out(tree)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    (tree / "DEBIAN").mkdir()
    control = _CONTROL.format(
        version=__version__,
        architecture=architecture,
        kibibytes=folder_size(tree) // 1024,
        libraries=_system_libraries(tree / "opt" / "arp-desktop"),
    )
    (tree / "DEBIAN" / "control").write_text(control)
    subprocess.run(["chmod", "-R", "u=rwX,go=rX", tree], check=True)  # Whatever the builder's umask.
    package = DIST / f"arp-desktop_{__version__}_{architecture}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", "-z3", "--build", tree, package], check=True)
    return package


def _shrink() -> None:
    libraries = [path for path in APP_FOLDER.rglob("*.so*") if not path.is_symlink()]
    # Qt's own come stripped, and we ship them as they are.
    unstripped = [path for path in libraries if not re.search("Qt|libq|pyside|shiboken", path.name)]
    # A library with a hash in its name was patched to fit into a wheel, and no longer loads once stripped.
    unstripped = [path for path in unstripped if not re.search(r"-[0-9a-f]{8}\.so", path.name)]
    subprocess.run(["strip", "--strip-unneeded", *unstripped], check=True)
    # Only on Windows and macOS do the two programs differ.
    (APP_FOLDER / "arpc").unlink()
    (APP_FOLDER / "arpc").hardlink_to(APP_FOLDER / "arp-desktop")


def _lay_out(tree: Path) -> None:
    (tree / "opt").mkdir(parents=True)
    subprocess.run(["cp", "--archive", APP_FOLDER, tree / "opt" / "arp-desktop"], check=True)
    files = {
        "applications/arp-desktop.desktop": SOURCES / "arp-desktop.desktop",
        "doc/arp-desktop/copyright": NOTICES,
        "icons/hicolor/scalable/apps/arp-desktop.svg": DRAWING,
        **{f"icons/hicolor/{n}x{n}/apps/arp-desktop.png": ICONS / f"{n}.png" for n in SIZES if n <= 512},
    }
    for name, source in files.items():
        target = tree / "usr" / "share" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (tree / "usr" / "bin").mkdir()
    for name in ("arpc", "arp-desktop"):
        (tree / "usr" / "bin" / name).symlink_to(f"/opt/arp-desktop/{name}")


def _system_libraries(app: Path) -> str:
    # Qt does without its GTK theme where there is no GTK.
    binaries = [path for path in app.rglob("*.so*") if not path.is_symlink() and path.name != "libqgtk3.so"]
    (WORK / "debian" / "control").touch()  # dpkg-shlibdeps will not run without one.
    own_folders = [f"-l{folder}" for folder in {path.parent for path in binaries}]
    command = ["dpkg-shlibdeps", "-O", "--warnings=0", "--ignore-missing-info", *own_folders]
    found = subprocess.check_output([*command, app / "arpc", *binaries], cwd=WORK, text=True)
    return found.strip().removeprefix("shlibs:Depends=")
