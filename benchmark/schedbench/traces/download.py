"""Download a catalogued log from one URL."""

from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from schedbench import __version__
from schedbench.console import progress
from schedbench.errors import SchedbenchError
from schedbench.traces.text import MAX_BYTES

USER_AGENT = f"schedbench/{__version__} (HPC scheduling benchmark; python-requests)"
TIMEOUTS = (5, 10)  # seconds to connect, and to wait for more data
TRIES, PAUSE = 3, 0.25
LONGEST_PAUSE = 30  # seconds, whatever Retry-After asks for
CHUNK_SIZE = 2**16


def download(url: str, path: Path, label: str) -> bool:
    """Download a file. Returns whether the server marked its end, without which a cut is unseen."""
    retry = Retry(
        total=TRIES - 1,
        connect=0,  # So a dead host costs each log one timeout.
        other=0,
        status_forcelist=(408, 429, *range(500, 600)),
        raise_on_status=False,
        backoff_factor=PAUSE,
        retry_after_max=LONGEST_PAUSE,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        for _ in range(TRIES):  # Retry covers an answer only as far as its headers.
            try:
                with _answer(session, url) as response:
                    return _save(response, path, label)
            except requests.exceptions.ChunkedEncodingError:
                continue
            except requests.RequestException as error:
                raise SchedbenchError(f"the download broke off ({error}).") from None
    raise SchedbenchError("the download was cut off.")


def _answer(session: requests.Session, url: str) -> requests.Response:
    try:
        return session.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUTS, stream=True)
    except requests.exceptions.SSLError as error:
        problem = (
            f"the secure connection failed ({getattr(error.args[0], 'reason', error)}). If a proxy "
            "inspects your traffic, set REQUESTS_CA_BUNDLE to the file of its certificate."
        )
    except requests.ConnectionError as error:
        problem = f"{urlsplit(url).netloc} cannot be reached ({type(error).__name__})."
    except (requests.RequestException, ValueError) as error:
        problem = f"the request failed ({type(error).__name__})."
    except OSError as error:  # requests has no error of its own for a missing bundle.
        problem = f"{error}. Correct REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE."
    raise SchedbenchError(problem)


def _save(response: requests.Response, path: Path, label: str) -> bool:
    if not response.ok:
        raise SchedbenchError(f"the server answered HTTP {response.status_code}.")
    length = response.raw.length_remaining
    with path.open("wb") as file, progress(label, length) as advance:
        for chunk in response.iter_content(CHUNK_SIZE):
            advance(file.write(chunk))
            if max(length or 0, file.tell()) > MAX_BYTES:
                raise SchedbenchError(f"the download is past the limit of {MAX_BYTES:,} bytes.")
    return length is not None or response.raw.chunked
