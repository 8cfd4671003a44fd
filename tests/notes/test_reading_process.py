import asyncio
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from arp_desktop.notes.files import Stamp
from arp_desktop.notes.readers import limits
from arp_desktop.notes.readers.process import FileRead, FileReader, Unchanged, Unreadable

# Runs in the child. Each note is read as usual, then does what its first word says.
MISBEHAVING = """
import ctypes, os, sys, time
import arp_desktop.notes.readers as readers

def misbehave(data, name, read=readers.read_document):
    word, _, pid_file = data.decode().partition(" ")
    if pid_file:
        with open(pid_file + ".draft", "w") as file:
            file.write(str(os.getpid()))
        os.replace(pid_file + ".draft", pid_file)
    if word == "hang":
        time.sleep(600)
    if word == "spin":
        sum(range(10**12))  # Never lets another thread run.
    if word == "crash":
        os._exit(70)
    if word == "swell":
        kept = b"x" * 300 * 2**20
        time.sleep(600)
    if word == "print":
        print("noise", flush=True)
    return read(data, name)

readers.read_document = misbehave
"""


@pytest.fixture
def misbehaving(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(MISBEHAVING)
    folders = [tmp_path / "site", Path(__file__).parents[2]]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))


@pytest.fixture
async def make_reader():
    made = []

    def make(**settings):
        made.append(FileReader(**settings))
        return made[-1]

    yield make
    for reader in made:
        await reader.close()


@pytest.fixture
def note(tmp_path):
    def write(name, content):
        path = tmp_path.resolve() / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path), ""

    return write


def stamp_of(file):
    return Stamp.of(Path(file[0]).stat())


def texts(outcomes):
    return [each.document.visible if isinstance(each, FileRead) else each.why for each in outcomes]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def pid_in(file):
    await until(file.exists)
    return int(file.read_text())


def is_running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc, or needs Linux's file names")


async def test_each_file_has_its_outcome_in_order(make_reader, note, tmp_path):
    tea, same = note("Tea.md", "Green tea."), note("same.md", "As before.")
    latin, large = note("latin.txt", b"caf\xe9 au lait"), note("large.md", b"x" * (limits.MAX_TEXT_BYTES + 1))
    rich = note("rich.txt", rb"{\rtf1\ansi Green {\v hidden} tea.}")
    gone = (str(tmp_path.resolve() / "gone.md"), "")
    known = (same[0], hashlib.sha256(b"As before.").hexdigest())

    read, *others = await make_reader().read([tea, known, latin, rich, large, gone])

    assert not isinstance(read, Unreadable), read.why
    assert (read.document.title, read.document.visible) == ("Tea", "Green tea.")
    assert (read.digest, read.stamp) == (hashlib.sha256(b"Green tea.").hexdigest(), stamp_of(tea))
    assert others == [
        Unchanged(stamp_of(same)),
        Unreadable("is not UTF-8 or UTF-16 text, or is cut short", stamp_of(latin)),
        Unreadable("is rich text (RTF): save it as plain text or .docx", stamp_of(rich)),
        Unreadable("is larger than 8 MiB", stamp_of(large)),
        Unreadable("cannot be read: No such file or directory", None),
    ]


@on_linux
async def test_a_name_need_not_be_unicode(make_reader, note):
    [read] = await make_reader().read([note(os.fsdecode(b"caf\xe9\nau lait.md"), "Milk.")])
    assert read.document.visible == "Milk."
    assert read.document.title.startswith("caf?")


async def test_callers_get_their_own_answers(make_reader, note):
    reader = make_reader()
    words = [[f"n{caller}x{number}" for number in range(50)] for caller in range(8)]
    batches = [[note(f"{word}.md", word) for word in batch] for batch in words]
    assert [texts(each) for each in await asyncio.gather(*map(reader.read, batches))] == words


