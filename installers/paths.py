"""Where a build reads and writes."""

from pathlib import Path

SOURCES = Path(__file__).parent
ROOT = SOURCES.parent
WORK = ROOT / "build" / "installer"
DIST = ROOT / "dist"

ICONS = WORK / "icons"
NOTICES = WORK / "NOTICES.txt"
FROZEN = WORK / "frozen"
APP_FOLDER = FROZEN / "arp-desktop"
MAC_APP = FROZEN / "ARP Desktop.app"


def folder_size(folder: Path) -> int:
    """In bytes, with hard links counted once."""
    files = (path.lstat() for path in folder.rglob("*") if not path.is_dir())
    return sum({file.st_ino: file.st_size for file in files}.values())
