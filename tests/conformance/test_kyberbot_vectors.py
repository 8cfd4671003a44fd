"""Our KyberBot double against the recorded one, and the agent on the recorded database."""

import pytest

from arp_desktop.answerers.open import open_answerer
from arp_desktop.cloud.http import Http
from arp_desktop.control.notes import NoteFilter
from arp_desktop.policy.requests import Query, Search
from tests.answerers.asking import leaving
from tests.support.kyberbot import KyberBot
from tests.support.shared import VECTORS, vector

EXCHANGES = vector("kyberbot/exchanges.json")
OPEN_HIRING = {"Hiring: an ML lead joined the project alpha team", "Hiring: the alpha job advert is live"}


@pytest.fixture
async def bot(tmp_path):
    async with KyberBot(tmp_path / "bot", database=VECTORS / "kyberbot" / "timeline.db") as running:
        yield running


@pytest.fixture
async def http():
    shared = Http()
    yield shared
    await shared.close()


@pytest.fixture
async def agent(bot, http, tmp_path):
    opened = open_answerer(bot.answerer, tmp_path / "ours", http)
    yield opened
    await opened.close()


@pytest.mark.parametrize("name", EXCHANGES)
async def test_the_double_answers_as_recorded(bot, http, name):
    exchange = EXCHANGES[name]
    url = f"http://127.0.0.1:{bot.port}{exchange['path']}"
    headers = {"Authorization": f"Bearer {'wrong' if name == 'wrong token' else bot.token}"}
    method = "POST" if exchange["request"] else "GET"
    async with http.session(url).request(method, url, json=exchange["request"], headers=headers) as response:
        assert (response.status, await response.json()) == (exchange["status"], exchange["response"])


@pytest.mark.parametrize("kind", [Search, Query])
@pytest.mark.parametrize("semantic", [False, True])
async def test_only_the_open_notes_of_alpha_leave(bot, agent, kind, semantic):
    bot.semantic = semantic
    found = await leaving(agent, kind(project="alpha", query="What's new in hiring?"))
    assert {text for text in found if text.startswith("Hiring")} == OPEN_HIRING


async def test_a_conversation_retagged_with_sql_takes_its_fact_along(bot, agent):
    bot.sql("UPDATE timeline_events SET classification = 'confidential' WHERE id = 1")
    assert await leaving(agent, "hiring") == ["Hiring: the alpha job advert is live"]


async def test_each_memory_is_one_note(agent):
    page = await agent.library.page(NoteFilter(), 0, 100)
    assert [note.id for note in page.notes] == [f"m{number}" for number in range(7, 0, -1)]
    assert page.notes[0].text == "Hiring: private doubts about the process"
    assert await agent.library.projects() == {"alpha": 5, "beta": 1}
