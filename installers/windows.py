"""A Windows installer that needs no administrator."""

import subprocess
from pathlib import Path

from arp_desktop import __version__
from installers.paths import APP_FOLDER, DIST, ICONS, NOTICES, SOURCES


def build_windows_installer() -> Path:
    installer = DIST / f"arp-desktop-{__version__}-windows-setup.exe"
    values = {
        "VERSION": __version__,
        "APP_FILES": APP_FOLDER / "*",
        "ICON": ICONS / "app.ico",
        "NOTICES": NOTICES,
        "OUTPUT": installer,
    }
    defines = [f"-D{name}={value}" for name, value in values.items()]
    subprocess.run(["makensis", "-V2", "-WX", *defines, SOURCES / "windows.nsi"], check=True)
    return installer
