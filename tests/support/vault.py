"""A small folder of notes, with something of each kind that is held back or left out."""

import pytest

PASSWORD = "The sandbox password is Tr0ub4dor&3x!"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder.resolve()


@pytest.fixture
def vault(tmp_path):
    files = {
        "Alpha/Plan.md": "Hiring starts in March",
        "Alpha/Offsite.md": "---\ndraft: true\n---\nAn offsite in May",
        "Alpha/Sandbox.md": f"The sandbox resets at night.\n\n{PASSWORD}",
        "Alpha/Budget.pages": "x",
        "Beta/Freeze.md": "Hiring is frozen",
        "Private/Diary.md": "Hiring worries me",
    }
    return write(tmp_path / "vault", files)
