"""Compile kernels with numba, behind a disk cache that cannot go stale.

Numba keys its cache on a kernel's own file, and so misses a change to a callee or a constant in
another. Here the key is a hash of the kernel's module and all it imports from its package.
Numba also runs whatever code it finds. Here that must match its checksum.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite  # type: ignore[import-untyped]
import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler, serialize
from numba.core.runtime import rtsys

from schedbench.console import note_once
from schedbench.storage import cache_dir, write_together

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


# Parsing the files would take a fifth of a second. A match too many only lengthens the key.
_IMPORT = re.compile(r"(?:from +([\w.]+) +import|import) +(\([^)]*\)|(?:[^\n;\\]|\\\n)*)")


def imported_sources(source: Path, package: Path) -> set[Path]:
    """`source`, every file of `package` that it imports, directly or not, and their packages."""
    found, pending = set(), [source]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _direct_imports(path, package)
    return {file for path in found for file in _with_packages(path, package)}


@cache
def _with_packages(source: Path, package: Path) -> list[Path]:
    folders = source.parents[: len(source.parts) - len(package.parts)]
    return [source, *filter(Path.is_file, (folder / "__init__.py" for folder in folders))]


@cache
def _direct_imports(source: Path, package: Path) -> list[Path]:
    here, modules = ".".join(source.parent.relative_to(package.parent).parts), []
    for origin, listed in _IMPORT.findall(re.sub("#.*", "", _text_of(source))):
        names = re.findall(r"[\w.]+", listed)
        if origin:
            with suppress(ImportError):  # Prose can look like a relative import.
                module = resolve_name(origin, here)
                modules += [module, *(f"{module}.{name}" for name in names)]
        else:  # `import a.b` gives the name a too.
            modules += [
                name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1)
            ]
    return [path for module in modules if (path := _file_of(module, package))]


@cache
def _file_of(module: str, package: Path) -> Path | None:
    top, *rest = module.split(".")
    if top != package.name:
        return None
    base = package.joinpath(*rest)
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)


@cache
def _text_of(source: Path) -> str:
    """Read once, since an edit does not reach a module that is already imported."""
    return source.read_text("utf-8")


@cache
def _source_digest(module: str) -> str:
    source, top = (
        Path(sys.modules[name].__file__ or "") for name in (module, module.split(".")[0])
    )
    versions = (each.__version__ for each in (numba, llvmlite, np))
    # Any kernel may be given a pinned tuple, whose reading is compiled into it.
    sources = imported_sources(source, top.parent) | {Path(__file__).with_name("pinning.py")}
    texts = map(_text_of, sorted(sources, key=str))
    return _hash("\0".join([module, *versions, *texts]).encode())[:24]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


# What the user is told is being compiled, by the start of a kernel's full name.
_PARTS = {
    "kernels": "",
    "core.formulas": "policy {}",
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
    "batch.features.networks": "the scoring networks",
    "batch.pool.own_backfill": "backfill rules and orders",
    "batch.pool.trials": "trial runs",
    "dispatch": "the dispatch engine",
    "experiments.papers": "a paper's own simulator",
    "learning": "the environments and learners",
    "packing": "the packing of pods",
    "placement": "the placement methods",
    "slurm": "the site replay",
    "steering": "the steering of a site",
}


def _announce(function: Any, signature: Any) -> None:
    name = f"{function.__module__.partition('.')[2]}.{function.__name__}"
    part = next((text for start, text in _PARTS.items() if name.startswith(start)), "{}")
    if part == _PARTS["batch.pool.loops"] and len(signature[0].constants) != 1:
        part += " for plain EASY" if signature[0].constants else " for trial runs"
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
    """A build is one kernel for one signature and one kind of CPU. Its code is in a file of its
    own, so that processes that save at once cannot mix builds up. A second file has the checksum.
    """

    _impl_class = _CacheImpl

    def prepare(self, context: Any) -> None:
        context.refresh()

    def load_overload(self, signature: Any, context: Any) -> Any:
        self.prepare(context)
        build = self._index_key(signature, context.codegen())
        code, checksum = self._files_of(build)
        with suppress(Exception):  # Whatever keeps a file from loading, the cure is to compile.
            content = code.read_bytes()
            if checksum.read_text() == _checksum(code, content):
                saved, reduced = pickle.loads(content)
                if saved == build:  # Two types can have one name.
                    return self._impl.rebuild(context, reduced)
        _announce(self._py_func, signature)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        build = self._index_key(signature, compiled.codegen)
        code, checksum = self._files_of(build)
        content = serialize.dumps((build, self._impl.reduce(compiled)))
        try:
            write_together({code: content, checksum: _checksum(code, content).encode()})
        except OSError as error:
            note_once(
                f"Cannot keep compiled code in {cache_dir()}: {error.strerror}. Carrying on "
                "without it; SCHEDBENCH_CACHE_DIR names another folder."
            )

    def _files_of(self, build: Any) -> tuple[Path, Path]:
        name = f"{self._impl.filename_base}-{_hash(str(build).encode())[:12]}"
        return Path(self._cache_path, f"{name}.nbc"), Path(self._cache_path, f"{name}.nbi")


def _checksum(code: Path, content: bytes) -> str:
    """A checksum that covers the file's name too, so that another build's files fail it."""
    return _hash(f"{code.parent.name}/{code.name}".encode() + content)


class _LeanCache(_Cache):
    def prepare(self, context: Any) -> None:
        # A full refresh imports the whole compiler and scipy, which doubles a command's start-up.
        rtsys.initialize(context)
