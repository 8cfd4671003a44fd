import asyncio
import io
import json
import sys
from types import SimpleNamespace

import pytest

from arp_desktop.cli.main import main
from arp_desktop.control.notes import ListNotes, ListRecipients, NoteFilter
from tests.support.answers import contents
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage, search
from tests.support.vault import PASSWORD, vault, write
from tests.support.waiting import eventually

__all__ = ["vault"]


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
    assert "it is marked personal" in (await arpc("retag", "1", "--classification", "PII")).out


async def test_what_a_peer_said_stays_text_and_can_be_forgotten(arpc, stage):
    await stage.ask({"text": "\x1b[2JHello\n2  project alpha  public"})
    assert (await arpc("recall", "--from", "mythos")).lines == [
        "1  private  internal  from mythos.agent",
        "    \\u001b[2JHello",
        "    2  project alpha  public",
    ]
    assert (await arpc("forget", "--from", "mythos")).out.startswith("Erased 1 note ")
    assert (await arpc("recall")).lines == ["No notes match."]


async def test_import_says_what_it_holds_and_leaves_out_and_export_gives_it_back(arpc, tmp_path):
    write(
        tmp_path / "in",
        {"plan.md": "We ship in March", "odd.md": "---\ntier: secret\n---\nPay", "a.pages": "x"},
    )
    imported = await arpc("notes", "import", "in", "--project", "alpha", "--yes")
    assert (
        imported.code == 0 and imported.lines[0] == "Added 2 notes, updated 0, left 0 unchanged, skipped 0."
    )
    assert "a.pages is not Markdown" in imported.out and "1 note needs a look." in imported.out
    assert (await arpc("notes")).lines[0] == "alpha: 2 notes, shared with mythos.agent"
    await arpc("notes", "export", "out")
    assert any(each.read_text().endswith("---\nWe ship in March\n") for each in (tmp_path / "out").iterdir())


async def test_import_keeps_a_retag_and_fails_only_for_a_file_that_cannot_be_read(arpc, tmp_path):
    write(tmp_path / "in", {"plan.md": "We ship in March"})
    await arpc("notes", "import", "in", "--project", "alpha", "--yes")
    await arpc("retag", "1", "--private")
    write(tmp_path / "in", {"broken.pdf": "not a PDF"})
    again = await arpc("notes", "import", "in", "--project", "alpha", "--yes")
    assert again.code == 1 and "broken.pdf" in again.err and "Kept your retag of 1 note." in again.lines


@pytest.mark.parametrize("host_runs", [True, False])
async def test_following_asks_first_reports_and_can_be_ended(arpc, stage, vault, host_runs):
    if not host_runs:
        await stage.stop_host()
    refused = await arpc("notes", "follow", "vault/Alpha", "--project", "alpha")
    assert refused.code == 2 and "mythos.agent will be able to see up to 3 more notes" in refused.err
    assert json.loads((await arpc("notes", "--json")).out)["folders"] == []
    followed = await arpc("notes", "follow", "vault/Alpha", "--project", "alpha", "--yes")
    report = [
        f"Following {vault / 'Alpha'} (project alpha)",
        "  Up to date: 3 notes, 2 to look at, 1 left out.",
    ]
    assert followed.code == 0 and followed.lines[:2] == report
    assert (
        "Budget.pages is not Markdown" in followed.out
        and "alpha is shared with mythos.agent." in followed.lines
    )
    assert (await arpc("notes")).lines[2:4] == report
    assert (await arpc("recall", "March")).lines[0].endswith("project alpha  internal  “Plan”")
    assert "removed 3 notes" in (await arpc("notes", "unfollow", "vault/Alpha")).out
    assert (await arpc("recall")).lines == ["No notes match."]
    assert json.loads((await arpc("notes", "unfollow", "vault/Alpha", "--json")).out)["error"] == "bad_note"


@pytest.mark.parametrize(
    ("flags", "typed", "picked"),
    [
        (["--yes"], "", ["Alpha", "Beta"]),
        (["--only", "Beta/"], "", ["Beta"]),
        ([], "2\n", ["Beta"]),
        ([], "2, 1\ny\n", ["Alpha", "Beta"]),
        ([], "ALL\ny\n", ["Alpha", "Beta"]),
        ([], "1\n\n", None),
        ([], "\n", None),
        ([], "2 7\n", None),
        ([], "", None),
        (["--only", "Gamma", "--yes"], "", None),
    ],
)
async def test_the_owner_picks_the_subfolders(arpc, vault, monkeypatch, flags, typed, picked):
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed))
    keyboard.isatty = lambda: True
    ran = await arpc("notes", "follow", "vault", "--subfolders", *flags)
    assert flags or "1  Alpha: 3 files; project alpha, shared with mythos.agent" in ran.err
    assert (ran.code == 0) == bool(picked)
    folders = json.loads((await arpc("notes", "--json")).out)["folders"]
    assert [list(each["subfolders"]) for each in folders] == ([picked] if picked else [])


