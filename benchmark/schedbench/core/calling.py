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


def call(kernel: Any, state: Any, policy: Policy, *more: Any, constants: Constants = ()) -> Any:
    """Call a kernel that takes a policy, typed as any function so that one build serves them all.

    `state` is one simulation, or a pinned row of them. Each kernel must always be given the same
    types, which are therefore looked at only once. `constants` choose a specialised build.
    """
    if not JIT_ENABLED:
        return kernel(state, policy, *more)
    with _lock:
        if (key := (kernel, constants)) not in _entry_points:
            first = type_of(state, constants), numba.types.FunctionType(SIGNATURE)
            rest = (type_of(x) if isinstance(x, Pinned) else numba.typeof(x) for x in more)
            _entry_points[key] = kernel.compile((*first, *rest))
    return _entry_points[key](state if isinstance(state, Pinned) else pinned(state), policy, *more)
