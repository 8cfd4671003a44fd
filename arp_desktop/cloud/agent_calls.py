"""HTTP calls to an agent on this computer, with each failure sorted into "never started" and "broke off"."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from arp_desktop.cloud.http import Http, TooLarge
from arp_desktop.errors import Problem
from arp_desktop.policy.obligations import MAX_ANSWER_BYTES

CONNECT_TIMEOUT_S = 10
CHECK_TIMEOUT_S = 10
READ_TIMEOUT_S = 30
CHAT_TIMEOUT_S = 600

_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.ConnectionTimeoutError)


class AgentDown(Problem):
    """The agent is unreachable or refuses our token. A chat certainly did not start, so it may be retried."""


class AgentFailed(Problem):
    """The agent took the request, then hung, broke off or answered rubbish. Only a read may be retried."""


class AgentCutOff(AgentFailed):
    """It hung or broke off, so nobody knows how far it came."""


@dataclass(frozen=True)
class Asker:
    """Who is asking, as the bridge verified it."""

    peer: str
    connection_id: str
    thid: str


@dataclass(frozen=True)
class Caller:
    """Calls one local agent, and words its failures for the owner."""

    http: Http
    # For messages, such as "KyberBot on port 3456".
    name: str
    start_remedy: str
    token_remedy: str

    @asynccontextmanager
    async def call(
        self, method: str, url: str, headers: Mapping[str, str], within_s: float, body: object = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request and give its response. The time limit and the errors also cover reading that."""
        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S)
        try:
            async with (
                asyncio.timeout(within_s),
                self.http.session(url).request(
                    method, url, json=body, headers=headers, allow_redirects=False, timeout=timeout
                ) as response,
            ):
                if response.status == 401:
                    raise AgentDown(f"{self.name} refuses our token.", self.token_remedy, code="agent_token")
                yield response
        except aiohttp.ClientSSLError:
            raise AgentDown(
                f"{self.name} offers no trusted TLS connection.",
                "Check its certificate, and that the URL should begin with https.",
                code="agent_down",
            ) from None
        except _NOT_CONNECTED:
            raise self.down("is not running, or cannot be reached") from None
        except TimeoutError:
            raise self.cut_off(f"did not answer within {within_s:g} seconds") from None
        except TooLarge:
            raise self.too_large() from None
        except (aiohttp.ClientError, OSError):
            raise self.cut_off("broke off its answer") from None

    def down(self, how: str) -> AgentDown:
        return AgentDown(f"{self.name} {how}.", self.start_remedy, code="agent_down")

    def failed(self, how: str) -> AgentFailed:
        return AgentFailed(f"{self.name} {how}.", "Look in its log for the cause.", code="agent_failed")

    def cut_off(self, how: str) -> AgentCutOff:
        return AgentCutOff(f"{self.name} {how}.", "Look in its log for the cause.", code="agent_failed")

    def too_large(self) -> AgentFailed:
        return self.failed(f"gave an answer of more than {MAX_ANSWER_BYTES // 2**20} MiB")


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def as_down(failure: AgentFailed) -> AgentDown:
    """Turn a failed check into AgentDown, since a check starts nothing that must not be repeated."""
    return AgentDown(failure.cause, failure.remedy, code="agent_down")


def session_id(asker: Asker) -> str:
    return f"arp:{asker.peer}:{asker.connection_id}"
