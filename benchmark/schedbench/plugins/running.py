"""Handing a user's function of two arguments to a kernel: compiled, or else as Python."""

import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from schedbench.console import note_once
from schedbench.errors import SchedbenchError
from schedbench.jit import JIT_ENABLED
from schedbench.plugins.compiler import CannotCompileError, TooLargeError, compile_exactly
from schedbench.plugins.files import FileFunction, Function, describe_error, generators
from schedbench.plugins.fingerprint import fingerprint

T = TypeVar("T")
_KEPT = 256  # compiled functions
_FIRST_CALLS = 32  # that two copies of a function must answer alike
_ADVICE = "Let it depend on its arguments alone; in a policy, job.ticket is a seeded random number."


class Compiled(NamedTuple):
    function: Function  # pass it to a kernel argument typed `FunctionType(signature)`
    source: Function | None  # what was compiled; None when it calls back into Python


class _EnoughError(Exception):
    pass


_lock = threading.RLock()
_compiled: OrderedDict[str, Compiled | None] = OrderedDict()
_in_python: ContextVar[Function] = ContextVar("in_python")


def name_of(function: Function) -> str:
    if isinstance(function, FileFunction):
        return f"{function.path.name}:{function.name}" if function.path else function.name
    return getattr(function, "__name__", type(function).__name__)


def run_with(function: Function, signature: Any, work: Callable[[Compiled], T]) -> T:
    """Do `work`, a whole run from its start, with `function`. It may be begun more than once."""
    plain, name = _plain(function), name_of(function)
    try:
        inspect.signature(plain).bind(None, None)
    except TypeError as error:
        raise SchedbenchError(f"{name} must take two arguments: {error}.") from None
    # Compiling freezes every value that the function uses, so those are part of its identity.
    key = f"{name} {signature} {fingerprint(plain)}"
    try:
        if compiled := _compile(plain, name, signature, key):
            with suppress(TooLargeError):
                return work(compiled)
            _compiled[key] = None
            _say_slow(name, "its whole numbers outgrow the machine's, where floats would not")
        if isinstance(function, FileFunction):
            return _run_copy(function, signature, work)
        return _run_itself(plain, signature, work)
    except (SchedbenchError, MemoryError):
        raise
    except Exception as error:
        file = getattr(getattr(plain, "__code__", None), "co_filename", "")
        raise SchedbenchError(f"{name} raised {describe_error(error, file)}") from error


def _plain(function: Function) -> Function:
    function = function.function if isinstance(function, FileFunction) else function
    return getattr(function, "py_func", function)


def _compile(function: Function, name: str, signature: Any, key: str) -> Compiled | None:
    if not JIT_ENABLED:
        return None
    with _lock:
        if key not in _compiled:
            try:
                _compiled[key] = Compiled(compile_exactly(function, signature), function)
            except CannotCompileError as reason:
                _compiled[key] = None
                _say_slow(name, str(reason))
            if len(_compiled) > _KEPT:
                _compiled.popitem(last=False)
        known = _compiled[key]
    # The function that was compiled may have had its globals changed since. This one has not.
    return known and known._replace(source=function)


def _say_slow(name: str, reason: str) -> None:
    note_once(f"{name} cannot be compiled and will run slowly: {reason}.")


def _run_copy(function: FileFunction, signature: Any, work: Callable[[Compiled], T]) -> T:
    if len({repr(_first_answers(function, signature, work)) for _ in range(2)}) > 1:
        note_once(f"{name_of(function)} answers differently from run to run. {_ADVICE}")
    with function.afresh() as fresh:
        return _as_python(_plain(fresh), name_of(function), signature, work)


def _first_answers(function: FileFunction, signature: Any, work: Function) -> list[Any]:
    answers: list[Any] = []
    with function.afresh() as fresh, suppress(_EnoughError):

        def noting(first: Any, second: Any) -> Any:
            if len(answers) == _FIRST_CALLS:
                raise _EnoughError
            answers.append(_plain(fresh)(first, second))
            return answers[-1]

        _as_python(noting, name_of(function), signature, work)
    return answers


def _run_itself(function: Function, signature: Any, work: Callable[[Compiled], T]) -> T:
    """A function that is handed over in memory is the caller's, and so is its state."""
    before = [fingerprint((function, generators())) for _ in range(2)]
    result = _as_python(function, name_of(function), signature, work)
    if before[0] == before[1] != fingerprint((function, generators())):
        note_once(
            f"{name_of(function)} keeps state or draws random numbers, so its results can differ "
            f"from run to run. {_ADVICE}"
        )
    return result


def _as_python(function: Function, name: str, signature: Any, work: Callable[[Compiled], T]) -> T:
    def answer(first: Any, second: Any) -> float:
        number = function(first, second)
        if not isinstance(number, int | float | np.number | np.bool_):
            raise SchedbenchError(f"{name} must return a number, not {number!r}.")
        return float(number)

    token = _in_python.set(answer)
    try:
        with _lock:
            bridge = _bridge(signature) if JIT_ENABLED else answer
        return work(Compiled(bridge, None))
    finally:
        _in_python.reset(token)


def _ask_python(first: Any, second: Any) -> float:
    return _in_python.get()(first, second)


@cache
def _bridge(signature: Any) -> Function:
    def through_python(first: Any, second: Any) -> Any:
        with numba.objmode(answer="float64"):
            answer = _ask_python(first, second)
        return answer

    return numba.njit(signature)(through_python)
