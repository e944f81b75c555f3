"""Compiling a user's function, but only where the compiled one gives Python's answers."""

import dis
import math
import operator
import re
import types
import warnings
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass

from schedbench.plugins.files import Function
from schedbench.plugins.fingerprint import codes_in

# Up to here, a machine's integers, its floats and Python's integers all agree.
_LARGEST = 2.0**53


class CannotCompileError(Exception):
    """A function cannot be compiled. The message gives the reason."""


class UnsureError(ArithmeticError):
    """Raised by compiled code where Python may raise, or give another number."""


def compile_exactly(function: Function, signature: Any) -> Function:
    if not isinstance(function, types.FunctionType):
        raise CannotCompileError("it is not a plain function")
    if any(map(_has_handler, codes_in(function.__code__))):
        raise CannotCompileError("it has a `try`, and compiled code does not raise as Python does")
    try:
        with warnings.catch_warnings(action="ignore"):
            body = numba.njit(boundscheck=True, pipeline_class=_Pipeline)(_positional(function))
            # The wrapper lets the function have further arguments with defaults.
            compiled = numba.njit(signature)(lambda a, b: body(a, b))
    except Exception as error:  # Numba's refusals share no base class.
        raise CannotCompileError(_reason(error, function.__code__.co_filename)) from None
    if "random_state" in compiled.inspect_llvm(compiled.signatures[0]):
        raise CannotCompileError("it draws random numbers, which compiled code would not seed")
    return compiled


def _positional(function: types.FunctionType) -> Function:
    """Numba cannot leave out an argument that comes after a `*`."""
    code, given = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    later = (given[name] for name in code.co_varnames[code.co_argcount : count])
    code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    defaults = (*(function.__defaults__ or ()), *later)
    return types.FunctionType(code, function.__globals__, None, defaults, function.__closure__)


def _has_handler(code: types.CodeType) -> bool:
    return any(step.opname == "PUSH_EXC_INFO" for step in dis.get_instructions(code))


def _reason(error: Exception, file: str) -> str:
    """Numba's report is pages long, in colour, and buries the cause under its own calls."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = (line.strip() for line in text.splitlines())
    causes = [line for line in lines if line and not line.startswith("Failed in")]
    cause = causes[0] if causes else type(error).__name__
    if cause.endswith(":") and len(causes) > 1:
        cause = f"{cause} {causes[1].removeprefix('>>> ')}"
    cause = re.sub(r" from '[^']*'| at 0x\w+", "", cause).rstrip(".")
    name = re.escape(Path(file).name)
    where = re.search(rf'{name}", line (\d+)|{name} \((\d+)\)', text)
    return f"{cause} (line {where[1] or where[2]})" if where else cause


def _check_product(left: Any, right: Any) -> None:
    if abs(float(left) * float(right)) >= _LARGEST:
        raise UnsureError


def _check_power(base: Any, power: Any) -> None:
    if power < 0 or abs(float(base)) ** float(power) >= _LARGEST:
        raise UnsureError


def _check_shift(number: Any, places: Any) -> None:
    if not 0 <= places < 53 or abs(float(number)) * 2.0 ** float(places) >= _LARGEST:
        raise UnsureError


def _check_size(number: Any) -> None:
    if not abs(float(number)) < _LARGEST:
        raise UnsureError


def _check_places(_number: Any, places: Any) -> None:
    if not 0 <= places < 53:
        raise UnsureError


def _check_finite(result: Any, first: Any, last: Any) -> None:
    if math.isnan(result) or (math.isinf(result) and math.isfinite(first) and math.isfinite(last)):
        raise UnsureError


def _power(base: Any, power: Any) -> Any:
    return float(base) ** float(power)


_POWERS = (operator.pow, pow, math.pow)
_CHECKS = {
    operator.mul: _check_product,
    operator.pow: _check_power,
    pow: _check_power,
    operator.lshift: _check_shift,
    operator.rshift: _check_places,
}


class _Lowering(lowering.Lower):  # type: ignore[misc]
    """Every operation that makes a whole number is checked, so that none wraps around. So are
    powers and `math`, which give an infinity or a NaN where Python raises."""

    def lower_expr(self, result: Any, expr: Any) -> Any:
        is_number = isinstance(result, numba.types.Integer | numba.types.Float)
        if not (is_number and expr.op in ("binop", "inplace_binop", "call")):
            return super().lower_expr(result, expr)
        if expr.op == "call":
            operation, names = getattr(self.typeof(expr.func.name), "typing_key", None), expr.args
        else:
            operation = expr.fn if expr.op == "binop" else expr.immutable_fn
            names = expr.lhs, expr.rhs
        kinds = ((self.typeof(each.name), each.name) for each in names)
        numbers = [
            (kind, self.loadvar(name))
            for kind, name in kinds
            if isinstance(kind, numba.types.Number)
        ]
        if isinstance(result, numba.types.Integer):
            return self._whole(result, expr, operation, numbers)
        if numbers and (operation in _POWERS or getattr(operation, "__module__", "") == "math"):
            return self._fraction(result, expr, operation, numbers)
        return super().lower_expr(result, expr)

    def _whole(self, result: Any, expr: Any, operation: Any, numbers: list[Any]) -> Any:
        for number in numbers:
            self._call(_check_size, number)
        if operation in _CHECKS and len(numbers) == 2:
            self._call(_CHECKS[operation], *numbers)
        value = super().lower_expr(result, expr)
        self._call(_check_size, (result, value))
        return value

    def _fraction(self, result: Any, expr: Any, operation: Any, numbers: list[Any]) -> Any:
        constant = expr.op != "call" and isinstance(expr.static_rhs, int)
        if operation in _POWERS and len(numbers) == 2 and not constant:
            # Numba takes a whole power by repeated products, whose errors add up.
            value = self._call(_power, *numbers, result=result)
        else:
            value = super().lower_expr(result, expr)
        self._call(_check_finite, (result, value), numbers[0], numbers[-1])
        return value

    def _call(
        self, function: Function, *operands: tuple[Any, Any], result: Any = numba.void
    ) -> Any:
        kinds, values = zip(*operands, strict=True)
        signature = result(*map(numba.types.unliteral, kinds))
        return self.context.compile_internal(self.builder, function, signature, values)


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "schedbench_checked_lowering"
    lowering_class = _Lowering


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_CheckedLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]
