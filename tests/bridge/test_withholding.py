"""Tiers, through the whole pipeline."""

from datetime import UTC, datetime

import pytest

from arp_desktop.control.notes import Remember
from arp_desktop.policy.access import Tier
from tests.support.answers import contents
from tests.support.hosts import Stage, search

QUERY = {"action": "knowledge.query", "kb_id": "alpha", "query": "hiring"}


@pytest.mark.parametrize("semantic", [False, True])
async def test_confidential_and_personal_notes_stay_home(stage, bot, semantic):
    bot.semantic = semantic
    bot.add("Hiring: of a tier that nobody knows", "alpha", "top-secret")
    await stage.pair()
    answer = await stage.ask(search())
    assert contents(answer) and all("ML lead joined" in text for text in contents(answer))
    assert answer["redactions_applied"] is False and stage.activity[-1].withheld >= 3


async def test_a_granted_tier_is_for_that_connection_and_project_only(stage, bot):
    bot.add("Hiring: beta's salary bands", "beta", "confidential")
    everything = {"system.trusted.full_access": {}}
    await stage.pair(everything, granted_tiers={"alpha": (Tier.CONFIDENTIAL,)})
    await stage.pair(everything, "conn_other")
    assert sorted(contents(await stage.ask(search()))) == [
        "Hiring: an ML lead joined",
        "Hiring: the salary band is L6",
    ]
    assert contents(await stage.ask(search("beta"))) == ["Hiring: beta freezes headcount"]
    assert contents(await stage.ask(search(), connection_id="conn_other")) == ["Hiring: an ML lead joined"]


async def test_withheld_notes_do_not_use_up_the_limit(stage, bot):
    for number in range(20):
        bot.add(f"Hiring: secret {number}", "alpha", "confidential")
    bot.add("Hiring: the advert is live", "alpha", "public")
    await stage.pair()
    assert len(contents(await stage.ask(search(limit=2)))) == 2
    assert len(contents(await stage.ask(search(limit=1)))) == 1


async def test_reading_a_withheld_note_looks_like_reading_a_missing_one(stage, bot):
    secret = bot.add("The offer is 1 million", "alpha", "confidential")
    await stage.pair()

    def read(path):
        return stage.ask({"action": "notes.read", "collection_id": "alpha", "source_path": path})

    assert contents(await read(bot.open_note.fact)) == ["Hiring: an ML lead joined"]
    missing = await read("realtime://terminal/nothing/0")
    assert missing["error"] == "not_found" and await read(secret.fact) == missing


async def test_a_knowledge_answer_is_rebuilt_from_what_remains(stage, bot):
    bot.semantic = True
    await stage.pair()
    answer = await stage.ask(QUERY)
    assert answer["answer"] == "\n\n".join(contents(answer))
    assert "ML lead" in answer["answer"] and "L6" not in answer["answer"] and "Street" not in answer["answer"]


async def test_a_note_retagged_by_remembering_it_again_is_gone_from_semantic_search(stage, bot):
    bot.semantic = True
    old = bot.add("Hiring: we offered the job to Sam", "alpha")
    await stage.pair()
    assert any("Sam" in text for text in contents(await stage.ask(search())))
    bot.supersede(old.fact, bot.add("Hiring: we offered the job to Sam", "alpha", "confidential").fact)
    found = contents(await stage.ask(search()))
    assert found and not any("Sam" in text for text in found)


async def test_a_question_with_punctuation_is_answered(stage):
    await stage.pair()
    assert contents(await stage.ask(search(query="what's the ML-lead news?"))) == [
        "Hiring: an ML lead joined"
    ]


async def test_a_full_page_of_withheld_memories_does_not_hide_a_shared_one(stage, bot):
    for number in range(60):
        bot.add(f"Hiring: secret {number}", "alpha", "confidential", at=datetime.now(UTC))
    await stage.pair()
    for body in (search(), QUERY):
        assert contents(await stage.ask(body)) == ["Hiring: an ML lead joined"]
    assert contents(await stage.ask(search(tags=["other"]))) == []


async def test_private_notes_do_not_change_the_order_of_shared_ones(tmp_path_factory):
    async with Stage(tmp_path_factory.mktemp("notes")) as stage:
        await stage.pair()
        for text in ("merger plan", "picnic plan", *(f"filler {number}" for number in range(9))):
            await stage.host.run(Remember("", text, project="alpha"))
        before = contents(await stage.ask(search(query="merger picnic")))
        await stage.host.run(Remember("", f"secret {before[0]}"))
        assert contents(await stage.ask(search(query="merger picnic"))) == before
