"""Calling code by its address, so that one cached build of the loops serves every method."""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic, overload

from schedbench.kernels.jit import INLINE, JIT_ENABLED

Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
FAILED = -1  # what a callback returns when it holds an exception
_uncompiled: dict[int, Callable[..., Any]] = {}


class CallbackError(Exception):
    """Raised to end a kernel, so that the callback's own exception can be raised after it."""


def address_of(function: Any, signature: Any) -> int:
    """The address of a compiled function, which the caller must keep alive."""
    if not JIT_ENABLED:
        _uncompiled[id(function)] = function
        return id(function)
    result = getattr(function, "cres", None) or function.get_compile_result(signature)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def call_at(address: int, first: Any, second: Any) -> float:
    """Call the function at an address. This body and the next run only with the JIT off."""
    return float(_uncompiled[address](first, second))


def call_back(address: int, number: int) -> int:
    return Callback(address)(int(number))


@overload(call_at, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _compiled_call_at(*_types: Any) -> Any:
    return lambda address, first, second: _call_at(address, first, second)


@overload(call_back, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _compiled_call_back(*_types: Any) -> Any:
    return lambda address, number: _call_back(address, number)


@intrinsic  # type: ignore[untyped-decorator]
def _call_at(_typing: Any, _address: Any, first: Any, second: Any) -> Any:
    """The callee may take a whole number as a `Reference`, which is passed in the same way."""
    types = [numba.int64 if isinstance(t, numba.types.Integer) else t for t in (first, second)]

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(numba.float64, types)
        callee = builder.inttoptr(arguments[0], kind.as_pointer())
        status, answer = convention.call_function(
            builder, callee, numba.float64, types, arguments[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return answer

    return numba.float64(numba.int64, *types), emit


@intrinsic  # type: ignore[untyped-decorator]
def _call_back(_typing: Any, _address: Any, _number: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.int64(numba.int64, numba.int64), emit
