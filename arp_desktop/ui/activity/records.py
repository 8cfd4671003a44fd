"""Looking after the record itself: how long content is kept, erasing it, and checking the chain."""

from PySide6.QtWidgets import QSpinBox

from arp_desktop.control.activity import EraseContent, VerifyActivity
from arp_desktop.control.host import ChangeSettings, GetSettings
from arp_desktop.control.status import AgentStatus
from arp_desktop.owner.hosting import MOST_CONTENT_DAYS
from arp_desktop.ui.kit.dialogs import Dialog, accepted, confirm, tell
from arp_desktop.ui.kit.layout import STRETCH, add, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.session import Session
from arp_desktop.wording import counted

_WHAT_STAYS = "Who asked, when, and what was decided all stay, and so does the chain. There is no undo."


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
    days = field.value()
    question = f"Erase content older than {counted(days, 'day')}?"
    if days >= before or await confirm(session.window, question, _WHAT_STAYS, "Erase", danger=True):
        await session.run(ChangeSettings(content_days=days))


async def erase_all(session: Session, agent: AgentStatus) -> None:
    question = f"Erase what was asked and answered in all of {agent.name}'s entries?"
    if await confirm(session.window, question, _WHAT_STAYS, "Erase", danger=True):
        await session.run(EraseContent(agent=agent.did))


async def verify(session: Session, agent: AgentStatus) -> None:
    checks = await session.run(VerifyActivity(agent.did))
    altered = any(check.intact is False for check in checks)
    title = "The record was altered" if altered else "No altered entry was found"
    await tell(session.window, title, "\n\n".join(check.report for check in checks))
