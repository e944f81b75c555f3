"""A hash of a value, and of all the code and data that it refers to, the same in every process."""

import hashlib
import os
import pickle
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import schedbench

_PACKAGE = Path(schedbench.__file__).parent
_HOMES = (f"{_PACKAGE}{os.sep}", f"{sysconfig.get_path('stdlib')}{os.sep}")


@cache
def release() -> str:
    """The version, and a hash of the source, which in a checkout changes without it."""
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("[!.]*.py"))]
    return f"{schedbench.__version__}+{fingerprint(sources)[:8]}"


def is_library_file(file: str) -> bool:
    """Whether a file comes with Python, a library or this package, and is not a user's own."""
    return file.startswith(_HOMES) or "site-packages" in file or "dist-packages" in file


def location(module: object) -> str | None:
    known = getattr(module, "__dict__", {})
    return known.get("__file__") or next(iter(known.get("__path__") or ()), None)


def is_installed(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return False
    return (file := location(sys.modules[module])) is None or is_library_file(file)


def fingerprint(value: Any) -> str:
    """What cannot be looked into gets a hash that nothing else has, so it is never mistaken."""
    digest = hashlib.sha256()
    try:
        _Describer(types.SimpleNamespace(write=digest.update)).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return uuid.uuid4().hex
    return digest.hexdigest()[:32]


class _Describer(pickle.Pickler):
    """Pickles code by its content, and leaves out whatever differs between equal values."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # Otherwise the bytes depend on which equal objects are also identical.
        self._met: list[Any] = []

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (set, frozenset):
            return "set", sorted(map(fingerprint, value))
        if value is os.environ:
            return "environment", sorted(value.items())
        if hasattr(type(value), "_fingerprint"):
            return type(value).__name__, value._fingerprint
        if (parts := _code_parts(value)) is None:
            return None
        for place, earlier in enumerate(self._met):  # Code may refer to itself.
            if earlier is value:
                return "again", place
        self._met.append(value)
        return parts


def _code_parts(value: Any) -> tuple[Any, ...] | None:
    """What identifies a user's code. None for plain data, and for a library's code."""
    match value:
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable
        case types.FunctionType() if "<" in value.__qualname__ or not is_installed(
            value.__module__
        ):
            return _function_parts(value)
        case types.ModuleType() if is_installed(value.__name__):
            return value.__name__, str(vars(value).get("__version__"))
        case types.ModuleType():
            return tuple(item for item in vars(value).items() if not item[0].startswith("__"))
        case type() if not is_installed(value.__module__):
            own = [item for item in vars(value).items() if item[0] not in _CLASS_BOOKKEEPING]
            return value.__bases__, own
        case property():
            return (value.fget,)
        case cached_property():
            return (value.func,)
        case types.GetSetDescriptorType():
            return (value.__name__,)
        case staticmethod() | classmethod():
            return (value.__func__,)
        case type() | types.FunctionType():
            return None
    # numba and functools.cache wrap a function in an object.
    return (value.__wrapped__,) if "__wrapped__" in getattr(value, "__dict__", ()) else None


_CLASS_BOOKKEEPING = {"__dataclass_fields__", "__slotnames__", "__firstlineno__", "_abc_impl"}


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    names = sorted({name for code in codes_in(function.__code__) for name in code.co_names})
    used = [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [vars(each) for each in used if isinstance(each, types.ModuleType)]
    settings = [module.get(name) for module in modules for name in names]
    used += [each for each in settings if not callable(each)]
    if "getenv" in names:
        used.append(os.environ)
    return function.__code__, function.__defaults__, function.__kwdefaults__, used, vars(function)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    """The code, and that of the comprehensions and functions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)
