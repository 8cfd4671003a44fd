"""A dash in place of a text stands for standard input."""

import pytest

from tests.support.hosts import CHAT

TEXT = "Zoë joined.\n\n  - She leads ML."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_remember_saves_what_is_piped_in(stage, encoding):
    async with stage.shell.started("remember", "-") as process:
        await process.communicate(f"{TEXT}\n".replace("\n", "\r\n").encode(encoding))
    assert [note["text"] for note in (await stage.shell.json("recall"))["notes"]] == [TEXT]


async def test_a_response_and_a_query_can_be_piped_in(stage):
    await stage.shell.ok("remember", "Lunch")
    await stage.shell.ok("remember", "Who joined?", "--response", "-", typed=TEXT)
    found = await stage.shell.ok("recall", "-", typed="joined\n")
    assert "She leads ML." in found and "Lunch" not in found


@pytest.mark.parametrize(
    ("words", "piped", "cause"),
    [
        (["-"], b" \n", b"is empty"),
        (["-"], b"caf\xe9 au lait", b"not UTF-8"),
        (["-"], b"x" * 3_000_000, b"more than"),
        (["-", "--response", "-"], b"once", b"only one"),
    ],
    ids=["empty", "not text", "too long", "twice"],
)
async def test_bad_input_saves_nothing(stage, words, piped, cause):
    async with stage.shell.started("remember", *words) as process:
        _, err = await process.communicate(piped)
    assert process.returncode == 2 and cause in err
    assert (await stage.shell.json("recall"))["total"] == 0


async def test_send_sends_what_is_piped_in(stage):
    await stage.pair(CHAT)
    await stage.shell.ok("send", "mythos", "-", "--async", typed=TEXT)
    assert [thread["asked"] for thread in await stage.shell.json("inbox")] == [TEXT]
