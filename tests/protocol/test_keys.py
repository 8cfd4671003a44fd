import hashlib

import base58
import pytest

from arp_desktop.protocol.keys import PrivateKey, make_bearer, multibase, unmultibase, verify

KEY = PrivateKey(bytes(range(32)))


def test_a_key_reads_with_or_without_its_prefix():
    raw = bytes(range(32))
    assert unmultibase(multibase(raw)) == unmultibase("z" + base58.b58encode(raw).decode()) == raw
    assert PrivateKey.from_multibase(KEY.reveal()).public_key == KEY.public_key


@pytest.mark.parametrize(
    "text", ["", "z", "z0OIl", "zé", KEY.reveal()[:-10], KEY.reveal()[1:], "z" + "2" * 64]
)
def test_anything_else_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match=r"^not an Ed25519 key in multibase$"):
        unmultibase(text)


def test_a_signature_holds_for_its_key_and_data_only():
    signature = KEY.sign(b"terms")
    assert verify(KEY.public_key, b"terms", signature) and verify(KEY.owner_did, b"terms", signature)
    assert not verify(KEY.public_key, b"other", signature)
    assert not verify(PrivateKey.generate().public_key, b"terms", signature)
    assert not any(verify(KEY.public_key, b"terms", junk) for junk in ("", "é", "a", signature[:-4]))


def test_a_bearer_signs_the_agent_and_the_millisecond():
    milliseconds, signature = make_bearer("did:web:atlas.agent", KEY, 1000.5).split(".")
    assert milliseconds == "1000500"
    assert verify(
        KEY.public_key, hashlib.sha256(b"arp-cloud-ws:did:web:atlas.agent:1000500").digest(), signature
    )
