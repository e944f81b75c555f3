"""Download a catalogued log from one URL."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests
import tenacity

from schedbench import __version__
from schedbench.console import progress
from schedbench.errors import SchedbenchError
from schedbench.traces.text import MAX_BYTES

USER_AGENT = f"schedbench/{__version__} (HPC scheduling benchmark; python-requests)"
TIMEOUTS = (5, 20)  # seconds to connect, and to wait for more data
TRIES, PAUSE = 3, 0.25
HOST_REST = 120  # seconds for which an unreachable host is not tried again
CHUNK_SIZE = 2**16

_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_resting_until: dict[str, float] = {}


def download(url: str, path: Path, label: str) -> None:
    """Retry passing faults. A dead host costs its delay once, not once for every log."""
    host = urlsplit(url).netloc
    if time.monotonic() < _resting_until.get(host, 0):
        raise SchedbenchError(f"{host} cannot be reached.")
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(TRIES),
        wait=tenacity.wait_incrementing(PAUSE, 2 * PAUSE),
        reraise=True,
    )
    try:
        retrying(_transfer, url, path, label)
    except requests.RequestException as error:
        raise _give_up(host, error) from None


def _transfer(url: str, path: Path, label: str) -> None:
    with ExitStack() as stack:
        downloader = pooch.HTTPDownloader(
            progressbar=_Bar(label, stack),
            chunk_size=CHUNK_SIZE,
            timeout=TIMEOUTS,
            headers={"User-Agent": USER_AGENT},
        )
        downloader(url, path, None)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _PASSING_STATUSES
    lasting = requests.ConnectTimeout | requests.TooManyRedirects
    return isinstance(error, requests.RequestException) and not isinstance(error, lasting)


def _give_up(host: str, error: requests.RequestException) -> SchedbenchError:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return SchedbenchError(f"the server answered HTTP {error.response.status_code}.")
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return SchedbenchError("the download was cut off.")
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        _resting_until[host] = time.monotonic() + HOST_REST
        return SchedbenchError(f"{host} cannot be reached ({type(error).__name__}).")
    return SchedbenchError(f"the request failed ({type(error).__name__}).")


class _Bar:
    """The progress bar that pooch expects. It appears only once data arrives."""

    def __init__(self, label: str, stack: ExitStack) -> None:
        self.total = 0
        self._label, self._stack, self._received = label, stack, 0
        self._advance: Callable[[float], None] | None = None

    def update(self, size: int) -> None:
        if self._advance is None:
            self._advance = self._stack.enter_context(progress(self._label, self.total or None))
        self._advance(size)
        self._received += size
        if max(self.total, self._received) > MAX_BYTES:
            raise SchedbenchError(f"the download is past the limit of {MAX_BYTES:,} bytes.")

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        self._stack.close()
