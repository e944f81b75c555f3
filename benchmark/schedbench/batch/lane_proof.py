"""What can be proved about a policy function, so that the engine may call it less often.

Both proofs are cautious: a function that they cannot follow gives the same schedule, more slowly.
"""

import dis
import math
import operator
import types
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np

from schedbench.core.views import Job, Machine
from schedbench.plugins.fingerprint import codes_in

ALL_FACTS = frozenset(Job._fields + Machine._fields)
FIXED_FACTS = frozenset(Job._fields) - {"wait"} | {"procs"}
LATER_FACTS = frozenset(Job._field_defaults)
_SHARED_IN_A_LANE = frozenset({"estimate", "width", "user", *Machine._fields})


def facts_read(function: Callable[..., Any]) -> frozenset[str]:
    """The fields of the job and the machine that the function reads; all, if it passes them on."""
    code = function.__code__
    arguments = set(code.co_varnames[:2])
    if code.co_argcount < 2 or arguments & set(code.co_cellvars):
        return ALL_FACTS
    facts = set()
    for step, following in pairwise(dis.get_instructions(code)):
        loaded = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if step.opcode in dis.haslocal and arguments & set(loaded):
            if following.opname != "LOAD_ATTR" or arguments & set(loaded[:-1]):
                return ALL_FACTS
            facts.add(following.argval)
    return frozenset(facts) if facts <= ALL_FACTS else ALL_FACTS


def serves_oldest_first(function: Callable[..., Any]) -> bool:
    """Whether, of two jobs that differ only in age, the older never has the higher score.

    The function is run once on ranges in place of numbers. Rounding keeps every step monotonic, so
    what holds for the ranges holds for the floats.
    """
    if facts_read(function) <= _SHARED_IN_A_LANE:
        return True
    positive, counting = _Range(1, math.inf), _Range(0, math.inf)
    job = types.SimpleNamespace(
        submit=_Range(1, math.inf, rises=True),
        wait=_Range(0, math.inf, falls=True),
        estimate=positive,
        width=positive,
    )
    machine = types.SimpleNamespace(
        now=positive, procs=positive, free=counting, waiting=positive, running=counting
    )
    code = function.__code__
    if any(each.co_exceptiontable for each in codes_in(code)):
        return False  # It could catch the exception that ends the proof.
    # It gets only what the ranges can follow. With `isinstance` or a helper, it could tell them
    # from numbers and go another way.
    used = function.__globals__.keys() & {name for each in codes_in(code) for name in each.co_names}
    names = {name: _on_ranges(function.__globals__[name]) for name in used}
    names["__builtins__"] = {each.__name__: _on_ranges(each) for each in (max, min, float)}
    defaults = tuple(map(_on_ranges, function.__defaults__ or ()))
    cells = [types.CellType(_on_ranges(cell.cell_contents)) for cell in function.__closure__ or ()]
    try:
        traced = types.FunctionType(code, names, None, defaults, tuple(cells))
        traced.__kwdefaults__ = {
            k: _on_ranges(v) for k, v in (function.__kwdefaults__ or {}).items()
        }
        return not _range(traced(job, machine)).falls
    except Exception:  # A branch or an unknown operation ends the proof, whatever it raises.
        return False


class _Unknown:
    """Whatever depends on it ends the proof."""

    def __bool__(self) -> bool:
        raise TypeError("cannot follow a branch")

    def __eq__(self, other: object) -> bool:
        raise TypeError("cannot follow a branch")

    def __format__(self, _spec: str) -> str:
        raise TypeError("cannot follow text")


@dataclass(frozen=True, eq=False, repr=False)
class _Range(_Unknown):
    """The values that an expression can take, and how it can move from a job to a later twin."""

    low: float
    high: float
    rises: bool = False
    falls: bool = False

    def __neg__(self) -> "_Range":
        return _Range(-self.high, -self.low, self.falls, self.rises)

    def __add__(self, other: Any) -> "_Range":
        return _increasing(operator.add, self, other)

    def __sub__(self, other: Any) -> "_Range":
        return self + -other

    def __rsub__(self, other: Any) -> "_Range":
        return -self + other

    def __mul__(self, other: Any) -> "_Range":
        a, b = self, _range(other)
        corners = [x * y if x and y else 0 for x, y in product((a.low, a.high), (b.low, b.high))]
        rises = any(
            (x.rises and y.high > 0) or (x.falls and y.low < 0) for x, y in ((a, b), (b, a))
        )
        falls = any(
            (x.falls and y.high > 0) or (x.rises and y.low < 0) for x, y in ((a, b), (b, a))
        )
        return _Range(min(corners), max(corners), rises, falls)

    def __rtruediv__(self, other: Any) -> "_Range":
        if self.low <= 0:
            raise ZeroDivisionError
        return _Range(1 / self.high, 1 / self.low, self.falls, self.rises) * other

    def __truediv__(self, other: Any) -> "_Range":
        return _range(other).__rtruediv__(self)

    def __pow__(self, power: float) -> "_Range":
        if self.low < 0 or power <= 0:
            raise ValueError("not monotonic")
        return _increasing(lambda base: base**power, self)

    def __rpow__(self, base: float) -> "_Range":
        return _increasing(math.exp, self * math.log(base))

    __radd__, __rmul__ = __add__, __mul__


_INCREASING = (max, min, float, math.sqrt, math.exp, math.log, math.log2, math.log10, math.log1p)


def _range(value: Any) -> _Range:
    return value if isinstance(value, _Range) else _Range(float(value), float(value))


def _increasing(function: Callable[..., float], *values: Any) -> _Range:
    ranges = [_range(value) for value in values]
    if function is math.log and len(ranges) > 1:
        raise ValueError("a logarithm falls with its base")
    return _Range(
        function(*(each.low for each in ranges)),
        function(*(each.high for each in ranges)),
        any(each.rises for each in ranges),
        any(each.falls for each in ranges),
    )


def _on_ranges(value: Any) -> Any:
    """What stands for a value in the proof."""
    if value is None:
        return None
    if isinstance(value, types.ModuleType):
        return _Module(value)
    if any(value is function for function in _INCREASING):
        return lambda *values: _increasing(value, *values)
    if type(value) is tuple:
        return tuple(map(_on_ranges, value))
    return value if isinstance(value, int | float | np.number | np.ndarray) else _Unknown()


class _Module:
    def __init__(self, module: types.ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _on_ranges(getattr(self._module, name))
