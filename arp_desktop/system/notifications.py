"""Desktop notifications: plain text, and merged so that a flood becomes a few."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from arp_desktop.system.notification_service import NotificationService, notification_service

log = logging.getLogger(__name__)

GATHER_S = 0.3
# The pause before a topic is shown again triples each time.
FIRST_PAUSE_S = 4
LONGEST_PAUSE_S = 600
# Further topics of one kind share a notification.
MOST_TOPICS = 4
_DAEMON_TIMEOUT_S = 10
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Notification:
    # Those of one kind and about one thing merge.
    kind: str
    about: str
    title: str
    text: str
    on_click: Callable[[], object]
    # The title for several, with "{count}" in it.
    merged_title: str = ""


@dataclass
class _Topic:
    latest: Notification
    count: int = 0
    grew: asyncio.Event = field(default_factory=asyncio.Event)


class Notifier:
    def __init__(
        self, icon: Path, on_snooze: Callable[[], object], on_unshown: Callable[[Notification], object]
    ) -> None:
        """`on_unshown` is given each one, as merged, that nothing on this desktop would show."""
        self._icon, self._on_snooze, self._on_unshown = icon, on_snooze, on_unshown
        self._topics: dict[tuple[str, str], tuple[_Topic, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._service: NotificationService | None = None
        self._sending = asyncio.Lock()

    def post(self, notification: Notification) -> None:
        key = notification.kind, notification.about
        if key not in self._topics and sum(kind == key[0] for kind, _ in self._topics) >= MOST_TOPICS:
            key = notification.kind, ""
        if key not in self._topics:
            topic = _Topic(notification)
            task = asyncio.create_task(self._follow(key, topic))
            self._topics[key] = topic, task
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        topic = self._topics[key][0]
        topic.latest = notification
        topic.count += 1
        topic.grew.set()

    def withdraw(self, kind: str | None = None, about: str | None = None) -> None:
        """Take notifications off the screen and count afresh. A filter that is left out matches all."""
        for key in [key for key in self._topics if kind in (None, key[0]) and about in (None, key[1])]:
            self._topics.pop(key)[1].cancel()

    async def close(self) -> None:
        """Withdraw every notification, since one left behind would have nothing to open."""
        self.withdraw()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        await self._disconnect()

    async def _follow(self, key: tuple[str, str], topic: _Topic) -> None:
        shown, pause_s = None, FIRST_PAUSE_S
        try:
            await asyncio.sleep(GATHER_S)
            while topic.grew.is_set():
                topic.grew.clear()
                await self._clear(shown)
                shown = await self._show(key, topic)
                await asyncio.sleep(pause_s)
                pause_s = min(pause_s * 3, LONGEST_PAUSE_S)
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_PAUSE_S):
                        await topic.grew.wait()
            del self._topics[key]
        except asyncio.CancelledError:
            await self._clear(shown)
            raise

    async def _show(self, key: tuple[str, str], topic: _Topic) -> Hashable | None:
        """Show a topic's latest notification. Returns its identifier, or None if the desktop shows none."""
        latest, title = topic.latest, topic.latest.title
        if topic.count > 1 and latest.merged_title and key[1]:
            title = latest.merged_title.replace("{count}", str(topic.count))
        elif topic.count > 1:
            title = f"{title} (and {topic.count - 1} more)"

        def clicked() -> None:
            self.withdraw(*key)
            latest.on_click()

        async with self._sending:
            try:
                self._service = self._service or notification_service(self._icon)
                async with asyncio.timeout(_DAEMON_TIMEOUT_S):
                    return await self._service.show(
                        _printable(title), _printable(latest.text), clicked, self._on_snooze
                    )
            except Exception as error:  # Each system raises its own kinds.
                log.warning("Notification failed (%s)", type(error).__name__)
            await self._disconnect()
            self._on_unshown(replace(latest, title=title, on_click=clicked))
            return None

    async def _clear(self, identifier: Hashable | None) -> None:
        if self._service and identifier:
            try:
                async with asyncio.timeout(_DAEMON_TIMEOUT_S):
                    await self._service.clear(identifier)
            except Exception as error:
                log.info("A notification could not be taken back (%s)", type(error).__name__)

    async def _disconnect(self) -> None:
        service, self._service = self._service, None
        if service:
            # A connection that broke raises its error once more.
            with suppress(Exception):
                await service.aclose()


def _printable(text: str) -> str:
    shown = "".join(c if c.isprintable() else " " for c in text[:_MOST_CHARACTERS])
    return f"{shown}…" if len(text) > _MOST_CHARACTERS else shown
