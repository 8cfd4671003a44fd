"""The strip under the demo's window that tells the story, a step at a time."""

from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtWidgets import QFrame

from arp_desktop.control.events import ConnectionChanged
from arp_desktop.demo.story import QUESTION, Story
from arp_desktop.ui.kit.layout import column, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import MARGIN, TIGHT, WIDE
from arp_desktop.ui.kit.widgets import Busy, button
from arp_desktop.ui.session import Session

Step = Callable[[], Coroutine[Any, Any, None]]


class Guide(QFrame):
    def __init__(self, session: Session, story: Story) -> None:
        super().__init__()
        self.setProperty("kind", "guide")
        self._session, self._story = session, story
        self._link = ""
        self._progress, self._title, self._text = Text(kind="muted"), Text(kind="heading"), Text()
        self._busy, self._button = Busy(), button("", lambda: session.start(self._go_on()), "primary")
        words = column(self._progress, self._title, self._text, gap=TIGHT)
        layout = column(row(words, self._button, gap=MARGIN, grow=words), self._busy, gap=TIGHT)
        layout.setContentsMargins(MARGIN, WIDE, MARGIN, TIGHT * 2)
        self.setLayout(layout)
        self._step = 0
        self._say(
            1,
            "Atlas follows Anna's folder. Bob's agent Mythos has a question.",
            "As Anna, offer project alpha. Then approve it as Bob. The demo keeps nothing.",
            "Invite Mythos",
            self._invite,
        )
        session.listen(ConnectionChanged, lambda _: session.start(self._see_if_paired()), self)
        session.start(self._show_notes())

    def _say(self, step: int, title: str, text: str, label: str, then: Step) -> None:
        self._step, self._then = step, then
        self._progress.setText(f"Demo · step {step} of 5")
        self._title.setText(title)
        self._text.setText(text)
        self._button.setText(label)

    async def _go_on(self) -> None:
        with self._busy.during(self._button):
            await self._then()

    async def _show_notes(self) -> None:
        self._session.go_to(self._story.atlas, "Notes")
        self._button.setFocus()

    async def _invite(self) -> None:
        # The app opens the approval dialog, as for any invitation between two of its agents.
        self._link = await self._story.invite()
        title, text = "Now you are Bob.", "Read what Mythos will be able to ask, and approve the invitation."
        self._say(2, title, text, "Show the invitation", self._show_invitation)

    async def _show_invitation(self) -> None:
        from arp_desktop.ui.pairing.flows import open_link

        if prompts := self._session.prompts.waiting:
            self._session.prompts.bring_forward(prompts[0])
        else:
            self._session.start(open_link(self._session, self._link, by_hand=True))

    async def _see_if_paired(self) -> None:
        if await self._story.is_paired() and self._step < 3:
            text = "Mythos may search, read and ask about project alpha, and nothing else."
            self._say(3, "They are paired.", text, "Ask about alpha", self._ask_about_alpha)
            self._button.setFocus()

    async def _ask_about_alpha(self) -> None:
        reply = await self._story.ask("alpha")
        if reply.denial:
            self._text.setText(f"It was denied: {reply.denial}")
        else:
            title = f"Mythos asked “{QUESTION}”, and got the passage."
            text = f"{await self._story.held_back()} To Mythos, that does not exist.".strip()
            self._say(4, title, text, "Ask about beta", self._ask_about_beta)
        self._session.go_to(reply.entry.agent, "Activity", reply.entry.id)

    async def _ask_about_beta(self) -> None:
        reply = await self._story.ask("beta")
        title = f"Mythos asked about beta, and was {'denied' if reply.denial else 'answered'}."
        outcome = (
            "Anna has not shared beta, so no note left Atlas."
            if reply.denial
            else "Activity shows what left."
        )
        text = f"{outcome} Look around, or close the demo and add an agent of your own."
        self._say(5, title, text, "Close the demo", self._close)
        self._session.go_to(reply.entry.agent, "Activity", reply.entry.id)

    async def _close(self) -> None:
        self._session.host.stop_requested.set()
