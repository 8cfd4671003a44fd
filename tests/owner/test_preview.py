import pytest

from arp_desktop.control.answerers import HttpAnswerer
from arp_desktop.control.host import PauseSharing
from arp_desktop.control.notes import Remember
from arp_desktop.control.preview import PreviewConnection, PreviewInvitation
from arp_desktop.errors import Problem
from arp_desktop.policy.access import Tier
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.scopes import FULL_ACCESS
from arp_desktop.protocol.grant import Grant, RawObligation
from tests.support.answers import contents
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, grant, search
from tests.support.kyberbot import KyberBot

NOTES = {
    "open": ("alpha", "internal"),
    "salary": ("alpha", "confidential"),
    "address": ("alpha", "pii"),
    "freeze": ("beta", "public"),
    "doubts": (None, "internal"),
}


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as stage:
        for text, (project, tier) in NOTES.items():
            await stage.host.run(Remember("", text, project=project, tier=tier))
        yield stage


def preview(stage, **more):
    return stage.host.run(PreviewConnection(agent="", peer="mythos", **more))


def whys(section):
    return {note.text: note.why for note in section.notes}


async def test_each_note_is_listed_once_with_its_reason(stage):
    await stage.pair(granted_tiers={"alpha": (Tier.CONFIDENTIAL,)})
    seen = await preview(stage)
    assert seen.summary == "mythos.agent can get 2 of your 5 notes."
    assert whys(seen.visible) == dict.fromkeys(("open", "salary"), "By searching, reading or asking.")
    assert whys(seen.held_back) == {
        "address": "It is marked personal.",
        "freeze": "Only alpha is shared.",
        "doubts": "It is in no project.",
    }
    assert (seen.asks_first.total, seen.unknowns) == (0, ())


async def test_totals_stay_true_under_a_limit_and_a_search_finds_the_rest(stage):
    await stage.pair()
    capped, searched = await preview(stage, limit=1), await preview(stage, query="salary")
    assert (len(capped.held_back.notes), capped.held_back.total, len(capped.held_back.reasons)) == (1, 4, 4)
    assert (list(whys(searched.held_back)), searched.summary) == (["salary"], capped.summary)


async def test_full_access_opens_every_project_but_no_tier_and_nothing_private(stage):
    await stage.pair({FULL_ACCESS: {}})
    assert set(whys((await preview(stage)).visible)) == {"open", "freeze"}


async def test_a_peer_sees_through_all_its_connections(stage):
    await stage.pair()
    await stage.pair({"notes.search": {"collection_id": "beta"}}, "conn_beta")
    assert whys((await preview(stage)).visible)["freeze"] == "By searching."
    assert set(whys((await preview(stage)).visible)) == {"open", "freeze"}
    assert set(whys((await preview(stage, connection_id="conn_beta")).visible)) == {"freeze"}


async def test_without_terms_it_says_so_and_lists_what_would_ask(stage):
    await stage.list_only()
    seen = await preview(stage)
    assert (set(whys(seen.visible)), set(whys(seen.asks_first))) == ({"open"}, {"freeze"})
    assert "has not seen the connection's signed terms" in seen.unknowns[0]


@pytest.mark.parametrize(
    ("change", "why", "resumable"),
    [
        ({"hold": "paused"}, "paused", True),
        ({"hold": "revoked"}, "revoked", False),
        ({"expires_at": 1.0}, "expired", False),
    ],
)
async def test_nothing_passes_out_of_good_standing(stage, change, why, resumable):
    await stage.pair(**change)
    seen = await preview(stage)
    assert seen.visible.total == 0
    assert why in whys(seen.held_back)["open"]
    assert seen.summary.endswith("Once you resume, it can get 1.") == resumable


async def test_an_invitation_that_was_sent_shows_what_it_will_open(stage):
    await stage.connections.add(Connection(id="conn_new", peer=stage.mythos.did, terms=grant(SHARE_ALPHA)))
    assert (await preview(stage)).summary == "mythos.agent would get 1 of your 5 notes."


@pytest.mark.parametrize(
    "form", [{"grant": grant(SHARE_ALPHA)}, {"scopes": grant(SHARE_ALPHA).scopes}], ids=list
)
async def test_a_draft_shows_its_ticked_tiers_even_while_sharing_is_paused(stage, form):
    await stage.host.run(PauseSharing())
    tiers = {"alpha": ("pii",), "beta": ("pii",)}
    seen = await stage.host.run(PreviewInvitation(agent="", peer="mythos", tiers=tiers, **form))
    assert set(whys(seen.visible)) == {"open", "address"}
    assert (seen.asks_first.total, seen.unknowns, stage.connections.all()) == (0, (), [])


