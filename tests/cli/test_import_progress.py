import asyncio
import re
import sys

import pytest

from arp_desktop.cli.main import main


@pytest.mark.parametrize("running", [False, True])
async def test_an_import_draws_a_bar_on_a_terminal_only(shell, atlas, running, monkeypatch, capsys):
    await shell.ok("host", "add", atlas)
    if running:
        await shell.ok("host", "start")
    (folder := shell.user_home / "notes").mkdir()
    for number in range(1500):
        (folder / f"{number}.md").write_text(f"Note {number}")
    monkeypatch.setenv("ARP_HOME", str(shell.home.path))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert await asyncio.to_thread(main, ["notes", "import", str(folder)]) == 0
    printed = capsys.readouterr()
    assert re.search(r"\[#+ *\] [\d,]+ of 1,500 files *\r", printed.err)
    assert printed.out.startswith("Added 1,500 notes")
    assert (await shell.run("notes", "import", folder)).err == ""
