from tests.support.shell import Shell


async def test_it_tells_the_story_and_leaves_nothing_behind(tmp_path):
    shell = Shell(tmp_path / "anna")
    (scratch := tmp_path / "scratch").mkdir()
    shell.env |= dict.fromkeys(("TMPDIR", "TEMP"), str(scratch))
    _, answered = (await shell.ok("demo")).split("3. Mythos searches project alpha")
    answered, denied = answered.split("4. Mythos searches project beta")
    assert "two backend engineers" in answered and "withheld 1" in answered
    assert "Denied." in denied
    assert not any(secret in answered + denied for secret in ("Dana", "merger", "dentist"))
    assert [*shell.user_home.iterdir(), *scratch.iterdir()] == []
