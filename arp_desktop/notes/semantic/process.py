"""Asking the model. It runs in a child process, which starts when needed and ends when idle."""

import subprocess
import threading
import time
from array import array
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from arp_desktop.errors import Problem
from arp_desktop.system.programs import start_child
from arp_desktop.wording import storable

# The frozen app has no `-m`, so its launcher looks for this.
FROZEN_SWITCH = "--embed"
IDLE_S = 60.0
LONGEST_ANSWER_S = 20.0
# After a failure nothing is tried for this long, so that each search does not wait for another.
RETRY_AFTER_S = 60.0


class Embed(msgspec.Struct, tag=True):
    """The answer is a vector for each text."""

    texts: Sequence[str]
    # Then a text in a language that the model does not know gets an empty one.
    only_english: bool


class Compare(msgspec.Struct, tag=True):
    """The answer is the cosine between `vector` and each of `others`, as 32-bit floats in one value."""

    vector: bytes
    # One after the other.
    others: bytes


class ModelFailed(Problem):
    pass


class ModelProcess:
    """Its methods block, and may be called from any thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn = threading.RLock()
        self._child: subprocess.Popen[bytes] | None = None
        self._last_use = self._retry_at = 0.0
        self._fixed: dict[tuple[str, ...], bytes] = {}
        # Why the last request failed. Empty if it did not.
        self.trouble = ""

    def embed(self, texts: Sequence[str], *, only_english: bool = False) -> list[bytes]:
        return self._ask(Embed(list(map(storable, texts)), only_english))

    def compare(self, vector: bytes, others: bytes) -> Sequence[float]:
        return array("f", self._ask(Compare(vector, others))[0])

    def embed_fixed(self, texts: tuple[str, ...]) -> bytes:
        """The vectors of texts that never change, in a row. They are made once, and outlast the child."""
        if texts not in self._fixed:
            self._fixed[texts] = b"".join(self.embed(texts))
        return self._fixed[texts]

    def reset(self) -> None:
        """Ends the child, and lets the next request start another at once."""
        if child := self._child:
            child.kill()
        with self._turn:
            self._end()
            self.trouble, self._retry_at = "", 0.0

    def _ask(self, request: Embed | Compare) -> list[bytes]:
        with self._turn:
            if time.monotonic() < self._retry_at:
                raise ModelFailed(self.trouble)
            try:
                answer = self._exchange(self._running(), msgspec.json.encode(request))
            except (OSError, Problem, msgspec.DecodeError):
                self._end()
                cause = "could not be run" if self._folder.exists() else "is not on this computer"
                self.trouble = f"The model for search by meaning {cause}."
                self._retry_at = time.monotonic() + RETRY_AFTER_S
                raise ModelFailed(self.trouble) from None
            self.trouble, self._last_use = "", time.monotonic()
            return answer

    def _running(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            self._end()
            self._child = start_child(f"{__package__}.child", FROZEN_SWITCH, str(self._folder))
            threading.Thread(target=self._end_when_idle, args=(self._child,), daemon=True).start()
        return self._child

    def _exchange(self, child: subprocess.Popen[bytes], line: bytes) -> list[bytes]:
        assert child.stdin and child.stdout
        deadline = threading.Timer(LONGEST_ANSWER_S, child.kill)
        deadline.start()
        try:
            child.stdin.write(line + b"\n")
            child.stdin.flush()
            return msgspec.json.decode(child.stdout.readline(), type=list[bytes])
        finally:
            deadline.cancel()

    def _end_when_idle(self, child: subprocess.Popen[bytes]) -> None:
        wait_s = IDLE_S
        while wait_s > 0:
            time.sleep(wait_s)
            with self._turn:
                if self._child is not child:
                    return
                if (wait_s := self._last_use + IDLE_S - time.monotonic()) <= 0:
                    self._end()

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            # Leaving the block closes its pipes and waits for it.
            with suppress(OSError), child:
                pass
