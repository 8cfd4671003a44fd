"""Hearing from the system when something changes in a folder."""

import asyncio
import sys
import threading
from collections.abc import Callable, Collection

# Linux needs a watch for each folder. Naming them spares vendored folders, and whatever links lead to.
WATCHES_EACH_FOLDER = sys.platform == "linux"
_STEP_MS = 250
_LONGEST_BURST_MS = 750


class Watch:
    """Calls `changed` with the paths that did, or `failed` once, on the loop that made it."""

    def __init__(self, changed: Callable[[set[str]], None], failed: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._changed = changed
        self._failed = failed
        self._stopping = threading.Event()

    async def start(self, folders: Collection[str]) -> None:
        """Returns once changes are heard. Raises OSError when the system has no watches left."""
        from watchfiles._rust_notify import RustNotify

        # `watchfiles.watch` does not say when it has begun to listen.
        notify = await asyncio.to_thread(
            RustNotify,
            list(folders),
            debug=False,
            force_polling=False,
            poll_delay_ms=0,
            recursive=not WATCHES_EACH_FOLDER,
            ignore_permission_denied=False,
        )

        def listen() -> None:
            with notify:
                try:
                    while isinstance(
                        heard := notify.watch(_LONGEST_BURST_MS, _STEP_MS, 0, self._stopping), set
                    ):
                        self._tell(self._changed, {path for _, path in heard})
                except (OSError, RuntimeError):
                    self._tell(self._failed)

        threading.Thread(target=listen, name="watch", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _tell(self, listener: Callable[..., None], *news: object) -> None:
        if not self._stopping.is_set():
            self._loop.call_soon_threadsafe(listener, *news)
