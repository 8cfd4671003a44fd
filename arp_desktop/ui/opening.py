"""Handing an address or a file to the program that the desktop has for it."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from arp_desktop.errors import Problem
from arp_desktop.ui.session import Session


def open_in_browser(session: Session, url: str) -> None:
    if not QDesktopServices.openUrl(QUrl(url)):
        QApplication.clipboard().setText(url)
        remedy = "The address is on the clipboard. Paste it into a browser."
        session.report(Problem("No browser could be opened.", remedy))


def open_path(session: Session, path: Path) -> None:
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
        session.report(Problem("No program on this computer could open it.", f"It is at {path}."))
