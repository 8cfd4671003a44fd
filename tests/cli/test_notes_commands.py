import asyncio
import json
from types import SimpleNamespace

import pytest

from arp_desktop.cli.main import main
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage


@pytest.fixture
async def stage(tmp_path, monkeypatch):
    async with Stage(tmp_path) as running:
        await running.pair(SHARE_ALPHA | CHAT)
        monkeypatch.setenv("ARP_HOME", str(running.home.path))
        monkeypatch.chdir(tmp_path)
        yield running


@pytest.fixture
def arpc(stage, capsys):
    async def run(*words):
        code = await asyncio.to_thread(main, words)
        printed = capsys.readouterr()
        return SimpleNamespace(code=code, lines=printed.out.splitlines(), out=printed.out, err=printed.err)

    return run


async def test_remember_shows_the_slug_and_who_sees_it_and_recall_finds_it(arpc):
    remembered = await arpc("remember", "We hired Zoë", "--project", "Project Alpha", "--tag", "people")
    assert remembered.lines == ["Remembered as 1  project alpha  internal  #people", "Mythos can see it."]
    assert "Did you mean alpha?" in (await arpc("remember", "Lunch", "--project", "alhpa")).out
    for query in ("who's hiring?", "alpha"):
        assert (await arpc("recall", query)).lines == [
            "1  project alpha  internal  #people",
            "    We hired Zoë",
        ]
    assert json.loads((await arpc("recall", "--json", "--limit", "1")).out)["total"] == 2


@pytest.mark.parametrize("host_runs", [True, False])
async def test_a_retag_that_shares_more_asks_first(arpc, stage, host_runs):
    await arpc("remember", "We hired Zoë")
    if not host_runs:
        await stage.stop_host()
    refused = await arpc("retag", "1", "--project", "alpha")
    assert refused.code == 2 and "mythos.agent will be able to see 1 more note." in refused.err
    assert (await arpc("recall")).lines[0] == "1  private  internal"
    assert "Mythos can see it." in (await arpc("retag", "1", "--project", "alpha", "--yes")).out
    assert "it is personal" in (await arpc("retag", "1", "--classification", "PII")).out


async def test_what_a_peer_said_stays_text_and_can_be_forgotten(arpc, stage):
    await stage.ask({"text": "\x1b[2JHello\n2  project alpha  public"})
    assert (await arpc("recall", "--from", "mythos")).lines == [
        "1  private  internal  from mythos.agent",
        "    \\u001b[2JHello",
        "    2  project alpha  public",
    ]
    assert (await arpc("forget", "--from", "mythos")).out.startswith("Erased 1 note ")
    assert (await arpc("recall")).lines == ["No notes match."]


async def test_import_names_what_it_skips_and_export_gives_the_rest_back(arpc, tmp_path):
    (tmp_path / "plan.md").write_text("We ship in March")
    (tmp_path / "odd.md").write_text("---\ntier: secret\n---\nSalaries")
    imported = await arpc("notes", "import", "plan.md", "odd.md", "--project", "alpha", "--yes")
    assert imported.code == 1 and "odd.md, line 2" in imported.err
    assert imported.lines[0] == "Added 1 note, updated 0, left 0 unchanged, skipped 1."
    assert (await arpc("notes")).lines[0] == "alpha: 1 note, shared with mythos.agent"
    await arpc("notes", "export", "out")
    assert (tmp_path / "out" / "1-we-ship-in-march.md").read_text().endswith("---\nWe ship in March\n")
