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
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from llvmlite import binding as llvm  # type: ignore[import-untyped]
from numba.core import caching, codegen, compiler
from numba.core.runtime import rtsys

from schedbench.console import note_once
from schedbench.storage import cache_dir

if TYPE_CHECKING:  # This puts it into the key of every kernel that could be given a pinned tuple.
    from schedbench import pinning  # noqa: F401

F = TypeVar("F", bound=Callable[..., Any])

JIT_ENABLED = not numba.config.DISABLE_JIT
INLINE = {"_nrt": False, "forceinline": True}  # for an overload that pieces call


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


class _PieceLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A piece only ever runs as part of a kernel. Numba would also optimise it and make machine
    code of it by itself, and again within each caller, which is most of the time of compiling."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba writes to a function's environment as soon as it is compiled, so that must exist.
        names = [each.name for each in self._final_module.global_variables]
        lines = [f'@"{name}" = common global i8* null' for name in names if "NumbaEnv" in name]
        self._codegen._add_module(llvm.parse_assembly("\n".join(lines)))
        self._finalize_dynamic_globals()
        self._finalized = True


class _PieceCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _PieceLibrary(target.codegen(), "piece"), *rest)


_PIECE = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _PieceCompiler,
}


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


# What the user is told is being compiled, by the start of a kernel's full name.
_PARTS = {
    "pinning": "",
    "batch.policies": "policy {}",
    "batch.allocation": "the numbering of nodes",
    "batch.callbacks": "the calls to Python methods",
    "batch.features.forecast": "the forecasting policy",
    "batch.lookahead": "the look-ahead",
    "batch.pool.deep": "the engine for very deep queues",
    "batch.pool.first_come": "the engine for FCFS with EASY",
    "batch.pool.gaussier": "SC15's predictor",
    "batch.pool.loops.run_algorithm": "the engine for whole schedulers",
    "batch.pool.loops.run_conservative": "conservative backfilling",
    "batch.pool.loops.run_rlscheduler": "protocol rlscheduler",
    "batch.pool.loops.run_sc15": "protocol sc15",
    "batch.pool.loops": "the batch engine",
    "batch.pool.networks": "the scoring networks",
    "batch.pool.own_backfill": "backfill rules and orders",
    "dispatch": "the dispatch engine",
    "experiments.papers": "a paper's own simulator",
    "learning": "the environments and learners",
    "placement": "the placement methods",
    "site": "the site replay",
}


def _announce(function: Any, signature: Any) -> None:
    name = f"{function.__module__.partition('.')[2]}.{function.__name__}"
    part = next((text for start, text in _PARTS.items() if name.startswith(start)), "{}")
    if part == _PARTS["batch.pool.loops"] and signature[0].constants:
        part += " for plain EASY"
    if part:
        note_once(f"Compiling {part.format(function.__name__)}, to be kept for later runs.")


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
        self._choose_files(signature)
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything; the cure is always to rebuild.
            with suppress(OSError):
                self.flush()
            loaded = None
        if loaded is None:
            _announce(self._py_func, signature)
        return loaded

    def _choose_files(self, signature: Any) -> None:
        """Each build has its own, or two processes that save at once could mix theirs up."""
        build = hashlib.sha256(str(signature).encode()).hexdigest()[:12]
        self._cache_file = caching.IndexDataCacheFile(
            self._cache_path,
            f"{self._impl.filename_base}-{build}",
            self._impl.locator.get_source_stamp(),
        )

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._choose_files(signature)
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
