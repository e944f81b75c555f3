"""Packing a call for a machine that has this package, but none of the user's files.

Whole traces and users' functions are packed apart from the calls that use them. So each is sent
once, and a worker compiles a policy once.
"""

import io
import pickle
import sys
import threading
import types
import zlib
from dataclasses import fields, replace
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from cachetools import LRUCache

from schedbench.errors import SchedbenchError
from schedbench.plugins.files import FileFunction
from schedbench.plugins.fingerprint import fingerprint, is_installed
from schedbench.traces.trace import Trace

_unpacked = LRUCache[str, Any](64)  # shared parts that a worker keeps
_lock = threading.RLock()


class Shipment(NamedTuple):
    content: bytes
    shared: dict[str, Any]  # what `content` refers to, by fingerprint; send each with `pack_shared`


def pack(value: Any) -> Shipment:
    shared: dict[str, Any] = {}

    class Sharing(_Packer):
        def persistent_id(self, part: Any) -> str | None:
            if not _is_shared(part):
                return None
            shared[key := fingerprint(part)] = part
            return key

    return Shipment(Sharing.packed(value), shared)


def pack_shared(part: Any) -> bytes:
    return zlib.compress(_Packer.packed(part), level=1)


def unpack(content: bytes, shared: dict[str, bytes]) -> Any:
    class Sharing(pickle.Unpickler):
        def persistent_load(self, key: str) -> Any:
            with _lock:
                if key not in _unpacked:
                    _unpacked[key] = pickle.loads(zlib.decompress(shared[key]))
                return _unpacked[key]

    return Sharing(io.BytesIO(content)).load()


def _is_shared(part: Any) -> bool:
    if isinstance(part, Trace):
        return part._source is None
    if hasattr(type(part), "_fingerprint"):  # a user's file, or a site's jobs
        return True
    if isinstance(part, partial):
        return _is_shared(part.func)
    if isinstance(part, type) or not callable(part):
        return False
    return not is_installed(
        (part if isinstance(part, types.FunctionType) else type(part)).__module__
    )


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    @classmethod
    def packed(cls, value: Any) -> bytes:
        with _lock, io.BytesIO() as file:
            before = cloudpickle.list_registry_pickle_by_value()
            try:
                cls(file).dump(value)
            except (TypeError, pickle.PicklingError) as error:
                raise SchedbenchError(
                    f"A policy cannot be sent to the cluster: {error}. Let it use plain values."
                ) from None
            finally:  # The registry is global, and dask pickles by it too.
                for name in cloudpickle.list_registry_pickle_by_value() - before:
                    cloudpickle.unregister_pickle_by_value(sys.modules[name])
            return file.getvalue()

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, Trace):
            return _trace, (part._source, part._offset, len(part), _own_fields(part))
        if isinstance(part, FileFunction):
            return FileFunction, (part.function, part.name, None, {}, part.generators)
        if isinstance(part, types.ModuleType | types.FunctionType | type):
            name = part.__name__ if isinstance(part, types.ModuleType) else part.__module__
            if name in sys.modules and not is_installed(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
        return super().reducer_override(part)


def _own_fields(trace: Trace) -> dict[str, Any]:
    """A trace's fields, without the columns that a window only borrows from its source."""
    values = {field.name: getattr(trace, field.name) for field in fields(trace)}
    return {
        name: value
        for name, value in values.items()
        if trace._source is None
        or not isinstance(value, np.ndarray)
        or not np.may_share_memory(value, getattr(trace._source, name))
    }


def _trace(source: Trace | None, offset: int, jobs: int, own: dict[str, Any]) -> Trace:
    return Trace(**own) if source is None else replace(source.window(offset, jobs), **own)
