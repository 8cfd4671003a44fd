"""For a page that refreshes often: listing connections reads all of Activity and counts the notes."""

from PySide6.QtCore import QObject

from arp_desktop.control.connections import ConnectionView, ListConnections
from arp_desktop.control.events import ConnectionChanged
from arp_desktop.ui.session import Session


class KnownConnections:
    def __init__(self, session: Session, owner: QObject) -> None:
        self._session = session
        self._by_agent: dict[str, tuple[ConnectionView, ...]] = {}
        session.listen(ConnectionChanged, self._outdate, owner)

    async def of(self, agent: str) -> tuple[ConnectionView, ...]:
        """As of the last change to any connection."""
        known = self._by_agent
        if agent not in known:
            known[agent] = await self._session.run(ListConnections(agent))
        return known[agent]

    def _outdate(self, event: ConnectionChanged) -> None:
        # A new one, so that a listing which is under way lands in the old.
        self._by_agent = {}
