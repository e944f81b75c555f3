"""Handing a policy to an engine's kernel."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from schedbench.core.formulas import FORMULAS
from schedbench.core.views import SIGNATURE, Policy
from schedbench.kernels.jit import JIT_ENABLED, lean_kernel
from schedbench.kernels.pinning import Constants, Pinned, pinned, type_of

_lock = threading.Lock()


def built_in(name: str) -> Policy:
    """A formula as the kernels take it."""
    with _lock:
        return _compile_built_in(name)


@cache
def _compile_built_in(name: str) -> Policy:
    compiled: Any = lean_kernel(FORMULAS[name])
    if not JIT_ENABLED:
        return compiled
    # By address, which saves numba a look-up in every run. It would hide an exception, so users'
    # functions are not passed this way.
    return numba.types.CompileResultWAP(compiled.get_compile_result(SIGNATURE))


_entry_points: dict[Any, Callable[..., Any]] = {}


def call(kernel: Any, state: Any, *more: Any, constants: Constants = ()) -> Any:
    """Call a kernel on a state. A policy is typed as any function, so one build serves them all.

    `state` is one simulation, or a pinned row of them. Each kernel must always be given the same
    types, which are therefore looked at only once. `constants` choose a specialised build.
    """
    if not JIT_ENABLED:
        return kernel(state, *more)
    with _lock:
        if (key := (kernel, constants)) not in _entry_points:
            _entry_points[key] = kernel.compile((type_of(state, constants), *map(_type, more)))
    return _entry_points[key](state if isinstance(state, Pinned) else pinned(state), *more)


def _type(argument: Any) -> Any:
    if callable(argument) or isinstance(argument, numba.types.CompileResultWAP):
        return numba.types.FunctionType(SIGNATURE)
    return type_of(argument) if isinstance(argument, Pinned) else numba.typeof(argument)
