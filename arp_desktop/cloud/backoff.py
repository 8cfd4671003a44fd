"""How long to wait before trying the network, or a keychain that has not started, again."""

import random
import time

# A gateway restart or a change of Wi-Fi is over within this, and deserves a quick return.
SHORT_OUTAGE_S = 120
LONGEST_WAIT_S = 60


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._failures = 0
        self._failing_since = 0.0

    def next_wait_s(self) -> float:
        if not self._failures:
            self._failing_since = time.monotonic()
        self._failures += 1
        outage_s = time.monotonic() - self._failing_since
        if outage_s < SHORT_OUTAGE_S:
            ceiling = min(0.2 * self._failures**2, 2.0)
        else:
            ceiling = min(outage_s / 10, LONGEST_WAIT_S)
        return random.uniform(ceiling / 2, ceiling)
