"""What the dialogs that change notes have in common."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from arp_desktop.control.command import Command
from arp_desktop.control.notes import Foreseen
from arp_desktop.ui.kit.dialogs import Dialog, accepted, confirm
from arp_desktop.ui.session import Session

T = TypeVar("T")


class FormDialog(Dialog, Generic[T]):
    def __init__(self, session: Session, title: str, text: str = "") -> None:
        super().__init__(session.window, title, text, width=520)
        self._session = session
        self._outcome: T | None = None
        self._working = False

    async def run(self, verb: str, act: Callable[[], Awaitable[T | None]]) -> T | None:
        """Stays open, with what was typed, until `act` gives a result. None when it is cancelled."""

        async def keep_outcome() -> None:
            self._working = True
            try:
                self._outcome = await act()
            finally:
                self._working = False

        async def submit() -> None:
            if not self._working and await self.attempt(keep_outcome()) and self._outcome is not None:
                self.accept()

        self.add_button("Cancel", self.reject)
        self.add_button(verb, lambda: self._session.start(submit(), self), "primary", default=True)
        await accepted(self)
        return self._outcome

    def reject(self) -> None:
        """Not while the change is being made, which closing would not take back."""
        if not self._working:
            super().reject()


async def may_share(session: Session, foresee: Command[Foreseen]) -> bool:
    """Asks first when a change would let someone see more."""
    foreseen = await session.run(foresee)
    if not foreseen.warnings:
        return True
    text = "\n".join(filter(None, (*foreseen.warnings, foreseen.hint)))
    return await confirm(session.window, "Let them see more?", text, "Share")
