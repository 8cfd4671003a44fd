"""Which model it is, and getting its files from the model hub."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import aiohttp

from arp_desktop.cloud.http import Http, tls_context
from arp_desktop.errors import Problem


class ModelFile(NamedTuple):
    path: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


# The vectors in notes.db are this model's. Another model needs a migration that drops them.
MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = (
    ModelFile("tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ModelFile(
        "onnx/model_quantized.onnx",
        22_972_370,
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
)
_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=120)


async def download(folder: Path, http: Http, progress: Callable[[int, int], None]) -> None:
    """Puts the model in `folder`, whole or not at all, unless it is there. `progress` counts bytes."""
    if await asyncio.to_thread(_is_whole, folder):
        return
    # The variable by which the hub's own tools are sent to a mirror.
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    unfinished = folder.with_suffix(".part")
    done, total = 0, sum(file.size for file in FILES)

    def advance(size: int) -> None:
        nonlocal done
        progress(done := done + size, total)

    try:
        unfinished.mkdir(exist_ok=True)
        for file in FILES:
            url = f"{hub}/{MODEL}/resolve/{REVISION}/{file.path}"
            await _fetch(http, url, file.size, unfinished / file.name, advance)
        if not await asyncio.to_thread(_is_whole, unfinished):
            raise _failed(f"what {hub} sent is not the expected model")
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)
    except aiohttp.ClientResponseError as error:
        raise _failed(f"{hub} answered with HTTP {error.status}") from None
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise _failed(f"{hub} cannot be reached ({error})") from None
    except TimeoutError:
        raise _failed(f"{hub} did not answer in time") from None
    except aiohttp.ClientError:
        raise _failed(f"the connection to {hub} was cut") from None
    except OSError as error:
        raise _failed(str(error), "Check the free disk space") from None
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


async def _fetch(http: Http, url: str, size: int, to: Path, advance: Callable[[int], None]) -> None:
    """Stops reading at `size` bytes, so that a server cannot fill the disk."""
    # A mirror on plain HTTP may redirect to HTTPS.
    request = http.session(url).get(url, timeout=_TIMEOUT, raise_for_status=True, ssl=tls_context())
    async with request as response:
        with to.open("wb") as file:
            while (missing := size - file.tell()) and (chunk := await response.content.read(missing)):
                advance(file.write(chunk))


def _is_whole(folder: Path) -> bool:
    try:
        for file in FILES:
            with (folder / file.name).open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
                    return False
    except OSError:
        return False
    return True


def _failed(cause: str, remedy: str = "Check the network") -> Problem:
    return Problem(
        f"The model could not be downloaded: {cause}.",
        f"Nothing was changed. {remedy}, and try again.",
        code="download_failed",
    )
