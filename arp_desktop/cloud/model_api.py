"""An OpenAI-compatible endpoint: its address, its list of models, and one completion."""

import re
from collections.abc import Sequence
from typing import Annotated, TypeVar

import aiohttp
import msgspec
from yarl import URL

from arp_desktop.cloud.agent_calls import bearer
from arp_desktop.cloud.http import Http, TooLarge, read_body
from arp_desktop.control.model import ModelChoice
from arp_desktop.errors import Problem
from arp_desktop.protocol.addresses import is_loopback
from arp_desktop.protocol.encoding import Json

T = TypeVar("T")

_MOST_BYTES = 2 * 2**20


class _Listed(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    # Null from an Ollama that has no model yet.
    data: list[_Listed] | None


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


def base_url(typed: str) -> str:
    """Returns what comes before /chat/completions. A Problem leaves the URL out, as it may hold a secret."""
    written = typed.strip()
    try:
        # Only on this computer is it safe to assume plain HTTP.
        url = URL(f"http://{written}" if is_loopback(f"//{written}") else written)
    except ValueError:
        url = URL()
    if (
        url.scheme not in ("http", "https")
        or not (url.raw_host and url.port and written.isprintable())
        or re.search(r"[\s\\]", written)
    ):
        cause = "The model's URL is not an http or https address."
        raise Problem(cause, "Give one such as http://localhost:11434/v1.", code="usage")
    if "@" in url.raw_authority or url.query_string or url.fragment:
        cause = "The model's URL has a login, or a part after ? or #."
        raise Problem(cause, "Leave that out. A key is given apart, and kept in the keychain.", code="usage")
    path = url.raw_path.rstrip("/")
    return f"{url.origin()}{path.removesuffix('/chat/completions') if path else '/v1'}"


async def list_models(http: Http, url: str, key: str | None) -> list[str]:
    listing = await _call(http, f"{url}/models", key, None, _Listing)
    return [each.id for each in listing.data or ()]


async def complete(http: Http, model: ModelChoice, key: str | None, messages: Sequence[Json]) -> str:
    body: Json = {"model": model.name, "messages": messages, "stream": False}
    # Small models stray less at 0, and some hosted ones refuse any temperature.
    if model.on_this_computer:
        body["temperature"] = 0
    choice = (await _call(http, f"{model.url}/chat/completions", key, body, _Completion)).choices[0]
    if choice.finish_reason in ("length", "content_filter"):
        raise Problem("The model's answer was cut off.")
    return choice.message.content


async def _call(http: Http, url: str, key: str | None, body: Json | None, shape: type[T]) -> T:
    """Raises a Problem that quotes nothing of the response. The caller limits the time."""
    # A proxy can read plain HTTP. For HTTPS it only carries a tunnel.
    session = http.session(url) if url.startswith("https:") else http.session_without_proxy()
    server = f"The model's server at {URL(url).origin()}"
    # A kept connection that the server has dropped would cost an answer.
    headers = bearer(key) | {"Connection": "close"}
    try:
        async with session.request(
            "POST" if body else "GET", url, json=body, headers=headers, allow_redirects=False
        ) as response:
            if response.status in (401, 403):
                raise Problem(
                    f"{server} {'refuses the key' if key else 'wants a key'}.",
                    "Set the model again, with its key.",
                    terminal_hint="--key asks for it.",
                )
            if 300 <= response.status < 400:
                raise Problem(f"{server} redirects, which is never followed.", "Give its final URL.")
            if response.status != 200:
                raise Problem(f"{server} answered HTTP {response.status}.", "Check the URL and the name.")
            return msgspec.json.decode(await read_body(response, _MOST_BYTES), type=shape)
    except aiohttp.ClientSSLError:
        raise Problem(f"{server} offers no trusted TLS connection.", "Check its certificate.") from None
    except (aiohttp.ClientError, OSError):
        raise Problem(f"{server} cannot be reached, or broke off.", "Start it, or check the URL.") from None
    except (ValueError, RecursionError, TooLarge):
        raise Problem(f"{server} does not answer as an OpenAI-compatible one.", "Check the URL.") from None
