"""Calling functions on a dask.distributed cluster."""

import ipaddress
import pkgutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import dask.config
from distributed import Client, Future, KilledWorker
from distributed.comm.addressing import resolve_address

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.host import is_offline
from schedbench.study.running.fingerprint import release
from schedbench.study.running.parcels import pack, pack_shared, unpack

CONNECT_SECONDS = 3
FIRST_WORKER_SECONDS = 5
LAST_WORKER_SECONDS = 120  # time for a batch system to replace workers that it ended
_POLL_SECONDS = 2
_LEAST_CALLS_AT_ONCE = 256  # Workers may still be on their way through a batch queue.


class Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._client = address, _connect(address)
        self._shared: dict[str, Future[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False
        try:
            self._wait_for_a_worker(FIRST_WORKER_SECONDS)
            with self._explaining():  # Without the package, a call could not even be read.
                self._client.run_on_scheduler(pkgutil.resolve_name, "schedbench:__version__")
                self._client.run(pkgutil.resolve_name, "schedbench:__version__")
        except SchedbenchError:
            self.close()
            raise
        threads = self._client.nthreads()
        self.calls_at_once = max(_LEAST_CALLS_AT_ONCE, 2 * sum(threads.values()))
        note(f"Running on {len(threads):,} workers of {address}.")

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Any thread may call this. If a worker dies, another repeats its calls."""
        parcel = pack((function, arguments))
        shared = {key: self._send_once(key, part) for key, part in parcel.shared.items()}
        key = f"schedbench-{uuid.uuid4().hex}"
        future = self._client.submit(_call, release(), parcel.content, shared, key=key)
        settled = threading.Event()
        future.add_done_callback(lambda _: settled.set())
        while not settled.wait(_POLL_SECONDS):
            self._wait_for_a_worker(LAST_WORKER_SECONDS)
        # An answer can die with its worker, or the client close, and then a plain wait never ends.
        patience = _POLL_SECONDS
        while True:
            try:
                with self._explaining():
                    return future.result(timeout=patience)
            except TimeoutError:
                if future.status == "error":
                    raise
            self._wait_for_a_worker(LAST_WORKER_SECONDS)
            patience *= 2  # or it is only a large answer

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._client.close()

    def _send_once(self, key: str, part: Any) -> "Future[bytes]":
        # Scattered data would die with its worker. The scheduler keeps a task's arguments.
        with (
            self._lock,
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}),
        ):
            if key not in self._shared:
                self._shared[key] = self._client.submit(bytes, pack_shared(part), pure=False)
            return self._shared[key]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            raise SchedbenchError(
                f"The cluster at {self._address} lacks {error.name}. Install the same packages "
                "for its scheduler and workers as on this machine."
            ) from None
        except KilledWorker:
            raise SchedbenchError(
                "One case killed every worker that tried it. Give the workers more memory."
            ) from None

    def _has_workers(self) -> bool:
        with self._lock:  # A question put to a client while it closes is never answered.
            if self._closed:
                raise SchedbenchError(f"The connection to {self._address} is closed.")
            return bool(self._client.nthreads())

    def _wait_for_a_worker(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._has_workers():
            if time.monotonic() > deadline:
                raise SchedbenchError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`, or wait for those that are queued."
                )
            time.sleep(0.25)


def _connect(address: str) -> Client:
    try:
        if is_offline() and not _on_this_machine(address):
            raise SchedbenchError(
                f"SCHEDBENCH_OFFLINE forbids connecting to {address}. Unset it to use a cluster."
            )
        resolve_address(address)  # A Client that is given nonsense hangs when Python exits.
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except SchedbenchError:
        raise
    except (OSError, ValueError) as error:
        raise SchedbenchError(
            f"No dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786, or none to run on this machine."
        ) from None


def _on_this_machine(address: str) -> bool:
    host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _call(wanted: str, content: bytes, shared: dict[str, bytes]) -> Any:
    """This runs on a worker."""
    if release() != wanted:
        raise SchedbenchError(
            f"A worker has schedbench {release()}, and this machine has {wanted}. "
            "Install the same on both, and restart the workers."
        )
    function, arguments = unpack(content, shared)
    return function(*arguments)
