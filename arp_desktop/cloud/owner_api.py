"""The owner API, on the console's origin."""

import msgspec

from arp_desktop.cloud.calls import call
from arp_desktop.cloud.http import Http
from arp_desktop.errors import Problem
from arp_desktop.protocol.keys import PrivateKey

SESSION_COOKIE = "arp_cloud_session"


async def provision_new_owner(http: Http, origin: str, owner: PrivateKey, domain: str, name: str) -> str:
    """Signs a new owner up and returns their agent's handoff. Only for the embedded gateway."""
    account = {
        "principalDid": owner.owner_did,
        "publicKeyMultibase": owner.public_key,
        "recoveryPhraseConfirmed": True,
    }
    signed_up = await call(http, "POST", f"{origin}/api/tenants", json=account)
    if SESSION_COOKIE not in signed_up.cookies:
        raise Problem(f"The local gateway refused a new owner ({signed_up.error}).", "Try again.")
    reply = await call(
        http,
        "POST",
        f"{origin}/api/agents/provision-cloud",
        json={"domain": domain, "agentName": name},
        headers={"Cookie": f"{SESSION_COOKIE}={signed_up.cookies[SESSION_COOKIE].value}"},
    )
    if reply.status != 200:
        raise Problem(f"The local gateway refused {domain} ({reply.error}).", "Choose another name.")
    return msgspec.json.encode(reply.body).decode()
