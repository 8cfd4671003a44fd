"""The token with which an agent proves itself to the gateway."""

import hashlib

from arp_desktop.protocol.keys import PrivateKey

MAX_CLOCK_SKEW_S = 300


def bearer_digest(did: str, milliseconds: int) -> bytes:
    return hashlib.sha256(f"arp-cloud-ws:{did}:{milliseconds}".encode()).digest()


def make_bearer(did: str, key: PrivateKey, now: float) -> str:
    milliseconds = int(now * 1000)
    return f"{milliseconds}.{key.sign(bearer_digest(did, milliseconds))}"
