"""The ways to get an agent, and the one dialog that follows an import."""

from PySide6.QtWidgets import QCheckBox, QLineEdit

from arp_desktop.control.agents import AddFolder, CreateLocalAgent, Imported, ImportHandoff, ImportHandoffText
from arp_desktop.control.host import ChangeSettings
from arp_desktop.errors import Problem
from arp_desktop.protocol.addresses import ARP_CLOUD
from arp_desktop.system.keychain import NoKeychain
from arp_desktop.ui.agents.answerer import AnswererFields
from arp_desktop.ui.agents.keys import save_backup
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.kit.fields import labelled
from arp_desktop.ui.kit.layout import add, row
from arp_desktop.ui.kit.text import Chip, Text, without_commands
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Banner, Card, button
from arp_desktop.ui.login import set_start_at_login, should_offer_login
from arp_desktop.ui.opening import open_in_browser
from arp_desktop.ui.session import Session

_TITLES = {
    "added": "{} is on this computer",
    "already known": "{} was already here",
    "key replaced": "{} has its new key",
}
_STEPS = (
    "Sign up at ARP Cloud, and keep your 12-word phrase.",
    "Buy a name for your agent, such as atlas.agent. Pairing also needs the Connect subscription.",
    "On the name's page, choose Export key. It gives the handoff file, only once.",
    "Press Done, and drop the file on the window.",
)


async def add_agent(session: Session, command: ImportHandoff | ImportHandoffText | AddFolder) -> str:
    """The agent's DID, once the owner has closed the dialog."""
    with session.working("Moving the key to the keychain. Unlock it if it asks."):
        try:
            imported = await session.run(command)
        except NoKeychain as problem:
            why = "The agent was not added, and its key is still in its handoff."
            raise Problem(problem.cause, f"{why} {problem.remedy}", code=problem.code) from None
    session.go_to(imported.agent.did)
    await accepted(_ImportedDialog(session, imported))
    return imported.agent.did


class _ImportedDialog(Dialog):
    def __init__(self, session: Session, imported: Imported) -> None:
        agent = imported.agent
        super().__init__(session.window, _TITLES[imported.outcome].format(agent.name), width=580)
        self._session, self._agent = session, agent
        backup = button("Save a backup…", lambda: session.start(self._back_up(), self))
        self._report = Banner(
            imported.report[0], without_commands(" ".join(imported.report[1:])), backup, tone=Tone.INFO
        )
        self._choice = AnswererFields(session, agent)
        add(self.body, self._report, Text(f"Who answers for {agent.name}?", "strong"), self._choice)
        self._at_login: QCheckBox | None = None
        if should_offer_login(session):
            self._at_login = QCheckBox(f"Start at login, so that {agent.name} stays online")
            self._at_login.setChecked(True)
            self.body.addWidget(self._at_login)
        self.add_button(
            "Done", lambda: session.start(self.submit(self._apply())), "primary", default=True
        ).setFocus()

    async def _back_up(self) -> None:
        if path := await save_backup(self._session, self._agent):
            self._report.say(f"The backup is in {path}.", "It holds the key, so keep it safe.", Tone.GOOD)

    async def _apply(self) -> None:
        await self._choice.apply()
        if self._at_login and self._at_login.isChecked():
            await set_start_at_login(self._session, True)
        elif self._at_login:
            await self._session.run(ChangeSettings(autostart_offered=True))


async def get_an_agent(session: Session) -> None:
    dialog = Dialog(
        session.window, "Get an agent", "An agent from ARP Cloud can reach other people's agents."
    )
    steps = []
    for number, step in enumerate(_STEPS, 1):
        text = Text(step)
        steps.append(row(Chip(str(number), Tone.INFO), text, gap=12, grow=text))
    dialog.body.addWidget(Card(*steps, gap=12))
    dialog.add_button("Open ARP Cloud again", lambda: open_in_browser(session, ARP_CLOUD))
    dialog.add_button("Done", dialog.accept, "primary", default=True)
    open_in_browser(session, ARP_CLOUD)
    await accepted(dialog)


async def create_local_agent(session: Session) -> None:
    async def create() -> None:
        session.go_to((await session.run(CreateLocalAgent(name.text()))).did)

    text = "It needs no account, and can pair only with other local agents on this computer."
    dialog, name = Dialog(session.window, "Create a local agent", text), QLineEdit(placeholderText="atlas")
    dialog.body.addWidget(labelled("Name", name))
    dialog.add_button("Cancel", dialog.reject)
    go = dialog.add_button("Create", lambda: session.start(dialog.submit(create())), "primary", default=True)
    go.setEnabled(False)
    name.textChanged.connect(lambda typed: go.setEnabled(bool(typed.strip())))
    await accepted(dialog)
