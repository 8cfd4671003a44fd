"""The doctor's checks of one agent."""

import asyncio
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlsplit

from arp_desktop.cloud.calls import call
from arp_desktop.cloud.gateway import AgentDocument, Refused
from arp_desktop.cloud.link import LinkState
from arp_desktop.config.contacts import read_contacts
from arp_desktop.config.kyberbot import read_settings
from arp_desktop.control.answerers import HttpAnswerer, KyberBotAnswerer
from arp_desktop.control.doctor import Check
from arp_desktop.errors import Problem
from arp_desktop.owner.agents.answerers import describe_answerer
from arp_desktop.owner.state import keys
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.services import Services
from arp_desktop.protocol.bearer import MAX_CLOCK_SKEW_S
from arp_desktop.protocol.handoff import REPLACE_LOST_KEY
from arp_desktop.protocol.keys import PrivateKey

# A locked keychain waits on its prompt for ever.
KEYCHAIN_PATIENCE_S = 5


def failed(name: str, problem: Problem) -> Check:
    return Check(name, "failed", problem.cause, problem.remedy or "host.log has the details.", problem.code)


async def check_agent(services: Services, agent: Agent, *, registered: bool) -> list[Check]:
    async def outward() -> list[Check]:
        keychain, key = await _keychain(services, agent, registered)
        return [keychain, *await _cloud(services, agent, key)]

    cloud, answerer = await asyncio.gather(outward(), _answerer(agent))
    peers = [failed("peer", problem) for problem in agent.changed_peers()]
    return [_config(agent, registered), *cloud, *answerer, *peers, _second_bridge(agent)]


def _config(agent: Agent, registered: bool) -> Check:
    try:
        read_contacts(agent.root)
        if isinstance(agent.answerer, KyberBotAnswerer):
            read_settings(Path(agent.answerer.root))
    except Problem as problem:
        return failed("config", problem)
    remedy = "" if registered else "The host does not run it yet: `arpc host add .` adds it."
    return Check("config", "ok", f"{agent.did} in {agent.root}.", remedy)


async def _keychain(services: Services, agent: Agent, registered: bool) -> tuple[Check, PrivateKey | None]:
    if secrets := agent.handoff.secrets:
        return Check("keychain", "skipped", "The key is in its handoff file."), secrets.key
    if not registered:
        # Any program can write a folder that names its own gateway, and would be sent a signed bearer.
        return Check("keychain", "skipped", "It is read only for an agent that has been added."), None
    try:
        async with asyncio.timeout(KEYCHAIN_PATIENCE_S):
            stored = await keys.load(services.keychain, keys.agent_entry(agent.identity))
    except TimeoutError:
        problem = Problem("The keychain does not answer.", "Unlock it.", code="keychain_locked")
    except Problem as refusal:
        problem = refusal
    else:
        if stored:
            return Check("keychain", "ok", "It holds the key."), stored.key
        problem = Problem(f"The keychain has no key for {agent.name}.", REPLACE_LOST_KEY, code="key_missing")
    return failed("keychain", problem), None


async def _cloud(services: Services, agent: Agent, key: PrivateKey | None) -> list[Check]:
    try:
        health = await call(services.http, "GET", f"{agent.gateway.origin}/health")
        clock = _clock(health.date)
        document = await agent.gateway.document(agent.did)
    except Problem as problem:
        clock, key_check = (Check(name, "skipped", "It needs the gateway.") for name in ("clock", "key"))
        return [clock, failed("gateway", problem), key_check]
    key_check = await _key(agent, document, key)
    return [clock, _gateway(agent, is_explained="failed" in (clock.outcome, key_check.outcome)), key_check]


def _clock(date: str) -> Check:
    try:
        skew_s = time.time() - parsedate_to_datetime(date).timestamp()
    except ValueError:
        return Check("clock", "skipped", "The gateway does not tell its time.")
    if abs(skew_s) < MAX_CLOCK_SKEW_S:
        return Check("clock", "ok", f"Within {abs(skew_s) + 1:.0f} s of the gateway's.")
    cause = f"This computer's clock is {abs(skew_s) / 60:.0f} minutes {'fast' if skew_s > 0 else 'slow'}."
    return failed("clock", Problem(cause, "Set the clock, or turn on automatic time.", code="clock"))


def _gateway(agent: Agent, is_explained: bool) -> Check:
    """A proxy may pass HTTP and still refuse the bridge's own socket."""
    link = agent.bridge.link
    if link.problem and link.state is LinkState.DIALLING and not is_explained:
        cause = f"It answers over HTTP, but the last dial failed: {link.problem.cause}"
        remedy = "If this goes on, check that your proxy passes WebSockets. `arpc reconnect` dials again."
        return failed("gateway", Problem(cause, remedy, code=link.problem.code))
    connected = ", and the agent is connected" if link.state is LinkState.OPEN else ""
    return Check("gateway", "ok", f"{agent.gateway.origin} answers{connected}.")


async def _key(agent: Agent, document: AgentDocument | None, key: PrivateKey | None) -> Check:
    if document is None:
        return failed("key", Refused("unknown_agent"))
    if document.public_key != agent.identity.public_key:
        return failed("key", Refused("bad_signature"))
    if key is None:
        return Check("key", "skipped", "The gateway shows its public key. Signing needs the keychain.")
    try:
        await agent.gateway.listing(agent.did, key)
    except Problem as problem:
        return failed("key", problem)
    return Check("key", "ok", "The gateway accepts its signature.")


async def _answerer(agent: Agent) -> list[Check]:
    who = describe_answerer(agent.answerer) if agent.answerer else "a Python function"
    if isinstance(agent.answerer, HttpAnswerer):
        who = f"the agent at {urlsplit(who).netloc}"  # A webhook's path is its password.
    up = Check("agent", "ok", f"Requests go to {who}, which answers.")
    try:
        await agent.bridge.answerer.check()
    except Problem as problem:
        if problem.code == "agent_token":
            return [up, failed("token", problem)]
        return [failed("agent", problem), Check("token", "skipped", "It needs the agent.")]
    if isinstance(agent.answerer, KyberBotAnswerer):
        return [up, Check("token", "ok", "KyberBot lets us in.")]
    if isinstance(agent.answerer, HttpAnswerer):
        return [up, Check("token", "skipped", "It was not refused, but only a real prompt would prove it.")]
    return [up, Check("token", "skipped", "This agent needs none.")]


def _second_bridge(agent: Agent) -> Check:
    link = agent.bridge.link
    if link.state is LinkState.DISPLACED and link.problem:
        return failed("second bridge", link.problem)
    if link.state is LinkState.OPEN:
        return Check("second bridge", "ok", "This one holds the agent's socket.")
    return Check("second bridge", "skipped", "Another one shows only while this one is connected.")
