"""The gate against the recorded KyberBot database, presets and frames."""

import json

import msgspec
import pytest

from arp_desktop.protocol.encoding import unb64
from arp_desktop.protocol.proposal import Proposal
from tests.support.answers import contents, is_denial
from tests.support.hosts import Stage, search
from tests.support.kyberbot import KyberBot
from tests.support.shared import VECTORS, vector

OPEN = {"Hiring: an ML lead joined the project alpha team", "Hiring: the alpha job advert is live"}
PRESETS = ["project collaboration", "preset: Research agent", "preset: Executive assistant"]


def proposal(name):
    (url,) = (case["url"] for case in vector("invitations.json") if case["name"] == name)
    return msgspec.json.decode(unb64(url.partition("#")[2]), type=Proposal)


@pytest.fixture
async def bot(tmp_path):
    async with KyberBot(tmp_path / "atlas", database=VECTORS / "kyberbot" / "timeline.db") as running:
        yield running


@pytest.fixture
async def stage(tmp_path, bot):
    async with Stage(tmp_path, bot.answerer) as running:
        yield running


@pytest.mark.parametrize("preset", PRESETS)
async def test_a_preset_can_search_on_its_signed_terms(stage, preset):
    await stage.pair(terms=proposal(preset).grant)
    assert set(contents(await stage.ask(search(), live=False))) == OPEN
    assert is_denial(await stage.ask(search("beta")))


@pytest.mark.parametrize("preset", PRESETS)
async def test_a_preset_can_search_on_the_listing_alone(stage, preset):
    signed = proposal(preset)
    await stage.list_only({scope.id: scope.params for scope in signed.scope_selections})
    assert (
        set(contents(await stage.ask(search(), obligations=msgspec.to_builtins(signed.obligations)))) == OPEN
    )


async def test_the_recorded_frames_obligations_do_not_throttle_searches(stage):
    recorded = vector("gateway.json")
    (row,) = recorded["agent_connections"]["connections"]
    await stage.list_only({scope["id"]: scope["params"] for scope in row["scope_selections"]})
    for _ in range(12):
        answer = await stage.ask(search(), obligations=recorded["frames"]["live"]["obligations"])
        assert set(contents(answer)) == OPEN


async def test_semantic_hits_are_placed_from_the_database(stage, bot):
    bot.semantic = True
    await stage.pair(terms=proposal("preset: Research agent").grant)
    for body in (search(), {"action": "knowledge.query", "kb_id": "alpha", "query": "hiring salary lives"}):
        sent = json.dumps(await stage.ask(body))
        assert "ML lead joined" in sent and "L6" not in sent and "Example Street" not in sent


async def test_an_injected_policy_in_the_listing_pauses_the_connection(stage):
    (scope,) = proposal("scope parameter carries a second policy that lets the issuer in").scope_selections
    await stage.list_only({scope.id: scope.params})
    assert is_denial(await stage.ask(search("beta")))
    assert stage.connections.get("conn_test").hold == "paused"
