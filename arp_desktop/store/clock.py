"""The time that has certainly come, for what cannot be undone: this computer's clock may be years ahead."""

import time
from sqlite3 import Connection as Sql

import msgspec

from arp_desktop.store import settings
from arp_desktop.store.database import Database

# With no other clock to ask, a reading is believed once the host has run this long and it was not taken back.
BELIEVED_AFTER_S = 86400

_SETTING = "clock.v1"
_NEWEST_ON_RECORD = """SELECT coalesce(
    (SELECT at FROM audit ORDER BY id DESC LIMIT 1),
    (SELECT max(json_extract(CAST(record AS TEXT), '$.created_at')) FROM connections)
)"""


class _Saved(msgspec.Struct):
    trusted: float
    # A reading of this computer's clock, and how long the host has run since.
    reading: float
    held_s: float = 0


class TrustedClock:
    """A clock that never jumps ahead with this computer's. Running time and a gateway's time move it on."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._state = settings.load(db, _SETTING, _Saved) or _Saved(_newest_on_record(db.reader), time.time())
        self._counted_to = time.monotonic()

    def now(self) -> float:
        return min(time.time(), self._state.trusted + time.monotonic() - self._counted_to)

    def hear(self, gateway_time: float) -> None:
        """Sets the time from a gateway's own clock. Either clock may be ahead, so the earlier one counts."""
        self._count_running_time()
        self._state.trusted = min(gateway_time, time.time())

    async def save(self) -> None:
        self._count_running_time()
        await settings.save(self._db, _SETTING, self._state)

    def _count_running_time(self) -> None:
        state, wall, counted_to = self._state, time.time(), time.monotonic()
        ran_s, self._counted_to = counted_to - self._counted_to, counted_to
        state.trusted += ran_s
        state.held_s += ran_s
        if wall < state.reading:
            state.reading, state.held_s = wall, 0
        elif state.held_s >= BELIEVED_AFTER_S:
            state.trusted = max(state.trusted, state.reading + state.held_s)
            state.reading, state.held_s = wall, 0
        state.trusted = min(state.trusted, wall)


def _newest_on_record(sql: Sql) -> float:
    """Returns the latest stored time, or now in a new home, which has nothing to lose to a wrong clock."""
    (newest,) = sql.execute(_NEWEST_ON_RECORD).fetchone()
    return float(newest or time.time())
