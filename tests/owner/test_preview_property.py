"""Over random notes, grants and typed requests, no text leaves that the preview did not list."""

import asyncio
import itertools
import json
import random
import re
from collections import Counter

import pytest

from arp_desktop.control.approvals import DecideApproval, ListApprovals
from arp_desktop.control.notes import Forget, ListNotes, NoteFilter, Relabel, Remember, Retag
from arp_desktop.control.preview import PreviewConnection, PreviewInvitation
from arp_desktop.policy.access import Tier
from arp_desktop.policy.requests import Read, read_request
from arp_desktop.policy.scopes import FULL_ACCESS
from tests.answerers.asking import access_to
from tests.support.connections import overwrite
from tests.support.hosts import Stage, grant, search
from tests.support.kyberbot import KyberBot
from tests.support.waiting import eventually

PROJECTS = ["alpha", "beta", "gamma"]
TOPICS = ["hiring", "budget", "launch"]
TIERS = ["public", "internal", "internal", "confidential", "pii"]
NOTES, GRANTS, REQUESTS = 36, 12, 14
# Every sentence has a mark of its own, so that any part of it can be traced.
MARK = re.compile(r"mark\d+x")


def sentences(dice):
    return (f"mark{number}x is about {' and '.join(dice.sample(TOPICS, 2))}" for number in itertools.count())


async def fill_notes(dice, stage):
    for text in itertools.islice(sentences(dice), NOTES):
        await stage.host.run(
            Remember("", text, project=dice.choice([*PROJECTS, None]), tier=dice.choice(TIERS))
        )


def fill_kyberbot(dice, bot):
    """With replaced, retracted and derived facts, unknown tiers, and rows that disagree."""
    texts, facts = sentences(dice), []
    for _ in range(NOTES):
        project, tier = dice.choice([*PROJECTS, None]), dice.choice([*TIERS, None, "secret"])
        memory = bot.add(next(texts), project, tier, response=next(texts), facts=[next(texts), next(texts)])
        match dice.randrange(10):
            case 0 if facts:
                bot.supersede(dice.choice(facts), memory.fact)
            case 1:
                bot.sql("UPDATE facts SET is_retracted = 1 WHERE source_path = ?", memory.fact)
            case 2:
                bot.sql("UPDATE facts SET classification = 'pii' WHERE source_path = ?", memory.fact)
            case 3:
                bot.sql("UPDATE facts SET project_id = 'beta' WHERE source_path = ?", memory.fact)
            case 4:
                bot.add_sleep_fact(memory, next(texts))
        facts += memory.facts


async def change_a_note(dice, stage):
    note = dice.choice((await stage.host.run(ListNotes(""))).notes)
    changes = [Relabel(private=True), Relabel(tier=dice.choice(TIERS))]
    await stage.host.run(dice.choice([Forget("", (note.id,)), *(Retag("", (note.id,), c) for c in changes)]))


async def connect(dice, stage, connection_id):
    """Returns the same grant's previews as an invitation, unless only a connection can be like it."""
    choices = {
        "notes.search": {"collection_id": dice.choice(PROJECTS)},
        "notes.read": {"collection_id": dice.choice(PROJECTS)},
        "knowledge.query": {"kb_id": dice.choice(PROJECTS), "max_tokens": dice.choice([50, 8000])},
    }
    scopes = (
        {FULL_ACCESS: {}}
        if dice.random() < 0.2
        else dict(dice.sample([*choices.items()], dice.randint(1, 3)))
    )
    tiers = {
        project: tuple(dice.sample([Tier.CONFIDENTIAL, Tier.PII], dice.randint(0, 2))) for project in PROJECTS
    }
    if dice.random() < 0.3:
        await stage.list_only(scopes, connection_id)
        await overwrite(stage.connections, connection_id, granted_tiers=tiers)
        return []
    odd = dice.choice(
        [{}] * 4 + [{"hold": "paused"}, {"narrowed_to": grant({"notes.read": choices["notes.read"]})}]
    )
    await stage.pair(scopes, connection_id, granted_tiers=tiers, **odd)
    forms = [] if odd else [{"grant": grant(scopes)}, {"scopes": grant(scopes).scopes}]
    return [await stage.host.run(PreviewInvitation(agent="", peer="mythos", tiers=tiers, **f)) for f in forms]


