"""What is held back, Needs a look, and Share anyway, through a real host."""

import json

import pytest

from arp_desktop.control.connections import SetTiers
from arp_desktop.control.notes import (
    DescribeNotes,
    EditNote,
    ExportNotes,
    ImportNotes,
    KeepHeld,
    ReadNote,
    Relabel,
    Release,
    Remember,
)
from arp_desktop.control.people import SetAskFirst
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import dispatch
from tests.support.hosts import Stage, search
from tests.support.notes import follow, found, listed, write

SETUP = "# Sandbox\n\nThe sandbox is reset nightly.\n\n{}\n\nAsk before you restart the sandbox."
PASSWORD = "Password: tr0ub4dor&3-quince"
PAY = "Priya Raman's salary is $142,000 a year."


async def everything(stage, query):
    """All that a search, a query and reading each hit give Mythos."""
    answers = [await stage.ask(search(query=query))]
    for item in answers[0]["items"]:
        read = {"action": "notes.read", "collection_id": "alpha", "source_path": item["source_path"]}
        answers.append(await stage.ask(read))
    answers.append(await stage.ask({"action": "knowledge.query", "kb_id": "alpha", "query": query}))
    return json.dumps(answers, ensure_ascii=False)


@pytest.fixture(params=["followed", "imported", "typed"])
def add(request, stage, folder):
    async def add_note(text):
        if request.param == "typed":
            return await stage.host.run(Remember("", text, project="alpha"))
        write(folder, {"Setup.md": text})
        if request.param == "followed":
            return await follow(stage, folder)
        return await stage.host.run(ImportNotes("", (str(folder),), Relabel(project="alpha")))

    return add_note


@pytest.mark.parametrize(
    ("paragraph", "word"),
    [(PASSWORD, "quince"), (PAY, "Priya"), ("%% quince %%", "quince"), ("<!-- quince -->", "quince")],
)
async def test_a_held_or_hidden_paragraph_neither_leaves_nor_matches(stage, folder, add, paragraph, word):
    await add(SETUP.format(paragraph))
    shared = await everything(stage, "sandbox")
    assert "reset nightly" in shared and "Ask before" in shared
    assert word not in shared and folder.name not in shared
    assert await found(stage, word) == []
    assert await listed(stage, query=word)


async def test_a_marked_note_is_held_with_its_mark_until_the_owner_shares_it(stage, add):
    await add(SETUP.format("#private"))
    assert await found(stage, "sandbox") == []
    (note,) = (await listed(stage, held=True)).values()
    assert "private" in note.held[0].reason and note.seen_by == ()
    assert (await stage.host.run(DescribeNotes(""))).held == 1
    (gain,) = (await stage.host.run(Release("", (note.id,)))).gains
    assert (gain.peer, gain.notes) == (stage.mythos.did, 1)
    assert await found(stage, "sandbox") and not await listed(stage, held=True)


async def test_text_after_a_stray_comment_sign_waits_for_the_owner(stage, add):
    await add(SETUP.format(f"Use %% quince. <!-- floor -->\n\n{PAY}"))
    shared = await everything(stage, "sandbox")
    assert "reset nightly" in shared and "quince" not in shared and "Ask before" not in shared
    assert await found(stage, "quince") == []
    await stage.host.run(Release("", reason='text after a "%%" that is never closed'))
    shared = await everything(stage, "sandbox")
    assert "quince" in shared and "Ask before" in shared
    assert "floor" not in shared and "Priya" not in shared


async def test_share_anyway_lasts_until_the_finding_changes(stage, folder):
    write(folder, {"Setup.md": SETUP.format(PASSWORD)})
    await follow(stage, folder)
    await stage.host.run(Release("", ((await listed(stage))["Setup"].id,)))
    write(folder, {"Setup.md": SETUP.format(PASSWORD) + " It is shared."})
    await stage.restart()
    assert "quince" in await everything(stage, "sandbox")
    for password in (PASSWORD.replace("3", "4"), PASSWORD):
        write(folder, {"Setup.md": SETUP.format(password)})
        assert "quince" not in await everything(stage, "sandbox")


async def test_sharing_for_one_reason_leaves_other_reasons_and_later_notes_held(stage, folder):
    draft = "---\ndraft: true\n---\n"
    write(
        folder,
        {"a.md": draft + "Roses one", "b.md": f"{draft}Roses two\n\n{PASSWORD}", "c.md": "Roses #private"},
    )
    await follow(stage, folder)
    await stage.host.run(Release("", reason=(await listed(stage))["a"].held[0].reason))
    write(folder, {"d.md": draft + "Roses four"})
    await stage.restart()
    assert sorted(await found(stage, "roses quince")) == ["Roses one", "Roses two"]
    with pytest.raises(Problem, match="Nothing like that"):
        await stage.host.run(Release("", ((await listed(stage))["a"].id,)))


async def test_a_granted_tier_carries_personal_data_and_no_secret(stage, folder):
    write(folder, {"Pay.md": f"---\nclassification: pii\n---\n{SETUP.format(PAY)}\n\n{PASSWORD}"})
    await follow(stage, folder)
    assert await found(stage, "sandbox") == []
    await stage.host.run(SetTiers(connection_id="conn_test", project="alpha", tiers=("pii",)))
    shared = await everything(stage, "sandbox")
    assert "142,000" in shared and "quince" not in shared


