"""The frozen app as the .deb installs it, on the private desktop. .ci/run sets both up."""

import asyncio
import json
import os
import signal
import ssl
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.programs import program
from tests.support.scripted_gateway import ScriptedGateway
from tests.support.waiting import eventually

APP = Path("/opt/arp-desktop")


def output(*command):
    return subprocess.check_output(command, text=True, timeout=100)


async def arpc(*arguments):
    return await asyncio.to_thread(output, program("arpc"), *arguments)


@asynccontextmanager
async def running(*command, **options):
    process = await asyncio.create_subprocess_exec(*command, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


@pytest.fixture
async def gateway():
    async with ScriptedGateway() as gateway:
        yield gateway


async def import_agent(gateway, name, folder, **changes):
    agent = gateway.add(name)
    (path := folder / "arp-handoff.json").write_text(json.dumps(gateway.handoff(agent) | changes))
    await arpc("import", path)
    return agent


def wait_for_no_host(user_home):
    with FileLock(user_home / ".arp/host.lock", timeout=20):
        return


def visible_windows(pid):
    search = ["xdotool", "search", "--all", "--onlyvisible", "--pid", str(pid), "--name", "ARP Desktop"]
    return subprocess.run(search, capture_output=True, text=True).stdout.split()


def test_the_package_has_its_launcher_icons_and_notices_within_its_size():
    assert output("desktop-file-validate", "/usr/share/applications/arp-desktop.desktop") == ""
    assert Path("/usr/share/icons/hicolor/256x256/apps/arp-desktop.png").is_file()
    notices = Path("/usr/share/doc/arp-desktop/copyright").read_text()
    for name in (
        "Python",
        "Qt",
        "GNU LESSER",
        "cedarpy ",
        "cryptography ",
        "keyring ",
        "Includes cedar-policy ",
        "pypdfium2 ",
        "python-stdnum ",
        "Includes Lexbor",
    ):
        assert f"\n{name}" in notices
    assert "\nmypy " not in notices
    assert int(output("dpkg-query", "--show", "--showformat=${Installed-Size}", "arp-desktop")) < 250 * 1024


async def test_the_demo_runs():
    assert "mythos" in (await arpc("demo")).lower()


async def test_the_login_entry_brings_an_agent_online_from_the_keychain_with_no_window(
    gateway, tmp_path, user_home
):
    atlas = await import_agent(gateway, "atlas", tmp_path)
    try:
        await arpc("service", "install")
        await eventually(lambda: atlas.did in gateway.sockets, within_s=60)
    finally:
        # `arpc host stop` would wait for a click in the tray app that this started.
        os.kill(int((user_home / ".arp/host.pid").read_text()), signal.SIGTERM)
    await eventually(lambda: atlas.did not in gateway.sockets)
    await asyncio.to_thread(wait_for_no_host, user_home)
    key = atlas.key.reveal()
    assert key in output("secret-tool", "search", "--all", "service", "arp-desktop")
    files = [path for folder in (tmp_path, user_home) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if key.encode() in path.read_bytes()]

    entry = (user_home / ".config/autostart/arp-desktop.desktop").read_text()
    [command] = [line.removeprefix("Exec=") for line in entry.splitlines() if line.startswith("Exec=")]
    assert command == f"{APP}/arp-desktop --hidden"
    async with running(*command.split()) as app:
        await eventually(lambda: atlas.did in gateway.sockets, within_s=60)
        assert not visible_windows(app.pid)
        # A second start shows it, so the search above would have found it.
        await asyncio.to_thread(output, program("arp-desktop"))
        await eventually(lambda: visible_windows(app.pid))


@pytest.mark.parametrize("trusted", [True, False])
async def test_tls_goes_by_the_systems_roots(gateway, tmp_path, trusted):
    """The host sees a folder of ours as /etc/ssl/certs, in a mount namespace that ends with it."""
    certificate, key, roots = tmp_path / "certificate.pem", tmp_path / "key.pem", tmp_path / "roots"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    output("openssl", "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate)
    roots.mkdir()
    system_roots = Path("/etc/ssl/certs/ca-certificates.crt")
    (roots / system_roots.name).write_bytes((certificate if trusted else system_roots).read_bytes())

    hellos, requests = [], []

    async def serve(reader, writer):
        requests.append(await reader.readline())
        writer.close()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as server:
        url = f"wss://localhost:{server.sockets[0].getsockname()[1]}/ws"
        await import_agent(gateway, f"tls-{trusted}".lower(), tmp_path, gateway_ws_url=url)
        context.sni_callback = lambda *_: hellos.append(1)
        requests.clear()
        script = 'mount --bind "$0" /etc/ssl/certs && exec "$1" host'
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SSL_CERT_")}
        async with running("unshare", "--mount", "sh", "-c", script, roots, program("arpc"), env=environment):
            await eventually(lambda: any(b"/ws" in line for line in requests) or len(hellos) > 3, within_s=60)
    assert any(b"/ws" in line for line in requests) == trusted
