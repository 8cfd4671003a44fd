"""Puts each waiting request to the owner, one at a time."""

import math
import time

from PySide6.QtCore import QTimer

from arp_desktop.activity_words import withheld_words
from arp_desktop.answer_words import notes_in
from arp_desktop.control.approvals import Approval, Choice, DecideApproval, ListApprovals
from arp_desktop.control.events import StatusChanged
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import display_name, domain
from arp_desktop.ui.kit.dialogs import Prompt
from arp_desktop.ui.kit.layout import add
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.widgets import Excerpt
from arp_desktop.ui.session import Session

_ALLOWING: dict[Choice, str] = {
    "always": "Always allow",
    "hour": "Allow for an hour",
    "once": "Allow once",
}


class ApprovalPrompt(Prompt[Choice]):
    def __init__(self, approval: Approval) -> None:
        agent = display_name(approval.agent)
        title = f"{domain(approval.peer)} asks {agent} to {approval.wants}"
        super().__init__(title, approval.why, width=560)
        self.approval = approval
        self.asked, self.would_send = Excerpt(1 if approval.would_send else 5), Excerpt(8)
        self._countdown = Text()
        add(self.body, self.asked, self.would_send, grow=self.would_send)
        self.asked.show_text("They asked", approval.asked)
        if approval.would_send:
            self.would_send.show_text(
                "This would be sent", approval.would_send, notes_in(approval.would_send)
            )
        if remarks := _remarks(approval, agent):
            add(self.body, Text("\n".join(remarks), "muted"))
        add(self.body, self._countdown)
        # Apart from the rest, so that a slip of the hand does not allow.
        self.buttons.insertWidget(0, self.add_choice("Deny", "deny", allows=False))
        for choice, label in _ALLOWING.items():
            if choice in approval.choices:
                self.add_choice(label, choice, allows=True)
        ticking = QTimer(self, interval=500)
        ticking.timeout.connect(self._count_down)
        ticking.start()
        self._count_down()

    def _count_down(self) -> None:
        minutes, seconds = divmod(max(0, math.ceil(self.approval.deadline - time.time())), 60)
        self._countdown.setText(f"If you do not answer, it is denied in {minutes}:{seconds:02}.")


def watch_approvals(session: Session) -> None:
    """Keeps a prompt open for each waiting request. One that was closed returns only by `show_approval`."""
    offered: set[int] = set()

    async def follow() -> None:
        waiting = [approval.id for approval in await session.run(ListApprovals())]
        for approval_id, prompt in _prompts(session).items():
            if approval_id not in waiting:
                prompt.finish(None)
        for approval_id in waiting:
            if approval_id not in offered:
                session.start(_ask(session, approval_id))
        offered.clear()
        offered.update(waiting)

    session.listen(StatusChanged, lambda _: session.start(follow()))
    session.start(follow())


def show_approval(session: Session, approval_id: int) -> None:
    """Brings a request's prompt to the front, which never counts as allowing it."""
    session.start(_ask(session, approval_id, forward=True))


async def _ask(session: Session, approval_id: int, *, forward: bool = False) -> None:
    approval = next((each for each in await session.run(ListApprovals()) if each.id == approval_id), None)
    if approval is None:
        if forward:
            raise Problem("That request is no longer waiting.", "Activity shows what became of it.")
    elif prompt := _prompts(session).get(approval_id):
        if forward:
            session.prompts.bring_forward(prompt)
    elif choice := await session.prompts.ask(ApprovalPrompt(approval), forward=forward):
        await session.run(DecideApproval(approval_id, choice))


def _prompts(session: Session) -> dict[int, ApprovalPrompt]:
    return {each.approval.id: each for each in session.prompts.waiting if isinstance(each, ApprovalPrompt)}


def _remarks(approval: Approval, agent: str) -> list[str]:
    remarks = []
    if approval.would_send is None:
        remarks.append(f"{agent} writes its reply only after you allow this, so it cannot be shown here.")
    if approval.withheld:
        remarks.append(withheld_words(approval.withheld))
    if "hour" in approval.choices:
        remarks.append("Allow it for longer, and requests like it are answered without showing you.")
    return remarks