async def test_an_export_keeps_a_note_private(stage, folder, tmp_path):
    write(
        folder, {"Private/a.md": "Roses one", "b.md": "---\npublish: false\n---\nRoses two", "c.md": "Roses"}
    )
    await follow(stage, folder)
    await stage.host.run(Remember("", "Roses in no project"))
    await stage.host.run(ExportNotes("", str(tmp_path / "export")))
    (tmp_path / "other").mkdir()
    async with Stage(tmp_path / "other") as other:
        await other.pair()
        await other.host.run(ImportNotes("", (str(tmp_path / "export"),), Relabel(project="alpha")))
        assert await found(other, "roses") == ["Roses"]


async def asks_for_a_click(stage, command):
    async def refuse(_):
        return False

    try:
        await dispatch(stage.host.workspace, command, refuse)
    except Problem as problem:
        assert problem.code == "not_approved"
        return True
    return False


@pytest.mark.parametrize(
    ("text", "project", "asks"),
    [
        ("We may sell the orchard next spring.", "alpha", True),
        ("FYI: we MAY sell the *orchard* next spring, she says", "alpha", True),
        ("Nothing new. may sell the orchard", "alpha", True),
        ("Next spring the orchard may be sold.", "alpha", True),
        ("Selling the orchard is planned for next spring", "alpha", True),
        ("We are being badly overcharged by our vendors", "alpha", True),
        ("Nightly, the sandboxes are reset.", "alpha", False),
        ("The bank has its doubts", "alpha", True),
        ("The vendor overcharges us badly", "alpha", True),
        (PASSWORD, "alpha", True),
        ("我们明年春天可能卖掉果园", "alpha", True),
        ("We may sell the orchard next spring.", "gamma", False),
        ("We may sell the orchard next spring.", None, False),
        ("The orchard blossoms next spring.", "alpha", False),
        ("The sandbox is reset nightly.", "alpha", False),
        ("".join(f"Sentence number {n} is here. " for n in range(201)), "alpha", True),
    ],
    ids=lambda value: repr(value)[:40],
)
async def test_another_program_needs_a_click_to_copy_what_is_kept_back(stage, text, project, asks):
    for command in (
        Remember("", "Diary\n\nWe may sell the orchard next spring. The sandbox is reset nightly."),
        Remember("", "秘密。我们明年春天可能卖掉果园。"),
        Remember("", "The bank has its doubts.", project="alpha", tier="confidential"),
        Remember("", SETUP.format(f"{PASSWORD}\n\n%% The vendor overcharges us badly %%"), project="alpha"),
    ):
        await stage.host.run(command)
    plain = (await stage.host.run(Remember("", "Plain", project=project))).note
    assert await asks_for_a_click(stage, Remember("", "Noted", response=text, project=project)) == asks
    assert await asks_for_a_click(stage, EditNote("", plain.id, text)) == asks


async def test_a_title_that_is_part_of_a_secret_stays_home(stage, add):
    await add(f"---\ntitle: 3-quince\n---\nThe sandbox is reset nightly.\n\n{PASSWORD}")
    shared = await everything(stage, "sandbox")
    assert "reset nightly" in shared and "quince" not in shared


async def test_what_is_kept_held_needs_no_look_until_the_finding_changes(stage, folder):
    async def counts():
        overview = await stage.host.run(DescribeNotes(""))
        assert (
            overview.folders[0].held == overview.held == len(await listed(stage, held=True, query="sandbox"))
        )
        assert overview.kept_held == len(await listed(stage, kept_held=True, query="sandbox"))
        return overview.held, overview.kept_held

    write(folder, {"Setup.md": SETUP.format(f"{PASSWORD}\n\n{PAY}")})
    await follow(stage, folder)
    assert await stage.host.run(KeepHeld("", reason="a password")) == 1
    assert await counts() == (1, 0)
    with pytest.raises(Problem, match="Nothing like that is held"):
        await stage.host.run(Release("", reason="a password"))
    await stage.host.run(KeepHeld(""))
    assert await counts() == (0, 1)

    write(folder, {"Setup.md": SETUP.format(f"{PASSWORD}\n\nA new zebra.\n\n{PAY}")})
    await stage.restart()
    shared = await everything(stage, "sandbox zebra")
    assert "zebra" in shared and "quince" not in shared and "Priya" not in shared
    assert await counts() == (0, 1)

    write(folder, {"Setup.md": SETUP.format(f"{PASSWORD}9\n\n{PAY}")})
    assert await found(stage, "sandbox")
    assert await counts() == (1, 0)


async def test_a_reading_marks_exactly_what_is_held(stage, add):
    await add(SETUP.format(f"{PASSWORD}\n\n%% a comment %%"))
    (note,) = (await listed(stage)).values()
    parts = (await stage.host.run(ReadNote("", note.id))).parts
    assert [(part.text, part.held_for) for part in parts if part.held_for] == [(PASSWORD, ("a password",))]
    rest = "".join(part.text for part in parts if not part.held_for)
    assert "reset nightly" in rest and "Ask before" in rest and "comment" not in rest


async def test_who_can_see_a_note_is_true_when_nothing_is_left_or_the_owner_is_asked_first(stage):
    note = (await stage.host.run(Remember("", PASSWORD, project="alpha"))).note
    assert (note.audience, note.seen_by) == ("Nobody can see it: it is held back (a password).", ())
    await stage.host.run(SetAskFirst(peer="mythos", on=True))
    note = (await stage.host.run(Remember("", "## A **bold** [plan](x.md)\n\nMore.", project="alpha"))).note
    assert (note.name, note.audience) == ("A bold plan", "Mythos (if you allow it) can see it.")
