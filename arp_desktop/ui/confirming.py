"""The click that another program's command waits for, when it would widen access."""

from arp_desktop.control.command import Confirmation
from arp_desktop.ui.kit.dialogs import Prompt, program_banner
from arp_desktop.ui.session import Session


async def ask_owner(session: Session, confirmation: Confirmation) -> bool:
    from arp_desktop.ui.pairing.flows import confirm_pairing

    if (approved := await confirm_pairing(session, confirmation)) is not None:
        return approved
    prompt = Prompt[bool](confirmation.question)
    prompt.body.addWidget(program_banner())
    if confirmation.details:
        prompt.add_text("\n".join(confirmation.details))
    prompt.add_choice("Deny", False, allows=False)
    prompt.add_choice(confirmation.verb, True, allows=True, kind="primary")
    return bool(await session.prompts.ask(prompt))
