"""Backing up an agent's key, and removing the agent with it."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox

from arp_desktop.control.agents import ExportHandoff, RemoveAgent
from arp_desktop.control.status import AgentStatus
from arp_desktop.protocol.names import domain
from arp_desktop.system.files import write_text
from arp_desktop.ui.kit.dialogs import Dialog, accepted, choose_save_path, tell
from arp_desktop.ui.kit.layout import add
from arp_desktop.ui.kit.tab_order import tab_in_reading_order
from arp_desktop.ui.kit.theme import Tone
from arp_desktop.ui.kit.widgets import Banner, button
from arp_desktop.ui.session import Session


async def save_backup(session: Session, agent: AgentStatus) -> Path | None:
    name = f"{domain(agent.did)}.arp-handoff.json"
    if path := await choose_save_path(session.window, f"Save a backup of {agent.name}", name):
        write_text(path, await session.run(ExportHandoff(agent.did)), private=True)
    return path


async def remove_agent(session: Session, agent: AgentStatus) -> None:
    async def back_up() -> None:
        if path := await save_backup(session, agent):
            warning.say(
                f"The backup is in {path}.", "Drop it on this window to get the agent back.", Tone.GOOD
            )

    async def remove() -> None:
        kept_for.extend((await session.run(RemoveAgent(agent.root, delete_key.isChecked()))).key_kept_for)

    kept_for: list[str] = []
    text = "It stops answering its peers. Its notes and activity stay on this computer."
    dialog = Dialog(session.window, f"Remove {agent.name}?", text, width=540)
    delete_key = QCheckBox("Delete its key from the keychain", dialog)
    delete_key.setVisible(bool(agent.did))
    if agent.did:
        backup = button("Save a backup…", lambda: session.start(back_up(), dialog))
        warning = Banner("Save a backup first.", "The keychain may hold the only copy of its key.", backup)
        add(dialog.body, warning, delete_key)
    dialog.add_button("Cancel", dialog.reject).setFocus()
    dialog.add_button("Remove", lambda: session.start(dialog.submit(remove())), "danger")
    tab_in_reading_order(dialog)
    await accepted(dialog)
    if kept_for:
        why = f"It is also used from {' and '.join(kept_for)}."
        await tell(session.window, f"The keychain keeps {agent.name}'s key.", why)
