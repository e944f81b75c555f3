"""Handing a user's function of two arguments to a kernel: compiled, or else as Python."""

import copy
import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache, partial
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from schedbench.console import note_once
from schedbench.errors import SchedbenchError
from schedbench.jit import JIT_ENABLED
from schedbench.plugins.compiler import CannotCompileError, TooLargeError, compile_exactly
from schedbench.plugins.files import (
    FAILURES,
    FileFunction,
    Function,
    describe_error,
    generators,
    name_of,
    place_of,
    with_params,
)
from schedbench.plugins.fingerprint import fingerprint

T = TypeVar("T")
NUMBERS = (int, float, np.integer, np.floating, np.bool_)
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
_in_python: ContextVar[Mapping[str, Function]] = ContextVar(
    "in_python", default=MappingProxyType({})
)


def run_with(
    function: Function,
    signature: Any,
    work: Callable[[Compiled], T],
    role: str = "",
    compiling: bool = True,
) -> T:
    """Do `work`, a whole run from its start, with `function`. It may be begun more than once.

    Functions that serve in one run each need a `role` of their own.
    """
    compiled, outgrew = compiled_form(function, signature) if compiling else None, False
    if compiled:
        try:
            return work(compiled)
        except (SchedbenchError, MemoryError, _EnoughError):
            raise
        except FAILURES as error:  # Compiled code knows no lines, so Python must meet it again.
            outgrew = isinstance(error, TooLargeError)
    as_python = partial(in_python, name=name_of(function), signature=signature, role=role)
    if isinstance(function, FileFunction):
        result = _run_copy(function, partial(as_python, work=work))
    else:
        result = _run_itself(_plain(function), partial(as_python, work=work))
    if outgrew:
        _compiled[_key(function, signature)] = None
        _say_slow(
            name_of(function), "its whole numbers outgrow the machine's, where floats would not"
        )
    return result


def compiled_form(function: Function, signature: Any) -> Compiled | None:
    plain, name = _plain(function), name_of(function)
    try:
        inspect.signature(plain).bind(None, None)
    except TypeError as error:
        raise SchedbenchError(
            f"{name}{place_of(plain)} must take two arguments: {error}."
        ) from None
    return _compile(plain, name, signature, _key(function, signature))


def _key(function: Function, signature: Any) -> str:
    """Compiling freezes every value that the function uses, so those are part of its identity."""
    return f"{name_of(function)} {signature} {fingerprint(_plain(function))}"


def _plain(function: Function) -> Function:
    function = function.function if isinstance(function, FileFunction) else function
    if isinstance(function, partial) and not function.args:
        with suppress(SchedbenchError):
            return with_params(function.func, function.keywords)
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


def _run_copy(function: FileFunction, run: Callable[[Function], T]) -> T:
    if len({repr(_first_answers(function, run)) for _ in range(2)}) > 1:
        note_once(f"{name_of(function)} answers differently from run to run. {_ADVICE}")
    with function.afresh() as fresh:
        return run(_plain(fresh))


def _first_answers(function: FileFunction, run: Function) -> list[Any]:
    answers: list[Any] = []
    with function.afresh() as fresh:
        plain, enough = _plain(fresh), _EnoughError()

        def noting(first: Any, second: Any) -> Any:
            if len(answers) == _FIRST_CALLS:
                raise enough
            answers.append(plain(first, second))
            return answers[-1]

        noting.function = plain  # type: ignore[attr-defined]
        try:
            run(noting)
        except _EnoughError as error:
            if error is not enough:  # Another function of this run is being tried too.
                raise
    return answers


def _run_itself(function: Function, run: Callable[[Function], T]) -> T:
    """A function that is handed over in memory is the caller's, and so is its state."""
    before = [fingerprint((function, generators())) for _ in range(2)]
    result = run(function)
    if before[0] == before[1] != fingerprint((function, generators())):
        note_once(
            f"{name_of(function)} keeps state or draws random numbers, so its results can differ "
            f"from run to run. {_ADVICE}"
        )
    return result


def in_python(
    function: Function, name: str, signature: Any, role: str, work: Callable[[Compiled], T]
) -> T:
    def answer(first: Any, second: Any) -> float:
        try:
            number = function(first, second)
        except (_EnoughError, MemoryError):
            raise
        except FAILURES as error:
            raise SchedbenchError(f"{name} raised {describe_error(error)}{_on(first)}.") from error
        if not isinstance(number, NUMBERS):
            raise SchedbenchError(
                f"{name}{place_of(function)} must return a number, not {number!r}{_on(first)}."
            )
        return float(number)

    token = _in_python.set({**_in_python.get(), role: answer})
    try:
        with _lock:
            bridge = _bridge(signature, role) if JIT_ENABLED else answer
        return work(Compiled(bridge, None))
    finally:
        _in_python.reset(token)


def _on(job: Any) -> str:
    return f", on job {job.id}" if hasattr(job, "id") else ""


def _ask_python(role: str, first: Any, second: Any) -> float:
    return _in_python.get()[role](first, second)


@cache
def _bridge(signature: Any, role: str) -> Function:
    def through_python(first: Any, second: Any) -> Any:
        with numba.objmode(answer="float64"):
            answer = _ask_python(role, first, second)
        return answer

    return numba.njit(signature)(through_python)


@contextmanager
def made_afresh(method: Any, action: str) -> Iterator[Any]:
    """For one run: a new object of a class, a copy of an object, or else a plain function, which
    then stands for the object's method `action`."""
    with method.afresh() if isinstance(method, FileFunction) else nullcontext(method) as source:
        try:
            if not isinstance(source, type) and hasattr(source, action):
                made = source if isinstance(method, FileFunction) else copy.deepcopy(source)
            elif inspect.isfunction(getattr(source, "func", source)) and _takes_one(source):
                made = SimpleNamespace(**{action: source})
            else:
                made = source if hasattr(source, "_schedule") else source()
        except FAILURES as error:
            raise SchedbenchError(
                f"{name_of(method)} could not be made: {describe_error(error)}."
            ) from error
        if not (callable(getattr(made, action, None)) or hasattr(made, "_schedule")):
            raise SchedbenchError(f"{name_of(method)} needs a method called {action}.")
        try:
            yield made
        except SystemExit as error:
            raise SchedbenchError(f"{name_of(method)} raised {describe_error(error)}.") from error


def _takes_one(function: Function) -> bool:
    every = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty for each in every) == 1