@pytest.mark.parametrize(
    ("word", "settings", "why"),
    [
        ("spin", {"seconds_each": 2}, "takes more than 2 seconds to read"),
        ("crash", {}, "made the reader of files crash"),
        ("swell", {"memory_bytes": 200 * 2**20}, "takes more than 200 MiB of memory to read"),
    ],
)
async def test_a_bad_file_holds_up_no_other(misbehaving, make_reader, note, word, settings, why):
    bad = note("bad.md", word)
    outcomes = await make_reader(**settings).read([note("a.md", "print"), bad, note("b.md", "after")])
    assert texts(outcomes) == ["print", why, "after"]
    assert outcomes[1].stamp == stamp_of(bad)


@on_linux
async def test_a_slow_batch_delays_no_other_and_can_be_cancelled(misbehaving, make_reader, note, tmp_path):
    reader = make_reader()
    slow = asyncio.create_task(reader.read([note("slow.md", f"hang {tmp_path / 'pid'}")]))
    pid = await pid_in(tmp_path / "pid")
    assert texts(await reader.read([note("a.md", "meanwhile")])) == ["meanwhile"]

    slow.cancel()
    await until(lambda: not is_running(pid))
    assert texts(await reader.read([note("b.md", "later")])) == ["later"]


async def test_closing_ends_a_read_and_blames_no_file(misbehaving, make_reader, note, tmp_path):
    reader = make_reader()
    slow = asyncio.create_task(reader.read([note("slow.md", f"hang {tmp_path / 'pid'}")]))
    await pid_in(tmp_path / "pid")
    await reader.close()
    assert await slow == [Unreadable("was not read, since the app is stopping", None)]


@on_linux
async def test_one_child_serves_until_it_is_idle(misbehaving, make_reader, note, tmp_path):
    reader, file = make_reader(idle_seconds=0.5), note("a.md", f"tell {tmp_path / 'pid'}")
    await reader.read([file])
    first = await pid_in(tmp_path / "pid")
    await reader.read([file])
    assert await pid_in(tmp_path / "pid") == first

    await until(lambda: not is_running(first))
    assert texts(await reader.read([note("b.md", "again")])) == ["again"]


@on_linux
async def test_a_child_that_was_killed_while_idle_is_replaced(misbehaving, make_reader, note, tmp_path):
    reader = make_reader()
    await reader.read([note("a.md", f"tell {tmp_path / 'pid'}")])
    os.kill(await pid_in(tmp_path / "pid"), 9)
    assert texts(await reader.read([note("b.md", "again")])) == ["again"]


@on_linux
async def test_a_busy_child_ends_with_its_parent(misbehaving, note, tmp_path):
    file = note("slow.md", f"hang {tmp_path / 'pid'}")
    program = f"import asyncio, {FileReader.__module__} as p; asyncio.run(p.FileReader().read([{file!r}]))"
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", program)
    try:
        pid = await pid_in(tmp_path / "pid")
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not is_running(pid))


@pytest.mark.parametrize("is_missing", [True, False])
async def test_files_are_worth_another_try_if_the_child_cannot_start(
    make_reader, note, tmp_path, monkeypatch, is_missing
):
    if is_missing:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    else:
        (tmp_path / "msgspec.py").write_text("raise SystemExit(1)")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    outcomes = await make_reader().read([note("a.md", "one"), note("b.md", "two")])
    assert outcomes == [Unreadable("cannot be read, since the reader of files could not start", None)] * 2


async def test_nothing_is_imported_from_the_current_folder(make_reader, note, tmp_path, monkeypatch):
    (tmp_path / "msgspec.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert texts(await make_reader().read([note("a.md", "one")])) == ["one"]


def test_reading_text_loads_no_heavy_library():
    program = (
        "import sys, arp_desktop.notes.readers.child as child;"
        "child.read_document(b'Tea.', 'a.md'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"PySide6", "aiohttp", "asyncio", "pypdf", "lxml", "selectolax"}.isdisjoint(loaded)
