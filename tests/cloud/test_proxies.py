"""A hosted gateway over TLS, reached through the environment's proxy. Its name is never resolved here."""

import datetime
import json
import ssl
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from arp_desktop.cloud.http import proxy_for, tls_context
from arp_desktop.control.agents import ImportHandoff
from arp_desktop.control.status import State
from tests.support.hosts import Stage, search
from tests.support.relay import Relay
from tests.support.waiting import eventually

NAME = "gateway.arp.test"

only_where_a_file_adds_roots = pytest.mark.skipif(
    sys.platform != "linux", reason="SSL_CERT_FILE is OpenSSL's"
)


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string(f"CN={NAME}")
    signed = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "gateway.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    tls_context.cache_clear()
    yield path
    tls_context.cache_clear()


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        await running.pair()
        yield running


async def tls_port(stage, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return await stage.gateway.serve_tls(context)


async def move_to_the_hosted_gateway(stage):
    path = stage.write_handoff(stage.atlas)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"gateway_ws_url": f"wss://{NAME}/ws"}))
    await stage.host.run(ImportHandoff(str(path)))


@only_where_a_file_adds_roots
@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("all_proxy", "socks5")])
async def test_the_socket_and_the_posts_go_through_the_proxy(
    stage, certificate, monkeypatch, variable, scheme
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    async with Relay(await tls_port(stage, certificate), scheme) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.port}")
        await move_to_the_hosted_gateway(stage)
        await eventually(lambda: stage.status.state is State.ONLINE)
        assert (await stage.ask(search()))["ok"]
        assert len(proxy.asked_for) >= 2 and set(proxy.asked_for) == {NAME}


async def test_a_certificate_that_the_os_does_not_trust_is_refused(stage, certificate, monkeypatch):
    async with Relay(await tls_port(stage, certificate), "http") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.port}")
        await move_to_the_hosted_gateway(stage)
        await eventually(lambda: stage.hosted.bridge.link.problem)
        assert all("not trusted" in trouble.cause for trouble in stage.status.troubles)
        assert stage.gateway.dials == 1


def test_loopback_and_no_proxy_are_reached_directly(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "direct.test")
    direct = ["ws://127.0.0.1:2/ws", "http://localhost:2", "http://[::1]:2", "https://direct.test"]
    assert [proxy_for(url) for url in direct] == [None] * 4
    assert proxy_for(f"wss://{NAME}/ws") == "http://127.0.0.1:1"
