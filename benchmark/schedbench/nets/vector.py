"""One unit of a network for a block of rows, in vector instructions.

A queue is often a handful of jobs, too few for the compiler's own vector loops to pay. Here each
row has a lane to itself, and no multiply is fused with its add, so every CPU gives the same bits.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic, overload

from schedbench.arrays import Floats32
from schedbench.kernels.jit import INLINE

BLOCK = 16  # rows


def fire(
    weights: Floats32, units: Floats32, first_input: int, unit: int, row: int, floor: float
) -> None:
    """Set a block of `units[unit]` to max(floor, bias + weighted inputs). The bias comes first.

    This body runs only with the JIT off. Kernels get `_fire`, which does the same.
    """
    block = units[:, row : row + BLOCK]
    total = np.full(BLOCK, weights[0])
    for source, weight in enumerate(weights[1:], first_input):
        total += weight * block[source]
    block[unit] = np.maximum(total, np.float32(floor))


@overload(fire, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _compiled_fire(*_types: Any) -> Any:
    return lambda weights, units, first_input, unit, row, floor: _fire(
        weights, units, first_input, unit, row, floor
    )


@intrinsic  # type: ignore[untyped-decorator]
def _fire(
    _typing: Any, weights: Any, units: Any, first: Any, unit: Any, row: Any, floor: Any
) -> Any:
    signature = numba.void(weights, units, numba.intp, numba.intp, numba.intp, numba.float32)
    return signature, _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    weights_type, units_type = signature.args[:2]
    weights = context.make_array(weights_type)(context, builder, arguments[0])
    units = context.make_array(units_type)(context, builder, arguments[1])
    first_input, unit, row, floor = arguments[2:]
    vector = ir.VectorType(ir.FloatType(), BLOCK)

    def spread(value: Any) -> Any:
        lone = builder.insert_element(vector(None), value, cgutils.int32_t(0))
        return builder.shuffle_vector(lone, lone, ir.VectorType(cgutils.int32_t, BLOCK)(None))

    def block_of(index: Any) -> Any:
        start = cgutils.get_item_pointer(context, builder, units_type, units, [index, row])
        return builder.bitcast(start, vector.as_pointer())

    one = cgutils.intp_t(1)
    total = cgutils.alloca_once_value(builder, spread(builder.load(weights.data)))
    with cgutils.for_range(builder, builder.sub(weights.nitems, one)) as loop:
        weight = builder.load(builder.gep(weights.data, [builder.add(loop.index, one)]))
        values = builder.load(block_of(builder.add(first_input, loop.index)), align=4)
        product = builder.fmul(spread(weight), values)
        builder.store(builder.fadd(builder.load(total), product), total)
    result, least = builder.load(total), spread(floor)
    below = builder.fcmp_ordered("<", result, least)
    builder.store(builder.select(below, least, result), block_of(unit), align=4)
