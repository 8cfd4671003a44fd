"""Trust decisions. They come unasked, while the owner may be typing or clicking elsewhere."""

import asyncio
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton

from arp_desktop.ui.kit.dialogs import Dialog
from arp_desktop.ui.kit.widgets import Banner, ButtonKind

T = TypeVar("T")

ARMS_AFTER_MS = 800


def program_banner() -> Banner:
    text = "Go ahead only if you asked for this. A peer can talk an agent's model into running arpc."
    return Banner("A program on this computer sent this command.", text)


class Prompt(Dialog, Generic[T]):
    """Fill `body`, add choices, and `await session.prompts.ask(prompt)`. Closing it answers None."""

    def __init__(self, title: str, text: str = "", *, width: int = 520) -> None:
        super().__init__(None, title, text, width=width)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setWindowFlag(Qt.WindowType.WindowStaysOnTopHint)
        # The dialog itself holds the focus, so no key reaches a button before Tab does.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.finished.connect(lambda: self.finish(None))
        self._allowing: list[QPushButton] = []
        self._arming = QTimer(self, singleShot=True, interval=ARMS_AFTER_MS)
        self._arming.timeout.connect(lambda: self._arm(True))

    def add_choice(self, label: str, value: T, *, allows: bool, kind: ButtonKind = "normal") -> QPushButton:
        made = self.add_button(label, lambda: self.finish(value), kind)
        if allows:
            self.arm_late(made)
        return made

    def arm_late(self, allowing: QPushButton) -> None:
        """A button that allows something works only once the prompt has been in view for a moment."""
        allowing.setEnabled(False)
        self._allowing.append(allowing)

    def finish(self, value: T | None) -> None:
        """Also withdraws a prompt that is still in the queue."""
        if not self.answer.done():
            self.answer.set_result(value)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.setFocus()
        self._arm(False)
        self._arming.start()

    def _arm(self, armed: bool) -> None:
        for each in self._allowing:
            each.setEnabled(armed)


class Prompts:
    """Shows one prompt at a time, oldest first."""

    def __init__(self) -> None:
        self.waiting: list[Prompt[Any]] = []

    async def ask(self, prompt: Prompt[T], *, forward: bool = False) -> T | None:
        """The prompt is deleted at the caller's next await. Cancelling withdraws it."""
        self.waiting.append(prompt)
        self.waiting[0].show()
        if forward:
            self.bring_forward(prompt)
        try:
            return await prompt.answer
        finally:
            self.waiting.remove(prompt)
            prompt.hide()
            prompt.deleteLater()
            if self.waiting and not self.waiting[0].answer.done():
                self.waiting[0].show()

    def bring_forward(self, prompt: Prompt[Any]) -> None:
        """For when the owner asked to see it: it jumps the queue and takes the keyboard."""
        if prompt not in self.waiting:
            return
        if prompt is not self.waiting[0]:
            self.waiting[0].hide()
            self.waiting.remove(prompt)
            self.waiting.insert(0, prompt)
        prompt.show()
        prompt.raise_()
        prompt.activateWindow()
