"""Deciding on the projects that an assistant suggested for the notes that it saved."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit

from arp_desktop.control.notes import Relabel, Retag
from arp_desktop.control.suggestions import DismissSuggestion, ListSuggestions, Suggestion
from arp_desktop.notes.wording import shared_with
from arp_desktop.ui.kit.dialogs import ALLOW_ENABLED_AFTER_MS, Dialog, accepted
from arp_desktop.ui.kit.text import plain
from arp_desktop.ui.session import Session


async def review_suggestions(session: Session, agent: str) -> None:
    """Shows each suggestion in turn, until the owner puts the rest off."""
    for suggestion in await session.run(ListSuggestions(agent)):
        if not await _decide(session, agent, suggestion):
            return


async def _decide(session: Session, agent: str, suggestion: Suggestion) -> bool:
    note, project = suggestion.note, suggestion.project
    dialog = Dialog(
        session.window,
        f"Put this note in project {project}?",
        f"An assistant saved it as private. Project {project} is {shared_with(suggestion.shared_with)}.",
        width=560,
    )
    text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    text.setAccessibleName("The note's text")
    text.setPlainText(plain(note.text))
    dialog.body.addWidget(text)
    dismiss, retag = DismissSuggestion(agent, note.id), Retag(agent, (note.id,), Relabel(project=project))
    dialog.add_button("Later", dialog.reject, default=True)
    dialog.add_button("Keep it private", lambda: session.start(dialog.submit(session.run(dismiss))))
    share = dialog.add_button(
        "Put it in the project", lambda: session.start(dialog.submit(session.run(retag))), "primary"
    )
    # It opens where the last one was, so a double click would share a note unread.
    share.setEnabled(False)
    QTimer.singleShot(ALLOW_ENABLED_AFTER_MS, share, lambda: share.setEnabled(True))
    return await accepted(dialog)
