"""A handoff that comes as text, from a password manager for example."""

from arp_desktop.control.agents import Imported, ImportHandoffText
from arp_desktop.control.command import Confirmation
from arp_desktop.errors import Problem
from arp_desktop.owner.agents.importing import import_new
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.handoff import MAX_HANDOFF_BYTES, Handoff, parse_handoff
from arp_desktop.protocol.names import domain


async def _opening(workspace: Workspace, command: ImportHandoffText) -> Confirmation:
    identity = _handoff_in(command.text).identity
    question = f"Run {domain(identity.did)} on this computer?"
    return Confirmation(question, (f"Gateway: {identity.gateway_ws_url}",), "Add agent")


@handler(widening=_opening)
async def import_handoff_text(workspace: Workspace, command: ImportHandoffText) -> Imported:
    async with workspace.changing_agents:
        return await import_new(workspace, _handoff_in(command.text))


def _handoff_in(text: str) -> Handoff:
    if len(text) > MAX_HANDOFF_BYTES:
        raise Problem("That text is too long to be a handoff.", "Copy only the handoff.", code="bad_handoff")
    try:
        return parse_handoff(text.removeprefix("\ufeff"))
    except Problem as problem:
        cause = f"That text cannot be used as a handoff. {problem.cause}"
        raise Problem(cause, problem.remedy, code=problem.code) from None
