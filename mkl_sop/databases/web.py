"""The only code that uses the network: requests that are spaced out, and tried again when they fail."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import urlsplit

import requests

from mkl_sop.support.errors import MklSopError

T = TypeVar("T")

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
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
    """A request failed in a way that may pass."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class Client:
    def __init__(self, seconds_between_requests: float = 0.0) -> None:
        self._spacing, self._not_before = seconds_between_requests, 0.0

    def get(
        self,
        url: str,
        read: Callable[[requests.Response], T],
        headers: Callable[[], dict[str, str]] = dict,
    ) -> T:
        """What `read` makes of the answer. It sees error answers too, and may raise `TryAgain`."""
        agent = {"User-Agent": f"mkl-sop/{version('mkl-sop')}"}
        for attempt in range(ATTEMPTS):
            time.sleep(max(0.0, self._not_before - time.monotonic()))
            try:
                with requests.get(url, headers=agent | headers(), timeout=_TIMEOUTS, stream=True) as response:
                    self._not_before = time.monotonic() + self._spacing
                    return read(response)
            except TryAgain as error:
                cause, wait = str(error), error.wait
            except requests.exceptions.SSLError as error:
                raise WebError(f"no secure connection to {host_of(url)} could be made") from error
            except _CONNECTION_FAULTS:
                cause, wait = "the connection failed or was cut", 0.0
            except requests.RequestException as error:
                raise WebError(f"{url} cannot be requested ({error})") from error
            if wait > LONGEST_WAIT_SECONDS:
                raise WebError(f"{host_of(url)} is busy, and asks to wait for {wait:,.0f} s")
            backoff = FIRST_WAIT_SECONDS * 2**attempt if attempt < ATTEMPTS - 1 else 0.0
            self._not_before = time.monotonic() + max(wait, backoff, self._spacing)
        raise WebError(f"{host_of(url)} was tried {ATTEMPTS} times: {cause}")


def host_of(url: str) -> str:
    return urlsplit(url).hostname or url


def check_status(response: requests.Response) -> None:
    if response.status_code in _BUSY:
        raise TryAgain(f"it answers HTTP {response.status_code}", _wait_asked_for(response))
    if not response.ok:
        raise WebError(f"{response.url} answers HTTP {response.status_code} ({response.reason})")


def _wait_asked_for(response: requests.Response) -> float:
    asked = response.headers.get("Retry-After", "").strip()
    if asked.isascii() and asked.isdecimal():
        return float(asked)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
    return 0.0
