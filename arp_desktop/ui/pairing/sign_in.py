"""Signing in with the recovery phrase."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from arp_desktop.control.pairing import GetAccount, SignIn
from arp_desktop.errors import Problem
from arp_desktop.protocol.names import domain
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.fields import labelled
from arp_desktop.ui.kit.layout import column, row
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.session import Session


class SignInDialog(Dialog):
    def __init__(self, session: Session, agent_did: str, parent: QWidget | None) -> None:
        text = (
            "Signing in lets you invite, approve and revoke here instead of in the browser. "
            "The phrase is not stored or sent. Only the key derived from it is kept, in the keychain."
        )
        super().__init__(parent, f"Sign in as the owner of {domain(agent_did)}", text, width=560)
        self._session, self._agent = session, agent_did
        self._phrase = QLineEdit(placeholderText="The 12 words from when you signed up")
        self._count, reveal = Text(kind="muted", wrap=False), QCheckBox("Show the words")
        self._console = QLineEdit(placeholderText="https://cloud.example.com")
        self._console_part = labelled("Address of your ARP Cloud console", self._console)
        phrase = column(labelled("Recovery phrase", self._phrase), row(reveal, self._count, grow=reveal))
        self.body.addLayout(phrase)
        self.body.addWidget(self._console_part)
        self._console_part.hide()
        self.add_button("Cancel", self.reject)
        self.add_button(
            "Sign in", lambda: session.start(self.submit(self._sign_in())), "primary", default=True
        )

        self._phrase.textChanged.connect(self._show_count)
        reveal.toggled.connect(self._reveal)
        self._reveal(False)
        self._phrase.setFocus()

    def _reveal(self, shown: bool) -> None:
        self._phrase.setEchoMode(QLineEdit.EchoMode.Normal if shown else QLineEdit.EchoMode.Password)

    def _show_count(self, typed: str) -> None:
        count = sum(any(map(str.isalpha, word)) for word in typed.split())
        self._count.setText(f"{count} of 12 words" if count else "")

    async def _sign_in(self) -> None:
        command = SignIn(phrase=self._phrase.text(), agent=self._agent, console=self._console.text().strip())
        try:
            await self._session.run(command)
        except Problem as problem:
            if problem.code != "console_unknown":
                raise
            self._console_part.show()
            self._console.setFocus()
            raise Problem(problem.cause, "Enter the address where you sign in to ARP Cloud.") from None


async def sign_in(session: Session, agent_did: str, parent: QWidget | None = None) -> bool:
    """Whether the owner is signed in afterwards."""
    account = await session.run(GetAccount(agent_did))
    return account.signed_in or await accepted(SignInDialog(session, agent_did, parent or session.window))
