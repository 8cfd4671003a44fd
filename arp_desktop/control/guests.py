"""An agent that is online for as long as `arpc connect` runs. No file or keychain entry changes."""

from arp_desktop.control.answerers import AnswererChoice
from arp_desktop.control.command import Command
from arp_desktop.control.status import AgentStatus


class ConnectGuest(Command[AgentStatus], frozen=True, kw_only=True):
    """Returns once the first dial has succeeded or failed. What is None comes from the folder."""

    folder: str
    handoff: str | None = None
    answerer: AnswererChoice | None = None
    gateway_ws_url: str | None = None


class KeepGuest(Command[None], frozen=True):
    """Never returns. The guest leaves when the caller hangs up."""

    folder: str
