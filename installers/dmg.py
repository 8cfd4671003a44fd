"""A macOS disk image, with the app beside a link to Applications."""

import platform
import shutil
import subprocess
from pathlib import Path

from arp_desktop import __version__
from installers.paths import DIST, MAC_APP, NOTICES, WORK


def build_dmg() -> Path:
    volume = WORK / "volume"
    volume.mkdir()
    subprocess.run(["ditto", MAC_APP, volume / MAC_APP.name], check=True)  # Keeps links and signatures.
    shutil.copy(NOTICES, volume)
    (volume / "Applications").symlink_to("/Applications")
    image = DIST / f"arp-desktop-{__version__}-macos-{platform.machine()}.dmg"
    options = ["-volname", "ARP Desktop", "-format", "UDZO", "-ov"]
    subprocess.run(["hdiutil", "create", *options, "-srcfolder", volume, image], check=True)
    return image
