"""Backing up everything to one encrypted file, and restoring it."""

import time
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QLineEdit

from arp_desktop.control.backup import BackUp, BackupReport, Restore
from arp_desktop.errors import Problem
from arp_desktop.owner.backup.encryption import check_is_backup
from arp_desktop.ui.kit.dialogs import Dialog, accepted, choose_files, choose_save_path, confirm, tell
from arp_desktop.ui.kit.layout import add
from arp_desktop.ui.kit.widgets import labelled
from arp_desktop.ui.session import Session


async def back_up(session: Session) -> None:
    async def save() -> None:
        if passphrase.text() != again.text():
            raise Problem("The two passphrases differ.", "Type them again.")
        # The file dialog has asked already.
        reports.append(await session.run(BackUp(str(path), passphrase.text(), replace=True)))

    name = f"arp-{time.strftime('%Y-%m-%d')}.arpbackup"
    if not (path := await choose_save_path(session.window, "Back up everything", name)):
        return
    text = (
        f"{path.name} will hold your agents' keys, notes, connections and Activity. "
        "Without its passphrase nobody can open it, not even you."
    )
    dialog, reports = Dialog(session.window, "Choose a passphrase", text, width=520), list[BackupReport]()
    passphrase, again = _add_hidden_fields(dialog, "Passphrase", "Once more")
    dialog.add_button("Cancel", dialog.reject)
    dialog.add_button("Back up", lambda: session.start(dialog.submit(save())), "primary", default=True)
    if await accepted(dialog):
        await _report(session, "The backup is saved.", f"It is in {path}.", reports[0])


async def choose_and_restore(session: Session) -> None:
    if paths := await choose_files(session.window, "Choose a backup"):
        await restore(session, paths[0])


async def restore(session: Session, path: Path) -> None:
    async def run() -> None:
        command = Restore(str(path), passphrase.text())
        try:
            reports.append(await session.run(command))
        except Problem as problem:
            if problem.code != "would_replace":
                raise
            if await confirm(dialog, "Replace what is here?", str(problem), "Replace", danger=True):
                reports.append(await session.run(replace(command, replace=True)))

    check_is_backup(path)
    text = "Sharing stays paused until you resume it. Quit the app on the computer that it came from first."
    dialog, reports = Dialog(session.window, f"Restore {path.name}", text, width=520), list[BackupReport]()
    (passphrase,) = _add_hidden_fields(dialog, "Passphrase")
    dialog.add_button("Cancel", dialog.reject)
    dialog.add_button("Restore", lambda: session.start(dialog.submit(run())), "primary", default=True)
    if await accepted(dialog) and reports:
        session.go_to("")
        text = (
            f"Check the connections of {', '.join(reports[0].agents) or 'your agents'}, then resume sharing."
        )
        await _report(session, "The backup is restored.", text, reports[0])


def _add_hidden_fields(dialog: Dialog, *labels: str) -> list[QLineEdit]:
    def reveal(shown: bool) -> None:
        for field in fields:
            field.setEchoMode(QLineEdit.EchoMode.Normal if shown else QLineEdit.EchoMode.Password)

    fields, show = [QLineEdit() for _ in labels], QCheckBox("Show the passphrase")
    add(dialog.body, *map(labelled, labels, fields), show)
    show.toggled.connect(reveal)
    reveal(False)
    fields[0].setFocus()
    return fields


async def _report(session: Session, title: str, text: str, report: BackupReport) -> None:
    await tell(session.window, title, "\n\n".join([text, *report.remarks]))
