"""Search by meaning through a real host and its child process, with a stand-in for the model."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

from arp_desktop.cli.main import main
from arp_desktop.control.notes import (
    DescribeNotes,
    EditNote,
    Forget,
    ImportProgress,
    ListNotes,
    NoteFilter,
    Relabel,
    Remember,
    Retag,
    SemanticStatus,
    SetSemantic,
)
from arp_desktop.errors import Problem
from arp_desktop.notes.semantic import process, vectors
from tests.support.model_hub import model_hub, pin
from tests.support.notes import follow, found, write
from tests.support.processes import needs_signals
from tests.support.waiting import eventually

SHIP, HIRED, LUNCH = "We ship on 15 March", "We hired an engineer", "We eat lunch at noon"
RELEASE = "when is the release?"


@pytest.fixture
async def hub(monkeypatch):
    async with model_hub(monkeypatch) as serving:
        yield serving


@pytest.fixture
async def on(stage, hub):
    for text in (SHIP, HIRED, LUNCH):
        await remember(stage, text)
    await stage.host.run(SetSemantic("", on=True))


@pytest.fixture
def children(monkeypatch):
    started, start = [], process.start_child
    monkeypatch.setattr(process, "start_child", lambda *how: started.append(start(*how)) or started[-1])
    return started


@pytest.fixture
def embedded(monkeypatch):
    """Every text that the model was given."""
    texts, embed = [], process.ModelProcess.embed

    def recording(self, some, **options):
        texts.extend(some)
        return embed(self, some, **options)

    monkeypatch.setattr(process.ModelProcess, "embed", recording)
    return texts


async def remember(stage, text, project="alpha", tier="internal"):
    return (await stage.host.run(Remember("", text, "", project, (), tier))).note.id


async def status(stage):
    return (await stage.host.run(DescribeNotes(""))).semantic


async def caught_up(stage):
    async def is_done():
        return await status(stage) == SemanticStatus(on=True)

    await eventually(is_done)


def database(stage):
    return stage.hosted.bridge.answerer.library.storage.database


def stored(stage):
    return [vector for (vector,) in database(stage).reader.execute("SELECT vector FROM vectors")]


def model_folders(stage):
    return list(stage.home.path.rglob("embedding-model*"))


async def test_a_paraphrase_is_found_once_it_is_on_and_after_a_restart(stage, hub):
    await remember(stage, SHIP)
    await remember(stage, HIRED)
    assert await found(stage, RELEASE) == []
    assert await stage.host.run(SetSemantic("", on=True)) == SemanticStatus(on=True)
    steps = [(each.done, each.total, each.unit) for each in stage.events if isinstance(each, ImportProgress)]
    assert steps == [(0, 1, "MB"), (2, 2, "passages")]
    assert await found(stage, RELEASE) == [SHIP]
    await stage.restart()
    assert await found(stage, "whom did we recruit?") == [HIRED]
    await stage.host.run(SetSemantic("", on=True))
    assert hub.asked == list(hub.files)


async def test_exact_words_come_first_and_another_subject_gets_nothing(stage, on):
    await remember(stage, exact := "The release budget is in euros today")
    assert await found(stage, "release") == [exact, SHIP]
    assert await found(stage, "what do penguins eat?") == []
    assert await found(stage, "penguins eat") == await found(stage, "what do we eat?") == [LUNCH]


async def test_a_word_is_found_beside_one_that_names_no_subject(stage, on):
    assert await found(stage, "what is the gossip on march?") == [SHIP]
    assert await found(stage, "where do penguins march?") == []
    assert await found(stage, "where are penguins in March?") == [SHIP]


async def test_a_general_subject_is_answered_only_from_what_the_peer_may_have(stage, on):
    await remember(stage, "The birds eat at noon", "beta")
    await remember(stage, "The penguins eat today", tier="confidential")
    assert await found(stage, "what do penguins eat?") == []
    await remember(stage, birds := "We eat birds")
    assert (await found(stage, "what do penguins eat?"))[0] == birds


async def test_another_language_is_left_to_its_words(stage, on):
    await remember(stage, german := "Der Launch verschiebt sich wahrscheinlich")
    assert await found(stage, RELEASE) == [SHIP]
    assert await found(stage, "wann ist der Launch?") == [german, SHIP]


async def test_the_owner_finds_by_meaning_within_the_filter(stage, on):
    async def recalled(**wanted):
        page = await stage.host.run(ListNotes("", NoteFilter(**wanted)))
        assert page.total == len(page.notes)
        return [note.text for note in page.notes]

    await remember(stage, private := "The release worries me", project=None)
    assert await recalled(query=RELEASE) == [private, SHIP]
    assert await recalled(query=RELEASE, private=True) == [private]
    assert await recalled(query="ship") == [SHIP]
    assert await recalled(query="release \udc80") == [private, SHIP]


async def test_only_shareable_text_reaches_the_model(stage, folder, embedded, on):
    await remember(stage, "We launch QUINCE", project=None)
    write(
        folder,
        {
            "a.md": "---\nowner: QUINCE\n---\nWe launch today <!-- QUINCE -->\n\npassword: QUINCE-8x!kQ2",
            "b.md": "---\nprivate: true\n---\nWe launch QUINCE",
        },
    )
    await follow(stage, folder)
    await caught_up(stage)
    assert sorted(await found(stage, RELEASE)) == ["We launch today", SHIP]
    assert "We launch today" in embedded and "QUINCE" not in "".join(embedded)


async def test_withheld_notes_shape_neither_the_order_nor_what_is_near_enough(stage, hub):
    await remember(stage, far := "We ship the budget in euros at noon")
    await remember(stage, near := "We ship the budget in euros")
    await stage.host.run(SetSemantic("", on=True))
    assert await found(stage, RELEASE) == [near, far]
    for number in range(30):
        await remember(stage, f"We launch on {number} April", "beta")
        await remember(stage, f"We launch on {number} March", tier="confidential")
    await caught_up(stage)
    assert await found(stage, RELEASE) == [near, far]
    # The same note, once permitted, does push them out.
    await remember(stage, nearest := "We launch on 1 April")
    assert await found(stage, RELEASE) == [nearest]


async def test_vectors_follow_edits_retags_and_holds(stage, embedded, on):
    await stage.host.run(Retag("", ("1",), Relabel(project="beta")))
    assert await found(stage, RELEASE) == []
    await stage.host.run(Retag("", ("1",), Relabel(project="alpha")))
    assert await found(stage, RELEASE) == [SHIP]
    assert embedded.count(SHIP) == 1
    await stage.host.run(EditNote("", "1", budget := "The budget is in euros"))
    assert (await found(stage, RELEASE), await found(stage, "money")) == ([], [budget])
    await stage.host.run(Retag("", ("1",), Relabel(add_tags=("private",))))
    await stage.host.run(Retag("", ("2",), Relabel(private=True)))
    assert await found(stage, "money") == await found(stage, "recruit") == []
    assert len(stored(stage)) == 1


async def test_a_vector_that_was_made_for_an_earlier_text_is_not_kept(stage, on):
    (passage,) = database(stage).reader.execute("SELECT min(passage) FROM vectors").fetchone()
    before = stored(stage)
    earlier = [vectors.Waiting(passage, "", "What it said before"), vectors.Waiting(passage + 1, "", "Gone")]
    await database(stage).write(lambda db: vectors.fill(db, earlier, [b"stale", b"stale"]))
    assert stored(stage) == before


async def test_more_passages_than_one_step_are_all_compared(stage, folder, on, monkeypatch):
    monkeypatch.setattr(vectors, "_STEP", 7)
    write(folder, {f"{number}.md": f"We eat lunch at {number}" for number in range(40)})
    await follow(stage, folder)
    await remember(stage, last := "We launch in April")
    await caught_up(stage)
    assert sorted(await found(stage, RELEASE)) == [last, SHIP]


@pytest.mark.parametrize("command", [Forget("", ("4",)), SetSemantic("", on=False)])
async def test_forgetting_and_turning_off_erase_vectors_from_the_disk(stage, on, command):
    def on_disk():
        return any(vector in file.read_bytes() for file in stage.home.path.rglob("notes.db*"))

    await remember(stage, "ship " * 11 + "hired " * 7 + "budget " * 5 + "birds " * 3 + "noon " * 2)
    await caught_up(stage)
    vector = stored(stage)[-1]
    assert len(set(vector)) == 5 and on_disk()
    await stage.host.run(command)
    assert not on_disk()


async def test_turning_off_ends_the_child_and_removes_the_model(stage, children, on):
    assert await stage.host.run(SetSemantic("", on=False)) == SemanticStatus()
    await remember(stage, "We launch in April")
    assert (await found(stage, RELEASE), await found(stage, "ship")) == ([], [SHIP])
    assert not stored(stage) and not model_folders(stage)
    assert [child.poll() is None for child in children] == [False]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "was cut"),
        ("down", "cannot be reached"),
        ("missing", "HTTP 404"),
        ("changed", "not the expected model"),
    ],
)
async def test_a_failed_download_names_its_cause_and_changes_nothing(stage, hub, fault, cause):
    await remember(stage, SHIP)
    model = "onnx/model_quantized.onnx"
    match fault:
        case "cut":
            hub.cut = True
        case "down":
            await hub.server.close()
        case "missing":
            del hub.files[model]
        case "changed":
            hub.files[model] = hub.files[model][::-1]
    with pytest.raises(Problem, match=cause):
        await stage.host.run(SetSemantic("", on=True))
    assert await status(stage) == SemanticStatus()
    assert not model_folders(stage) and await found(stage, "ship") == [SHIP]


async def test_it_stays_off_if_the_model_cannot_run(stage, hub, monkeypatch):
    hub.files["onnx/model_quantized.onnx"] = b"no model"
    pin(monkeypatch, hub.files)
    with pytest.raises(Problem, match="could not be run"):
        await stage.host.run(SetSemantic("", on=True))
    assert await status(stage) == SemanticStatus()


async def test_words_answer_while_the_model_is_damaged_and_turning_on_repairs_it(stage, children, on):
    await stage.restart()
    (model_folders(stage)[0] / "model_quantized.onnx").write_bytes(b"damaged")
    await remember(stage, launch := "We launch in April")
    assert (await found(stage, "ship"), await found(stage, "launch")) == ([SHIP], [launch])
    assert len(children) == 2 and "could not be run" in (await status(stage)).trouble
    assert await stage.host.run(SetSemantic("", on=True)) == SemanticStatus(on=True)
    assert sorted(await found(stage, RELEASE)) == [launch, SHIP]


@needs_signals
async def test_words_answer_when_the_child_hangs(stage, children, on, monkeypatch):
    monkeypatch.setattr(process, "LONGEST_ANSWER_S", 0.2)
    os.kill(children[0].pid, signal.SIGSTOP)
    assert await found(stage, "ship") == [SHIP]
    assert children[0].poll() is not None


async def test_the_child_ends_when_idle_and_the_next_search_starts_another(stage, hub, children, monkeypatch):
    monkeypatch.setattr(process, "IDLE_S", 0.3)
    await remember(stage, SHIP)
    await stage.host.run(SetSemantic("", on=True))
    await eventually(lambda: children[-1].returncode is not None)
    assert await found(stage, RELEASE) == [SHIP]


def test_the_host_loads_nothing_that_runs_the_model():
    code = """import sys, arp_desktop.host.host, arp_desktop.owner.dispatch as dispatch
dispatch.background_jobs()
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "arp_desktop.notes.semantic.process" in loaded
    assert loaded.isdisjoint({"numpy", "onnxruntime", "tokenizers"})


@pytest.mark.parametrize("host_runs", [True, False])
async def test_arpc_asks_before_it_downloads(stage, hub, host_runs, capsys, monkeypatch):
    async def arpc(*words):
        code = await asyncio.to_thread(main, words)
        return code, "".join(capsys.readouterr())

    monkeypatch.setenv("ARP_HOME", str(stage.home.path))
    await remember(stage, SHIP)
    if not host_runs:
        await stage.stop_host()
    code, printed = await arpc("notes", "semantic", "on")
    assert code == 2 and "23 MB" in printed and "--yes" in printed and not hub.asked
    assert await arpc("notes", "semantic", "on", "--yes") == (0, "Search by meaning is on.\n")
    assert SHIP in (await arpc("recall", RELEASE))[1]
    assert json.loads((await arpc("notes", "semantic", "--json"))[1])["on"]
    assert await arpc("notes", "semantic", "off") == (0, "Search by meaning is off.\n")
