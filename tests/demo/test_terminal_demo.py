from tests.support.shell import Shell


async def test_it_tells_the_story_and_leaves_nothing_behind(tmp_path):
    shell = Shell(tmp_path / "anna")
    (scratch := tmp_path / "scratch").mkdir()
    shell.env |= dict.fromkeys(("TMPDIR", "TEMP"), str(scratch))
    before, answered = (await shell.ok("demo")).split("3. Mythos searches project alpha")
    answered, denied = answered.split("4. Mythos searches project beta")
    assert "holds back a paragraph of “Onboarding for engineers”: a password." in before
    assert answered.split("| ")[1].startswith("To get access to staging, ask in the platform channel")
    assert "Denied." in denied
    assert not any(secret in answered + denied for secret in ("Heron", "retire", "launch team", "holiday"))
    assert [*shell.user_home.iterdir(), *scratch.iterdir()] == []
