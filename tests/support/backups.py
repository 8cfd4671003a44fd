import pytest

PASSPHRASE = "crème brûlée at noon"


@pytest.fixture
def cheap_passphrases(monkeypatch):
    """For a host in the test's own process."""
    monkeypatch.setattr("arp_desktop.owner.backup.encryption._SCRYPT_COST", 16)
