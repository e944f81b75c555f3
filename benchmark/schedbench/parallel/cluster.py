"""Calling functions on a dask.distributed cluster."""

import ipaddress
import logging
import pkgutil
import random
import runpy
import socket
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import dask.config
from distributed import Client, Future, KilledWorker, Security
from distributed.comm.addressing import resolve_address
from distributed.versions import VersionMismatchWarning

from schedbench.console import note, note_once
from schedbench.errors import SchedbenchError
from schedbench.host import is_offline
from schedbench.parallel.shipping import pack, pack_shared, unpack
from schedbench.plugins.fingerprint import release

CONNECT_SECONDS = 3
ANSWER_SECONDS = 30  # A scheduler whose machine has died closes no connection.
FIRST_WORKER_SECONDS = 5
LAST_WORKER_SECONDS = 120  # time for a batch system to replace workers that it ended
QUEUED_WORKER_SECONDS = 3600  # where a cluster manager asks a batch system for them
_POLL_SECONDS = 2
_LEAST_CALLS_AT_ONCE = 256  # Workers may still be on their way through a batch queue.
_OWN_RANDOM = SimpleNamespace(**runpy.run_module("random"))  # the module, with another generator
_TLS = (
    "Set ca-file, client.cert and client.key under distributed.comm.tls in dask's configuration, "
    "such as ~/.config/dask/tls.yaml."
)


class Cluster:
    def __init__(self, address: str) -> None:
        # Dask logs pages of tracebacks for what is explained here in a line.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).handlers = [logging.NullHandler()]
        warnings.filterwarnings("ignore", "coroutine .* was never awaited")
        self._address, self._client = address, _connect(address)
        self._shared: dict[str, Future[bytes]] = {}
        self._lock = threading.Lock()
        self._gone = False
        try:
            with self._explaining():
                self._managed = bool(self._client.get_metadata(["cluster-manager-info"], None))
                # An adaptive cluster starts a worker only for a task, and keeps one for its answer.
                self._first_task = self._client.submit(int, pure=False)
            threads = self._wait_for_a_worker(FIRST_WORKER_SECONDS)
            with self._explaining():  # Without the package, a call could not even be read.
                self._client.run_on_scheduler(pkgutil.resolve_name, "schedbench:__version__")
                self._client.run(pkgutil.resolve_name, "schedbench:__version__")
        except SchedbenchError:
            self.close()
            raise
        self.calls_at_once = max(_LEAST_CALLS_AT_ONCE, 2 * sum(threads.values()))
        note(f"Running on {len(threads):,} workers of {address}.")

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function on a worker, from any thread. If the worker dies, another repeats it."""
        shipment = pack((function, arguments))
        with self._explaining():
            shared = {key: self._send_once(key, part) for key, part in shipment.shared.items()}
            key = f"schedbench-{uuid.uuid4().hex}"
            future = self._client.submit(_call, _software(), shipment.content, shared, key=key)
            settled = threading.Event()
            future.add_done_callback(lambda _: settled.set())
        while not settled.wait(_POLL_SECONDS):
            self._wait_for_a_worker(LAST_WORKER_SECONDS)
        # An answer can die with its worker, or the client close, and then a plain wait never ends.
        patience = _POLL_SECONDS
        while True:
            try:
                with self._explaining(future):
                    return future.result(timeout=patience)
            except TimeoutError:
                if future.status == "error":
                    raise
            self._wait_for_a_worker(LAST_WORKER_SECONDS)
            patience *= 2  # or it is only a large answer

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._gone = True
            self._client.close(timeout=CONNECT_SECONDS)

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
    def _explaining(self, future: "Future[Any] | None" = None) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            raise SchedbenchError(
                f"The cluster at {self._address} lacks {error.name}. Install the same packages "
                "for its scheduler and workers as on this machine."
            ) from None
        except KilledWorker:
            raise SchedbenchError(
                "Every worker that tried one case died. The workers' logs say why; a large trace "
                "may need more memory."
            ) from None
        except Exception as error:  # A lost scheduler shows in many ways, by what was under way.
            ours = isinstance(error, SchedbenchError) or (future and future.status == "error")
            if not ours and (isinstance(error, CancelledError) or self._client.status != "running"):
                raise self._lost() from None
            raise

    def _lost(self) -> SchedbenchError:
        self._gone = True
        return SchedbenchError(
            f"The dask scheduler at {self._address} stopped answering. Restart it and run this "
            "again; --resume keeps the cases that are finished."
        )

    def _threads(self) -> dict[str, int]:
        with self._lock:  # A question put to a client while it closes is never answered.
            if self._gone or self._client.status != "running":
                raise self._lost()
            try:
                return self._client.nthreads(callback_timeout=ANSWER_SECONDS)
            except (OSError, CancelledError, AttributeError):
                raise self._lost() from None

    def _wait_for_a_worker(self, seconds: float) -> dict[str, int]:
        began, most = time.monotonic(), QUEUED_WORKER_SECONDS if self._managed else seconds
        while not (threads := self._threads()):
            if (waited := time.monotonic() - began) > most:
                raise SchedbenchError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`, or wait for those that are queued."
                )
            if waited > seconds:
                note_once(f"Waiting up to an hour for {self._address} to get a worker.")
            time.sleep(0.25)
        return threads


def _connect(address: str) -> Client:
    try:
        if is_offline() and not _on_this_machine(address):
            raise SchedbenchError(
                f"SCHEDBENCH_OFFLINE forbids connecting to {address}. Unset it to use a cluster."
            )
        resolve_address(address)  # A Client that is given nonsense hangs when Python exits.
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)  # `_call` judges that.
        security = _security(address)
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, security=security)
    except SchedbenchError:
        raise
    except (OSError, ValueError) as error:
        if _is_encrypted(address):
            raise SchedbenchError(
                f"No dask scheduler at {address} answers and accepts this machine's certificate "
                f"({error}). Check the address, and that both have the same authority. {_TLS}"
            ) from None
        raise SchedbenchError(
            f"No dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786, or none to run on this machine."
        ) from None


def _is_encrypted(address: str) -> bool:
    return address.startswith(("tls://", "wss://"))


def _security(address: str) -> Security:
    security = Security()
    if security.require_encryption and not _is_encrypted(address):
        raise SchedbenchError(
            f"Dask's configuration requires encryption, which {address} lacks. Give the "
            "scheduler's tls:// address."
        )
    try:
        context = security.get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise SchedbenchError(f"Cannot read dask's certificates ({error}). {_TLS}") from None
    if context is None and _is_encrypted(address):
        raise SchedbenchError(f"{address} needs certificates, and dask has none. {_TLS}")
    return security


def _on_this_machine(address: str) -> bool:
    host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _software() -> str:
    """Users' functions travel as bytecode, which crashes any other version of Python."""
    return f"schedbench {release()} on Python {sys.version_info.major}.{sys.version_info.minor}"


def _call(wanted: str, content: bytes, shared: dict[str, bytes]) -> Any:
    """Unpack a call on a worker, and make it."""
    if _software() != wanted:
        raise SchedbenchError(
            f"A worker on {socket.gethostname()} ({sys.executable}) has {_software()}, and this "
            f"machine has {wanted}. Install the same on both, and restart the workers."
        )
    _keep_dask_off_the_global_generator()
    function, arguments = unpack(content, shared)
    return function(*arguments)


def _keep_dask_off_the_global_generator() -> None:
    """Dask's threads draw random numbers while a case runs, which would move a policy's draws."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("dask.", "distributed.")) and vars(module).get("random") is random:
            vars(module)["random"] = _OWN_RANDOM