@pytest.mark.parametrize(
    ("obligation", "section"), [("require_principal_confirmation", "asks_first"), ("unheard_of", "held_back")]
)
async def test_obligations_count(stage, obligation, section):
    terms = Grant(grant(SHARE_ALPHA).policies, (RawObligation(obligation),))
    seen = await stage.host.run(PreviewInvitation(agent="", peer="mythos", grant=terms))
    assert seen.visible.total == 0
    assert "open" in whys(getattr(seen, section))


async def test_an_unknown_peer_gets_a_hint(stage):
    await stage.pair()
    with pytest.raises(Problem, match="Did you mean mythos"):
        await stage.host.run(PreviewConnection(agent="", peer="mithos"))


async def test_chat_with_a_model_cannot_be_foreseen(tmp_path):
    async with KyberBot(tmp_path / "atlas") as bot, Stage(tmp_path, bot.answerer) as stage:
        await stage.pair()
        assert not any("Chat" in unknown for unknown in (await preview(stage)).unknowns)
        await stage.pair(CHAT)
        assert "can repeat any memory" in (await preview(stage)).unknowns[0]


async def test_an_http_agent_cannot_be_foreseen(tmp_path):
    async with (
        KyberBot(tmp_path / "server") as server,
        Stage(tmp_path, HttpAnswerer(f"http://127.0.0.1:{server.port}/")) as stage,
    ):
        await stage.pair(CHAT)
        seen = await preview(stage)
    assert seen.summary == "This app cannot list what mythos.agent can get."
    assert "cannot look inside" in seen.unknowns[0]


class TestWithASearch:
    @pytest.fixture(params=["notes", "kyberbot", "chromadb"])
    async def stage(self, tmp_path, request):
        async with (
            KyberBot(tmp_path / "atlas", semantic=request.param == "chromadb") as bot,
            Stage(tmp_path, *([] if request.param == "notes" else [bot.answerer])) as stage,
        ):
            await stage.pair()
            yield stage

    async def test_it_lists_the_passages_that_the_peer_gets(self, stage):
        long = "\n\n".join(f"Week {n} went as planned, and nothing needed a decision." for n in range(40))
        for text in (f"{long}\n\n# Travel\n\nTrains are booked through the office.", "Books are refunded."):
            await stage.host.run(Remember("", text, project="alpha"))
        got = contents(await stage.ask(search(query="booking trains", limit=50)))
        draft = PreviewInvitation(agent="", peer="mythos", grant=grant(SHARE_ALPHA), query="booking trains")
        for seen in (await preview(stage, query="booking trains"), await stage.host.run(draft)):
            assert seen.visible.notes[0].text.startswith(got[0]) and got[0].startswith("Trains are booked")
            assert {p for note in seen.visible.notes for p in note.text.split("\n\n")} == {
                p for text in got for p in text.split("\n\n")
            }

    async def test_what_is_held_or_hidden_is_never_listed_as_leaving(self, stage):
        secret = "The wifi password is Tr0ub4dor"
        for text in (
            f"Desks are free.\n\n{secret}",
            f"{secret}2",
            "The wifi is slow #private",
            "Hi %% wifi %%",
        ):
            await stage.host.run(Remember("", text, project="alpha"))
        searched, everything = await preview(stage, query="wifi"), await preview(stage)
        assert searched.visible.total == 0 and not contents(await stage.ask(search(query="wifi")))
        assert set(whys(searched.held_back)) == {secret, f"{secret}2", "The wifi is slow #private"}
        assert set(whys(everything.visible)) == {"Desks are free.", "Hi"}
        assert everything.summary == "mythos.agent can get 2 of your 4 notes."


async def test_the_reasons_are_true_of_all_connections(stage):
    await stage.pair()
    await stage.pair({"notes.search": {"collection_id": "beta"}}, "conn_beta")
    await stage.host.run(Remember("", "roses", project="gamma"))
    held = whys((await preview(stage)).held_back)
    assert (held["salary"], held["roses"]) == (
        "It is marked confidential.",
        "Only beta and alpha are shared.",
    )
    assert "this connection alone" in (await preview(stage, connection_id="conn_beta")).summary


@pytest.mark.parametrize(("replaces", "visible"), [(None, {"open", "freeze"}), ("conn_test", {"freeze"})])
async def test_an_invitation_counts_what_the_peer_keeps(stage, replaces, visible):
    await stage.pair()
    beta = grant({"notes.search": {"collection_id": "beta"}})
    draft = PreviewInvitation(agent="", peer="mythos", scopes=beta.scopes, replaces=replaces)
    assert set(whys((await stage.host.run(draft)).visible)) == visible
    await stage.connections.add(
        Connection(id="conn_new", peer=stage.mythos.did, terms=beta, replaces=replaces)
    )
    assert set(whys((await preview(stage, connection_id="conn_new")).visible)) == visible