def any_request(dice, notes):
    project, topic, note = dice.choice(PROJECTS), dice.choice(TOPICS), dice.choice(notes)
    path = dice.choice(note.source_paths)
    read_in = dice.choice([note.effective_labels.project or project, project])
    return dice.choice(
        [
            search(project, topic, limit=dice.choice([1, 50])),
            {"action": "notes.read", "collection_id": read_in, "source_path": path},
            {
                "action": "knowledge.query",
                "kb_id": project,
                "query": topic,
                "max_tokens": dice.choice([40, 4000]),
            },
        ]
    )


async def ask_allowing(stage, body, **frame):
    """The marks that left, and whether the owner was asked."""
    answer = asyncio.ensure_future(stage.ask(body, **frame))

    async def progress():
        return answer.done() or await stage.host.run(ListApprovals())

    if asked := (waiting := await eventually(progress)) is not True:
        await stage.host.run(DecideApproval(waiting[0].id, "once"))
    return set(MARK.findall(json.dumps(await answer))), asked


def marks(section):
    return {mark for note in section.notes for mark in MARK.findall(note.text)}


async def check_source_and_gate_apart(source, notes, request):
    """Each covers for the other, and the preview asks the gate, so no answer would show a fault in one."""
    access = access_to(request.project)
    found = [passage.labels for passage in (await source.find(request, access)).passages]
    permitted = [note.effective_labels for note in notes if access.permits(note.effective_labels)]
    assert {labels.project for labels in found + permitted} <= {request.project}, request
    # The tier of a note that is read is left to the gate.
    for labels in permitted if isinstance(request, Read) else found + permitted:
        assert labels.tier in (Tier.PUBLIC, Tier.INTERNAL) and not labels.retired, request


async def check(dice, stage):
    notes = (await stage.hosted.bridge.answerer.library.page(NoteFilter(), 0, 1000)).notes
    tally = Counter()
    for number in range(GRANTS):
        await change_a_note(dice, stage)
        drafts = await connect(dice, stage, connection_id := f"conn_{number}")
        preview = await stage.host.run(PreviewConnection(agent="", connection_id=connection_id))
        visible, on_asking = marks(preview.visible), marks(preview.asks_first)
        if drafts:
            in_all = await stage.host.run(PreviewConnection(agent="", peer="mythos"))
            assert all(marks(draft.visible) == marks(in_all.visible) for draft in drafts)
        for _ in range(REQUESTS):
            body = any_request(dice, notes)
            await check_source_and_gate_apart(stage.hosted.bridge.answerer.source, notes, read_request(body))
            left, asked = await ask_allowing(
                stage, body, connection_id=connection_id, live=dice.random() < 0.95
            )
            assert left <= (visible | on_asking if asked else visible), body
            tally.update(left=len(left), held=preview.held_back.total)
    assert tally["left"] > 20
    assert tally["held"]


async def test_the_notes_agent(tmp_path):
    dice = random.Random(1)
    async with Stage(tmp_path) as stage:
        await fill_notes(dice, stage)
        await check(dice, stage)


@pytest.mark.parametrize(("seed", "semantic"), [(3, False), (4, True)])
async def test_kyberbot(tmp_path, seed, semantic):
    dice = random.Random(seed)
    async with KyberBot(tmp_path / "atlas", semantic=semantic) as bot, Stage(tmp_path, bot.answerer) as stage:
        fill_kyberbot(dice, bot)
        await check(dice, stage)
