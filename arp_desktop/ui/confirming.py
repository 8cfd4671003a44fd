"""Asking the owner before a command widens access or erases something. Its handler words the question."""

from PySide6.QtWidgets import QWidget

from arp_desktop.control.command import Confirmation
from arp_desktop.control.confirming import C, GetQuestion
from arp_desktop.control.pairing import AcceptConfirmation, InviteConfirmation
from arp_desktop.ui.kit.dialogs import Prompt, confirm, program_banner
from arp_desktop.ui.session import Session


async def confirmed(
    session: Session, command: C, parent: QWidget | None = None, *, danger: bool = False
) -> C | None:
    """Asks the question of a command from the window, if it has one.

    Returns the command to run, or None if the owner cancelled.
    """
    if (asked := await session.run(GetQuestion.about(command))) is None:
        return command
    text = "\n".join(asked.details)
    agreed = await confirm(parent or session.window, asked.question, text, asked.verb, danger=danger)
    return asked.agreed_to(command) if agreed else None


async def ask_owner(session: Session, confirmation: Confirmation) -> bool:
    """Queues a prompt for a command from another program, and returns whether the owner allowed it."""
    if isinstance(confirmation, InviteConfirmation | AcceptConfirmation):
        from arp_desktop.ui.pairing.approve import confirmation_prompt

        return bool(await session.prompts.ask(confirmation_prompt(session, confirmation)))
    prompt = Prompt[bool](confirmation.question)
    prompt.body.addWidget(program_banner())
    if confirmation.details:
        prompt.add_text("\n".join(confirmation.details))
    prompt.add_choice("Deny", False, allows=False)
    prompt.add_choice(confirmation.verb, True, allows=True, kind="primary")
    return bool(await session.prompts.ask(prompt))
