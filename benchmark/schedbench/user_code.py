"""A user's own function: loading it from a file, and compiling it for the kernels."""

import inspect
import runpy
import sys
import threading
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.jit import JIT_ENABLED

Function = Callable[..., Any]
_lock = threading.RLock()


class Compiled(NamedTuple):
    function: Function  # pass it to a kernel argument typed `FunctionType(signature)`
    native: bool  # False when it calls back into Python


def names_function(text: str) -> bool:
    """Whether `text` has the form FILE.py or FILE.py:NAME."""
    return text.endswith(".py") or text.rpartition(":")[0].endswith(".py")


def load_function(text: str, default_name: str) -> Function:
    """The function that FILE.py:NAME names; FILE.py alone means `default_name`."""
    file, _, name = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    path, name = Path(file).resolve(), name or default_name
    if not path.is_file():
        raise SchedbenchError(f"There is no file {file}. Give FILE.py:FUNCTION.")
    with _lock:
        try:
            namespace = _run_file(path, path.read_bytes())
        except Exception as error:
            raise SchedbenchError(
                f"Loading {file} failed: {_describe(error, str(path))}"
            ) from error
    if not callable(namespace.get(name)):
        defined = ", ".join(key for key, value in namespace.items() if inspect.isfunction(value))
        raise SchedbenchError(f"{file} has no function {name!r}. It has: {defined or 'none'}.")
    return namespace[name]


@lru_cache(maxsize=64)
def _run_file(path: Path, _content: bytes) -> dict[str, Any]:
    sys.path.insert(0, str(path.parent))  # As for a script, its neighbours can be imported.
    try:
        return runpy.run_path(str(path), run_name=f"schedbench_user_{path.stem}")
    finally:
        sys.path.remove(str(path.parent))


def name_of(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def compile_function(function: Function, signature: Any) -> Compiled:
    """Compile a function of two arguments; if that fails, say why and call it as Python."""
    function = getattr(function, "py_func", function)
    try:
        inspect.signature(function).bind(None, None)
    except TypeError as error:
        raise SchedbenchError(f"{name_of(function)} must take two arguments: {error}.") from None
    with _lock:
        return _compile(function, signature, _frozen_values(function))


@contextmanager
def blaming(function: Function) -> Iterator[None]:
    """Report an exception from the block, which runs `function`, as the user's mistake."""
    try:
        yield
    except (SchedbenchError, MemoryError):
        raise
    except Exception as error:
        file = getattr(getattr(function, "__code__", None), "co_filename", "")
        raise SchedbenchError(f"{name_of(function)} raised {_describe(error, file)}") from error


def _describe(error: Exception, file: str) -> str:
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")


def _frozen_values(function: Function) -> tuple[Any, ...]:
    """What compiling bakes in. A sweep that changes a global must get new code, not the old."""
    if not inspect.isfunction(function):
        return ()
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [value for value in values if isinstance(value, types.ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    return tuple(v.tobytes() if isinstance(v, np.ndarray) else repr(v) for v in values)


@lru_cache(maxsize=256)
def _compile(function: Function, signature: Any, _frozen: tuple[Any, ...]) -> Compiled:
    convert = float if isinstance(signature.return_type, numba.types.Float) else int

    def in_python(first: Any, second: Any) -> Any:
        answer = function(first, second)
        if not isinstance(answer, int | float | np.number | np.bool_):
            raise SchedbenchError(f"{name_of(function)} must return a number, not {answer!r}.")
        return convert(answer)

    if not JIT_ENABLED:
        return Compiled(in_python, native=False)
    try:
        with warnings.catch_warnings(action="ignore"):
            body = numba.njit(boundscheck=True)(function)
            # The wrapper lets the function have further arguments with defaults.
            return Compiled(numba.njit(signature)(lambda a, b: body(a, b)), native=True)
    except Exception as error:  # Numba's refusals share no base class.
        note(f"{name_of(function)} cannot be compiled and will run slowly: {_reason(error)}")

    answer_type = signature.return_type

    def through_python(first: Any, second: Any) -> Any:
        with numba.objmode(answer=answer_type):
            answer = in_python(first, second)
        return answer

    return Compiled(numba.njit(signature)(through_python), native=False)


def _reason(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line and not line.startswith("Failed in")), repr(error))