async def test_held_shows_why_and_release_opens_one_note_or_one_reason(arpc, stage, vault):
    await arpc("notes", "follow", "vault/Alpha", "--project", "alpha", "--yes")
    held = (await arpc("notes", "held")).out
    assert "The whole note: marked draft: true" in held and f"      | {PASSWORD}" in held
    assert "Held back: a paragraph (a password)" in (await arpc("recall", "sandbox")).out
    assert (await arpc("notes", "release")).code == 2
    assert (await arpc("notes", "release", "--reason", "marked draft: true")).code == 2
    assert contents(await stage.ask(search(query="offsite"))) == []
    await arpc("notes", "release", "--reason", "marked draft: true", "--yes")
    assert contents(await stage.ask(search(query="offsite"))) == ["An offsite in May"]
    (note,) = json.loads((await arpc("notes", "held", "--json")).out)["notes"]
    assert PASSWORD not in str(await stage.ask(search(query="sandbox")))
    assert (await arpc("notes", "release", note["id"], "--yes")).out.endswith("Mythos can see it.\n")
    assert PASSWORD in str(await stage.ask(search(query="sandbox")))
    assert (await arpc("notes", "held")).lines == ["Nothing needs a look."]


@pytest.mark.parametrize("by_id", [False, True])
async def test_release_opens_only_the_findings_that_its_prompt_showed(arpc, stage, vault, monkeypatch, by_id):
    await arpc("notes", "follow", "vault/Alpha", "--project", "alpha", "--yes")
    held = json.loads((await arpc("notes", "held", "--json")).out)["notes"]
    (sandbox,) = [note for note in held if PASSWORD in note["text"]]
    draft = "---\ndraft: true\n---\n"

    def mark_more_then_agree():
        write(vault, {"Alpha/Later.md": f"{draft}A dinner in July", sandbox["file"]: draft + sandbox["text"]})
        while asyncio.run_coroutine_threadsafe(drafts(), loop).result() < 3:
            pass
        return "y\n"

    async def drafts():
        notes = (await stage.host.run(ListNotes("", NoteFilter(held=True)))).notes
        return sum(hold.reason == "marked draft: true" for note in notes for hold in note.held)

    loop = asyncio.get_running_loop()
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=mark_more_then_agree))
    which = [note["id"] for note in held] if by_id else ["--reason", "marked draft: true"]
    released = await arpc("notes", "release", *which)
    assert released.code == 0 and "Share what is held back in" in released.err
    assert contents(await stage.ask(search(query="offsite"))) == ["An offsite in May"]
    for query in ("dinner", "sandbox"):
        assert contents(await stage.ask(search(query=query))) == []


async def test_held_names_a_folder_that_cannot_be_reached(arpc, stage, vault):
    await arpc("notes", "follow", "vault/Beta", "--project", "beta")
    await stage.stop_host()
    vault.rename(vault.with_name("unplugged"))
    assert (await arpc("notes", "held")).out.startswith(f"All of {vault / 'Beta'} is held back.")


async def test_all_that_is_left_out_is_named_and_a_forgotten_file_can_come_back(arpc, vault):
    write(vault / "Beta", {f"{number}.png": "x" for number in range(8)} | {"z.pages": "x"})
    followed = await arpc("notes", "follow", "vault/Beta", "--project", "beta")
    assert "z.pages" in followed.out and "And 3 more like these." in followed.out
    await arpc("forget", "1")
    listed = await arpc("notes", "left-out")
    assert listed.lines[0].endswith("10 left out") and "  Freeze.md was forgotten." in listed.lines
    (folder,) = json.loads((await arpc("notes", "left-out", "vault/Beta", "--json")).out)["folders"]
    assert len(folder["left_out"]) == 10
    assert (await arpc("notes", "unforget", "vault/Beta/Freeze.md")).code == 2
    assert (await arpc("notes", "unforget", "vault/Beta/Freeze.md", "--yes")).code == 0
    assert "Hiring is frozen" in (await arpc("recall")).out


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
async def test_names_and_paragraphs_stay_text(arpc, tmp_path):
    odd = "\x1b[2J\nforged"
    write(tmp_path / f"in{odd}", {f"{odd}.md": f"{PASSWORD} \x1b[2J", f"{odd}.png": "x"})
    for words in (("follow", f"in{odd}", "--project", "beta"), ("held",), ("left-out",), ()):
        ran = await arpc("notes", *words)
        assert "forged" in ran.out and "\x1b" not in ran.out and "\nforged" not in ran.out


async def test_keeping_held_empties_the_list_and_holding_says_who_has_the_note(arpc, stage, vault):
    await arpc("notes", "follow", "vault/Alpha", "--project", "alpha", "--yes")
    assert (await arpc("notes", "keep-held")).out.startswith("Kept held in 2 notes")
    assert (await arpc("notes", "held")).lines[0] == "Nothing needs a look."
    assert PASSWORD in (await arpc("notes", "held", "--kept")).out
    assert (await arpc("notes", "keep-held")).code != 0

    assert contents(await stage.ask(search(query="hiring")))
    await eventually(lambda: stage.host.run(ListRecipients("", ("1", "2", "3"))))
    (plan,) = json.loads((await arpc("recall", "hiring", "--json")).out)["notes"]
    assert "Mythos already has it" in (await arpc("retag", plan["id"], "--tag", "private")).out
    assert "Mythos already has it" in (await arpc("notes", "held")).out


async def test_held_text_of_several_paragraphs_is_counted(arpc, stage):
    remembered = await arpc("remember", "Roses %% one\n\ntwo\n\nthree", "--project", "alpha")
    assert "except for 3 held paragraphs" in remembered.out
    assert "Held back: 3 paragraphs (text after" in (await arpc("recall", "roses")).out
    assert "These paragraphs: text after" in (await arpc("notes", "held")).out
