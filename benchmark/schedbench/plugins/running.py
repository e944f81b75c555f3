"""Handing users' methods to a run. A function of two arguments is compiled where it can be."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from cachetools import LRUCache

from schedbench.console import note_once
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.plugins.compiler import CannotCompileError, compile_exactly
from schedbench.plugins.files import (
    FAILURES,
    FileFunction,
    Function,
    afresh,
    describe_error,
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
    rescued: bool = False  # whether Python gives the answers that the compiled code gives up on


class _EnoughError(Exception):
    pass


_lock = threading.RLock()
_compiled = LRUCache[str, Compiled | None](_KEPT)
_in_python: ContextVar[Mapping[str, Function]] = ContextVar(
    "in_python", default=MappingProxyType({})
)


def run_with(
    function: Function, signature: Any, work: Callable[[Compiled], T], role: str = ""
) -> T:
    """`run_with_all`, for one function."""
    return run_with_all({role: function}, {role: signature}, lambda own: work(own[role]))


def run_with_all(
    methods: Mapping[str, Any],
    signatures: Mapping[str, Any],
    work: Callable[[dict[str, Any]], T],
    *,
    compiling: bool = True,
    copying: bool = True,
) -> T:
    """Do `work`, a whole run from its start, with the methods by their roles. It may be begun more
    than once. A method whose role has a signature is handed over as a `Compiled`."""
    typed = [role for role in methods if role in signatures]
    forms = {role: compiled_form(methods[role], signatures[role]) for role in typed if compiling}
    compiled = {role: form for role, form in forms.items() if form}
    slow = [role for role in typed if role not in compiled]

    def attempt(rescuing: bool, wrappers: Mapping[str, Function] = {}) -> T:
        needed = {role: each for role, each in methods.items() if role not in compiled}
        with afresh(needed, copying) as fresh, ExitStack() as stack:
            own = fresh | compiled
            for role in typed if rescuing else slow:
                plain = _plain(fresh.get(role, methods[role]))
                plain = wrappers[role](plain) if role in wrappers else plain
                way = name_of(methods[role]), signatures[role], role, compiled.get(role)
                own[role] = stack.enter_context(in_python(plain, *way))
            return work(own)

    def attempts(rescuing: bool) -> T:
        for role in (role for role in slow if isinstance(methods[role], FileFunction)):
            if len({repr(_first_answers(role, partial(attempt, rescuing))) for _ in range(2)}) > 1:
                note_once(
                    f"{name_of(methods[role])} answers differently from run to run. {_ADVICE}"
                )
        return attempt(rescuing)

    if compiled:
        try:
            return attempts(False)
        except (SchedbenchError, MemoryError):
            raise
        except FAILURES:  # Compiled code gave up on an answer, or raised with no line to show.
            pass
    return attempts(True)


def compiled_form(function: Function, signature: Any) -> Compiled | None:
    plain, name = _plain(function), name_of(function)
    try:
        inspect.signature(plain).bind(None, None)
    except TypeError as error:
        raise SchedbenchError(
            f"{name}{place_of(plain)} must take two arguments: {error}."
        ) from None
    # Compiling freezes every value that the function uses, so those are part of its identity.
    return _compile(plain, name, signature, f"{name} {signature} {fingerprint(plain)}")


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
                note_once(f"{name} cannot be compiled and will run slowly: {reason}.")
        known = _compiled[key]
    # The function that was compiled may have had its globals changed since. This one has not.
    return known and known._replace(source=function)


def _first_answers(role: str, attempt: Function) -> list[Any]:
    answers: list[Any] = []

    def wrapper(plain: Function) -> Function:
        def noting(first: Any, second: Any) -> Any:
            if len(answers) == _FIRST_CALLS:
                raise _EnoughError
            answers.append(plain(first, second))
            return answers[-1]

        noting.function = plain  # type: ignore[attr-defined]
        return noting

    with suppress(_EnoughError):
        attempt({role: wrapper})
    return answers


@contextmanager
def in_python(
    function: Function, name: str, signature: Any, role: str, compiled: Compiled | None
) -> Iterator[Compiled]:
    """Python gives every answer, or only those that the function's `compiled` form gives up on."""

    def answer(first: Any, second: Any) -> float:
        try:
            if isinstance(number := function(first, second), NUMBERS):
                number = float(number)
        except (_EnoughError, MemoryError):
            raise
        except FAILURES as error:
            raise SchedbenchError(f"{name} raised {describe_error(error)}{_on(first)}.") from error
        if not isinstance(number, float):
            raise SchedbenchError(
                f"{name}{place_of(function)} must return a number, not {number!r}{_on(first)}."
            )
        if compiled:
            note_once(
                f"{name} runs slowly wherever compiled code cannot give Python's answer, as when a "
                "whole number reaches 2**53 or has a negative power. Make it a float first."
            )
        return number

    # Compiled code could have changed an array among the arguments before it gave up.
    arrays = any(isinstance(part, numba.types.Array) for each in signature.args for part in each)
    token = _in_python.set({**_in_python.get(), role: answer})
    try:
        with _lock:
            ready = Compiled(_bridge(signature, role) if JIT_ENABLED else answer, None)
            if compiled and not arrays:
                rescued = _rescued(compiled.function, ready.function, signature)
                ready = compiled._replace(function=rescued, rescued=True)
        yield ready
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


@lru_cache(_KEPT)
def _rescued(compiled: Function, bridge: Function, signature: Any) -> Function:
    def either(first: Any, second: Any) -> Any:
        try:
            return compiled(first, second)
        except Exception:
            pass
        return bridge(first, second)

    return numba.njit(signature)(either)


@contextmanager
def made_from(source: Any, name: str, action: str) -> Iterator[Any]:
    """An object with the method `action`: `source` itself, what that class or function makes, or
    else one whose method is that plain function."""
    try:
        if not isinstance(source, type) and hasattr(source, action):
            made = source
        elif inspect.isfunction(getattr(source, "func", source)) and _takes_one(source):
            made = SimpleNamespace(**{action: source})
        else:
            made = source if hasattr(source, "_schedule") else source()
    except FAILURES as error:
        raise SchedbenchError(f"{name} could not be made: {describe_error(error)}.") from error
    if not (callable(getattr(made, action, None)) or hasattr(made, "_schedule")):
        raise SchedbenchError(f"{name} needs a method called {action}.")
    try:
        yield made
    except SystemExit as error:
        raise SchedbenchError(f"{name} raised {describe_error(error)}.") from error


def _takes_one(function: Function) -> bool:
    every = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty for each in every) == 1
