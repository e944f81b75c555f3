"""A hash of all that a task's answer depends on, the same in every process.

A pickle will not do: its bytes vary with object identity, the order of sets and the file's path.
"""

import copyreg
import hashlib
import os
import sys
import sysconfig
import types
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

import schedbench
from schedbench.errors import SchedbenchError
from schedbench.traces.trace import COLUMNS, Trace

_PACKAGE = Path(schedbench.__file__).parent
_HOMES = (f"{_PACKAGE}{os.sep}", f"{sysconfig.get_path('stdlib')}{os.sep}")
_CLASS_BOOKKEEPING = {"__dataclass_fields__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_hashed_jobs: WeakKeyDictionary[Trace, str] = WeakKeyDictionary()


@cache
def release() -> str:
    """The version, and a hash of the source, which in a checkout changes without it."""
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("[!.]*.py"))]
    return f"{schedbench.__version__}+{fingerprint(sources)[:8]}"


def is_installed(module: str | None) -> bool:
    """Whether a module comes with Python, a library or this package, and is not a user's own."""
    if module == "__main__" or module not in sys.modules:
        return False
    loaded = vars(sys.modules[module])
    if (file := loaded.get("__file__") or next(iter(loaded.get("__path__", ())), None)) is None:
        return True
    return file.startswith(_HOMES) or "site-packages" in file or "dist-packages" in file


def fingerprint(value: Any) -> str:
    return _hash(value, [])


def _hash(value: Any, met: list[Any]) -> str:
    """`met` holds what encloses `value`, and all code so far, which may refer to itself."""
    for place, earlier in enumerate(met):
        if value is earlier:
            return f"again {place}"
    digest = hashlib.sha256(type(value).__name__.encode())
    if isinstance(value, bytes):
        digest.update(value)
    elif value is None or type(value) in (bool, int, float, complex, str):
        digest.update(ascii(value).encode())
    else:
        place = len(met)
        met.append(value)
        parts = [_hash(part, met) for part in _parts(value)]
        met[place:] = filter(_is_code, met[place:])
        unordered = type(value) in (set, frozenset)
        digest.update(" ".join(sorted(parts) if unordered else parts).encode())
    return digest.hexdigest()[:32]


def _is_code(value: Any) -> bool:
    return isinstance(value, types.FunctionType | types.ModuleType | type)


def _parts(value: Any) -> Any:
    if type(value) in (tuple, list, set, frozenset):
        return value
    if type(value) in (dict, types.MappingProxyType):
        return value.items()
    match value:
        case Trace():  # A warm start and the numbering of users reach outside a window.
            facts = value.name, value.protocol, value.procs, value.nodes, value.cleaning
            return _jobs(value), _jobs(value._whole), value._offset, facts, value.user_names
        case np.ndarray() if not value.dtype.hasobject:
            return str(value.dtype), value.shape, value.tobytes()
        case types.ModuleType() if is_installed(value.__name__):
            return value.__name__, str(vars(value).get("__version__"))
        case types.ModuleType():
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        case PurePath():
            return (str(value),)
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        case types.FunctionType():
            return _function_parts(value)
        case type() if is_installed(value.__module__):
            return value.__module__, value.__qualname__
        case type():
            own = [item for item in vars(value).items() if item[0] not in _CLASS_BOOKKEEPING]
            return value.__bases__, own
        case types.MethodType():
            return value.__self__, value.__func__
        case property():
            return (value.fget,)
        case cached_property():
            return (value.func,)
        case types.GetSetDescriptorType() | types.MemberDescriptorType():
            return (value.__name__,)
    if is_installed(type(value).__module__):
        if wrapped := getattr(value, "__wrapped__", None):  # by numba, lru_cache or staticmethod
            return (wrapped,)
        if is_dataclass(value):
            return type(value), [getattr(value, field.name) for field in fields(value)]
    return _reduced(value)


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    name, module = function.__qualname__, function.__globals__.get("__name__")
    if is_installed(module) and "<" not in name and not function.__closure__:
        return module, name
    names = [] if is_installed(module) else sorted(set(_names_used(function.__code__)))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__code__, defaults, enclosed, used, vars(function)


def _names_used(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_used(constant)


def _reduced(value: Any) -> list[Any]:
    """What pickle would rebuild the object from."""
    registered = copyreg.dispatch_table.get(type(value))
    try:
        recipe = registered(value) if registered else value.__reduce_ex__(4)
    except TypeError:
        raise SchedbenchError(
            f"A policy uses a {type(value).__name__}, whose state cannot be saved or sent. "
            "Use plain values, or run without a journal and without a cluster."
        ) from None
    if isinstance(recipe, str):
        return [getattr(value, "__module__", None), recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _jobs(trace: Trace) -> str:
    if trace not in _hashed_jobs:
        _hashed_jobs[trace] = fingerprint([getattr(trace, column) for column in COLUMNS])
    return _hashed_jobs[trace]
