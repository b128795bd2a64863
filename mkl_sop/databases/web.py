"""The only code that uses the network: requests that are spaced out, and tried again when they fail.

The usual proxy variables, such as HTTPS_PROXY, apply.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import urlsplit

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from mkl_sop.support.errors import MklSopError

T = TypeVar("T")

ATTEMPTS = 5
BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 120.0
# To connect, and then between bytes. PubChem itself gives up on a search after 30 s.
_TIMEOUTS = (15, 60)
_BUSY = (408, 429, 500, 502, 503, 504)
_CONNECTION_FAULTS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    requests.exceptions.ContentDecodingError,
)


class WebError(MklSopError):
    """A request failed for good."""


class TryAgain(Exception):
    """A request failed for a reason that may be temporary, so it is worth repeating."""


class Client:
    """An HTTP client that pauses between requests, and tries each up to `ATTEMPTS` times."""

    def __init__(self, seconds_between_requests: float = 0.0) -> None:
        self._spacing, self._not_before = seconds_between_requests, 0.0

    def get(
        self,
        url: str,
        read: Callable[[requests.Response], T],
        headers: Callable[[], dict[str, str]] = dict,
    ) -> T:
        """Request `url` and return what `read` makes of the response, or raise `WebError`.

        `read` gets error responses too, and may raise `TryAgain`. `headers` is called before each attempt.
        """
        # The policy is not mounted on a session, which would not retry an answer that fails while it is read.
        retry = Retry(ATTEMPTS - 1, backoff_factor=BACKOFF_SECONDS)
        while True:
            answer = None
            try:
                with self._request(url, headers()) as response:
                    answer = response.raw
                    return read(response)
            except TryAgain as error:
                cause = str(error)
            except requests.exceptions.SSLError as error:
                raise WebError(f"no secure connection to {host_of(url)} could be made") from error
            except _CONNECTION_FAULTS:
                cause = "the connection failed or was cut"
            except requests.RequestException as error:
                raise WebError(f"{url} cannot be requested ({error})") from error
            try:
                retry = retry.increment()
            except MaxRetryError as error:
                raise WebError(f"{host_of(url)} was tried {ATTEMPTS} times: {cause}") from error
            wait = None
            with suppress(InvalidHeader):
                wait = None if answer is None else retry.get_retry_after(answer)
            if wait and wait > LONGEST_WAIT_SECONDS:
                raise WebError(f"{host_of(url)} is busy, and asks to wait for {wait:,.0f} s")
            time.sleep(wait or retry.get_backoff_time())

    def _request(self, url: str, headers: dict[str, str]) -> requests.Response:
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        agent = {"User-Agent": f"mkl-sop/{version('mkl-sop')}"}
        try:
            return requests.get(url, headers=agent | headers, timeout=_TIMEOUTS, stream=True)
        finally:
            self._not_before = time.monotonic() + self._spacing


def host_of(url: str) -> str:
    """Return the host name of an address for use in messages, or the whole address if it has none."""
    return urlsplit(url).hostname or url


def check_status(response: requests.Response) -> None:
    """Raise `TryAgain` if the HTTP status says that the server is busy, and `WebError` for other errors."""
    if response.status_code in _BUSY:
        raise TryAgain(f"it answers HTTP {response.status_code}")
    if not response.ok:
        raise WebError(f"{response.url} answers HTTP {response.status_code} ({response.reason})")
