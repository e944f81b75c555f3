"""Compile kernels with numba, behind a disk cache that cannot go stale.

Numba keys its cache on a kernel's own file, and so misses a change to a callee or a constant in
another. Here the key is a hash of the kernel's module and all it imports from its package.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from schedbench.console import note_once
from schedbench.storage import cache_dir

F = TypeVar("F", bound=Callable[..., Any])

JIT_ENABLED = not numba.config.DISABLE_JIT


def kernel(function: F) -> F:
    """Compile an entry point, or a function that allocates. It is cached and releases the GIL."""
    return _cached(numba.njit(nogil=True, _nrt=True)(function), _Cache)


def lean_kernel(function: F) -> F:
    """An entry point under the rules of a `piece`, for a loop too hot to count references."""
    return _cached(numba.njit(nogil=True, _nrt=False)(function), _LeanCache)


def _cached(compiled: Any, kind: type) -> Any:
    if JIT_ENABLED:
        compiled._cache = kind(compiled.py_func)
    return compiled


def piece(function: F) -> F:
    """Compile a function that only kernels call, and that neither allocates nor returns arrays.

    It skips reference counting, which would otherwise cost more than the work of a small function
    over a tuple of arrays.
    """
    return cast(F, numba.njit(**_PIECE)(function))


def inlined(function: F) -> F:
    """A `piece` that is always merged into its callers: for the innermost loops."""
    return cast(F, numba.njit(**_PIECE, forceinline=True)(function))


_PIECE = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def imported_sources(source: Path, package: Path) -> set[Path]:
    """`source` and every file of `package` that it imports, directly or not."""
    found, pending = set(), [source]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _direct_imports(path, package)
    return found


@cache
def _direct_imports(source: Path, package: Path) -> list[Path]:
    statement = rf"^ *(?:from|import) {package.name}([\w.]*)(?: import (\([^)]*\)|.*))?"
    candidates = []
    for module, names in re.findall(statement, source.read_text("utf-8"), re.MULTILINE):
        base = package.joinpath(*module.split("."))
        candidates.append(base.with_suffix(".py"))
        candidates += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [path for path in candidates if path.is_file()]


@cache
def _source_digest(module: str) -> str:
    source, top = (
        Path(sys.modules[name].__file__ or "") for name in (module, module.split(".")[0])
    )
    digest = hashlib.sha256(f"{module} {numba.__version__}".encode())
    for path in sorted(imported_sources(source, top.parent)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = function.__code__.co_filename
        self._digest = _source_digest(function.__module__)

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(cache_dir() / "kernels" / self._digest)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return "0"


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl

    def prepare(self, context: Any) -> None:
        context.refresh()

    def load_overload(self, signature: Any, context: Any) -> Any:
        self.prepare(context)
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything; the cure is always to rebuild.
            with suppress(OSError):
                self.flush()
            loaded = None
        if loaded is None:
            note_once("Compiling for this machine. This happens once; later runs start at once.")
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save_overload(signature, compiled)
        except OSError as error:
            note_once(
                f"Cannot keep compiled code in {cache_dir()}: {error.strerror}. Carrying on "
                "without it; SCHEDBENCH_CACHE_DIR names another folder."
            )


class _LeanCache(_Cache):
    def prepare(self, context: Any) -> None:
        # A full refresh imports the whole compiler and scipy, which doubles a command's start-up.
        rtsys.initialize(context)
