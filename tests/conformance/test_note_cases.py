"""The cases of notes as people keep them, each followed and imported as project alpha."""

import shutil

import pytest

from arp_desktop.control.notes import ImportNotes, Relabel
from tests.support.hosts import Stage, search
from tests.support.notes import follow, found, listed
from tests.support.shared import SHARED

CASES = SHARED / "notes" / "cases"


@pytest.fixture
async def stage(tmp_path):
    async with Stage(tmp_path) as running:
        await running.pair()
        yield running


@pytest.fixture(params=["followed", "imported"])
def share(request, stage, tmp_path):
    async def share_case(name):
        """Gives the result, and all that Mythos can read by asking for every word in the folder."""
        folder = shutil.copytree(CASES / name, tmp_path / "notes")
        if request.param == "followed":
            result = await follow(stage, folder)
        else:
            result = await stage.host.run(ImportNotes("", (str(folder),), Relabel(project="alpha")))
        paths = set()
        for file in folder.rglob("*.md"):
            hits = await stage.ask(search(query=file.read_text(encoding="utf-8"), limit=50))
            paths |= {item["source_path"] for item in hits["items"]}
        reads = ({"action": "notes.read", "collection_id": "alpha", "source_path": path} for path in paths)
        return result, sorted([(await stage.ask(read))["item"]["content"] for read in reads])

    return share_case


async def test_marked(stage, share):
    assert (await share("marked"))[1] == []
    held = await listed(stage, held=True)
    reasons = {
        title: note.held[0].reason if title in held else note.tier
        for title, note in (await listed(stage)).items()
    }
    assert len(reasons) == len(list((CASES / "marked").rglob("*.md"))) == len(held)
    assert "draft: true" in reasons["draft-true"] and "Private" in reasons["thoughts"]


async def test_comments(stage, share):
    assert (await share("comments"))[1] == [
        "The glaze order ships on Tuesday.",
        "The kiln order ships on Monday.",
    ]
    assert await found(stage, "supplier floor price") == []


async def test_secrets(share):
    assert (await share("secrets"))[1] == [
        "# Sandbox\n\nRun the setup script first.\n\nAsk in the team channel if the tunnel is down.",
        "# Weekly sync\n\nThe address form is done.",
    ]


async def test_stale_copies(share):
    result, texts = await share("stale-copies")
    assert texts == [] and len(result.left_out) == 4


async def test_front_matter(stage, share):
    markers = ["colonnotags", "colontitle", "supporttier", "templatedate", "tworules"]
    assert (await share("front-matter"))[1] == [f"Marker {marker}." for marker in markers]
    assert await found(stage, "lighthouse floor") == []
    ((title, note),) = (await listed(stage, held=True)).items()
    assert title == "two-projects" and "project" in note.held[0].reason


async def test_left_out(share):
    result, texts = await share("left-out")
    evicted, pages = result.left_out
    assert len(texts) == 1 and "iCloud" in evicted.why and pages.path.endswith("page.pages")
