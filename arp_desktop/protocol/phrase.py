"""An owner's key, from their recovery phrase."""

import re
import unicodedata

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from mnemonic import Mnemonic

from arp_desktop.errors import Problem
from arp_desktop.protocol.keys import PrivateKey

WORDS = 12


def owner_keys(phrase: str) -> tuple[PrivateKey, PrivateKey]:
    """Derives the owner's key for today's accounts, then for older ones. No Problem quotes a word."""
    entropy = _entropy(phrase)
    derived = HKDF(SHA256(), length=32, salt=b"arp-v2", info=b"principal-key").derive(entropy)
    return PrivateKey(derived), PrivateKey(entropy * 2)


def _entropy(phrase: str) -> bytes:
    # People copy the numbers and commas of the list along with its words.
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", phrase).lower())
    if len(words) != WORDS:
        raise _bad(f"A recovery phrase has {WORDS} words, and this has {len(words)}.", "Type all of them.")
    english = Mnemonic("english")
    if wrong := [str(n) for n, word in enumerate(words, 1) if word not in english.wordlist]:
        which = f"Word {wrong[0]} is" if len(wrong) == 1 else f"Words {', '.join(wrong)} are"
        raise _bad(f"{which} not in the list that recovery phrases are made from.", "Check the spelling.")
    try:
        return bytes(english.to_entropy(words))
    except ValueError:
        raise _bad(
            "These words do not make a recovery phrase.", "Check their order, and look for a similar word."
        ) from None


def _bad(cause: str, remedy: str) -> Problem:
    return Problem(cause, remedy, code="bad_phrase")
