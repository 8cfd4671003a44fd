"""Looking after the record itself: how long content is kept, erasing it, and checking the chain."""

from PySide6.QtWidgets import QSpinBox

from arp_desktop.control.activity import EraseContent, VerifyActivity
from arp_desktop.control.host import ChangeSettings, GetSettings
from arp_desktop.control.status import AgentStatus
from arp_desktop.owner.hosting import MOST_CONTENT_DAYS
from arp_desktop.ui.confirming import confirmed
from arp_desktop.ui.kit.dialogs import Dialog, accepted, tell
from arp_desktop.ui.kit.layout import STRETCH, add, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.session import Session


async def change_retention(session: Session) -> None:
    before = (await session.run(GetSettings())).content_days
    text = "After this long, what was asked and what left are erased, for all your agents."
    dialog = Dialog(session.window, "How long to keep content", text)
    field = QSpinBox(minimum=1, maximum=MOST_CONTENT_DAYS, value=before)
    field.setAccessibleName("Days to keep content")
    add(dialog.body, row(field, Text("days", wrap=False), STRETCH))
    dialog.add_button("Cancel", dialog.reject)
    dialog.add_button("Save", dialog.accept, "primary", default=True)
    if not await accepted(dialog):
        return
    if command := await confirmed(session, ChangeSettings(content_days=field.value()), danger=True):
        await session.run(command)


async def erase_all(session: Session, agent: AgentStatus) -> None:
    if command := await confirmed(session, EraseContent(agent=agent.did), danger=True):
        await session.run(command)


async def verify(session: Session, agent: AgentStatus) -> None:
    checks = await session.run(VerifyActivity(agent.did))
    altered = any(check.intact is False for check in checks)
    title = "The record was altered" if altered else "No altered entry was found"
    await tell(session.window, title, "\n\n".join(check.report for check in checks))
