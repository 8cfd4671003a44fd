import asyncio
import sys
import threading

import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked

from arp_desktop.errors import Problem
from arp_desktop.system.keychain import NoKeychain, SystemKeychain


class Vault:
    """Keeps secrets as Windows does, refusing long ones. Not a KeyringBackend, which would register it."""

    priority = 5

    def get_password(self, service, name):
        self.before_use()
        return self.secrets.get(name)

    def set_password(self, service, name, secret):
        self.before_use()
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError("The stub received bad data")
        self.secrets[name] = secret

    def delete_password(self, service, name):
        del self.secrets[name]

    def before_use(self):
        pass


@pytest.fixture
def offer(monkeypatch):
    """Adds a backend to those that keyring finds, which begin as none."""
    viable = []
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    monkeypatch.setattr(KeyringBackend, "get_viable_backends", lambda: viable)

    def add(module="keyring.backends.Windows", **overrides):
        viable.append(type("Backend", (Vault,), {"__module__": module, "secrets": {}, **overrides}))
        return viable[-1].secrets

    return add


@pytest.mark.parametrize(
    "module", ["keyrings.alt.file", "keyutils.keyutils", "keyring.backends.null", "keyring.backends.chainer"]
)
async def test_a_plaintext_or_temporary_backend_is_never_used(offer, module):
    unsafe = offer(module, priority=99)
    with pytest.raises(NoKeychain):
        await SystemKeychain().put("atlas", "key")
    real = offer()
    await SystemKeychain().put("atlas", "key")
    assert (unsafe, real) == ({}, {"atlas": "key"})


@pytest.mark.parametrize("name", ["keyring.backends.null.Keyring", "no.such.Backend", "nonsense"])
async def test_the_environment_cannot_choose_an_unsafe_backend(monkeypatch, name):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", name)
    with pytest.raises(NoKeychain):
        await SystemKeychain().get("atlas")


async def test_a_keychain_that_starts_after_us_is_found(offer):
    keychain = SystemKeychain()
    with pytest.raises(NoKeychain):
        await keychain.get("atlas")
    offer()["atlas"] = "key"
    assert await keychain.get("atlas") == "key"


async def test_secrets_of_any_length_replace_each_other_and_leave_nothing_behind(offer):
    secrets, keychain = offer(), SystemKeychain()
    for length in (1281, 5000, 2400, 1200, 7, 3601):
        secret = "".join(map(str, range(length, 2 * length)))[:length]
        await keychain.put("atlas", secret)
        assert await keychain.get("atlas") == secret
        assert sum(map(len, secrets.values())) == length
    await keychain.delete("atlas")
    assert (secrets, await keychain.get("atlas")) == ({}, None)


async def test_a_secret_that_does_not_come_back_is_not_reported_as_stored(offer):
    offer(set_password=lambda *_: None)
    with pytest.raises(Problem, match="did not give back"):
        await SystemKeychain().put("atlas", "key")


async def test_a_locked_keychain_is_not_an_empty_one_and_its_error_text_is_not_shown(offer):
    def refuse(self):
        raise KeyringLocked("could not store hunter2")

    offer(before_use=refuse)
    with pytest.raises(Problem) as caught:
        await SystemKeychain().get("atlas")
    assert caught.value.code == "keychain_locked"
    assert "hunter2" not in str(caught.value)


async def test_an_unanswered_prompt_holds_up_neither_the_loop_nor_quitting(offer):
    prompted, answered, threads = threading.Event(), threading.Event(), []

    def prompt(self):
        threads.append(threading.current_thread())
        prompted.set()
        answered.wait()

    offer(before_use=prompt)
    reading = asyncio.create_task(SystemKeychain().get("atlas"))
    await asyncio.to_thread(prompted.wait)
    reading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reading
    assert threads[0].daemon
    answered.set()


async def test_on_windows_no_two_secrets_share_a_service(offer, monkeypatch):
    services = []

    def set_password(self, service, name, secret):
        services.append(service)
        self.secrets[name] = secret

    offer(set_password=set_password)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "win32")
        await SystemKeychain().put("atlas", "key" * 500)
        await SystemKeychain().put("mythos", "key")
    assert len(set(services)) == 3
