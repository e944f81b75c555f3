"""Handing kernels a named tuple of arrays by its address.

Numba passes a tuple as all of its words, and the engine's has hundreds. That makes each call
slow, and takes most of the time that compiling does. A kernel reads a pinned tuple as any other.
"""

import hashlib
import operator
import threading
from functools import cache
from typing import Any, Self

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    overload,
    register_model,
    unbox,
)

from schedbench.kernels.jit import INLINE, JIT_ENABLED, lean_kernel

_ROOM = 4096  # bytes for one tuple
_lock = threading.Lock()
_types: dict[Any, "Reference"] = {}

Constants = tuple[tuple[str, int], ...]  # by dotted path


class Pinned(int):
    """The address of tuples that lie in a row. It keeps them alive.

    A kernel that is given it as a `Reference` sees the first, and can index it for the others.
    Tuples of one class must always hold the same types, which are looked at only once.
    """

    values: list[Any]
    _block: Any

    def __new__(cls, count: int) -> Self:
        block = np.empty(count * _ROOM, np.uint8)
        pinned = super().__new__(cls, block.ctypes.data)
        pinned.values, pinned._block = [None] * count, block
        return pinned

    def __setitem__(self, index: int, value: Any) -> None:
        self.values[index] = value
        _writer(type_of(value))(value, self + index * _ROOM)

    def __reduce__(self) -> Any:
        return pinned, (self.values[0],)


def pinned(value: Any) -> Any:
    if not JIT_ENABLED:
        return value
    row = Pinned(1)
    row[0] = value
    return row


def pinned_row(count: int) -> Any:
    return Pinned(count) if JIT_ENABLED else [None] * count


def type_of(value: Any, constants: Constants = ()) -> Any:
    """Numba's type for a tuple once it is pinned, or for those in a pinned row.

    A kernel that is compiled for some `constants` has no code for other values of those fields.
    """
    if isinstance(value, Pinned):
        value = next(filter(None, value.values))
    if (key := (type(value), constants)) not in _types:
        _types[key] = Reference(numba.typeof(value), constants)
    return _types[key]


class Reference(numba.types.Type):  # type: ignore[misc]
    def __init__(self, to: Any, constants: Constants) -> None:
        self.to, self.constants = to, dict(constants)
        super().__init__(f"Reference({to}, {_field_names(to)}, {constants})")

    @property
    def mangling_args(self) -> Any:
        return f"Reference.{hashlib.sha256(self.name.encode()).hexdigest()[:16]}", ()

    def field(self, name: str) -> Any:
        kind = self.to[self.to.fields.index(name)]
        if not isinstance(kind, numba.types.BaseNamedTuple):
            return kind
        paths = ((*path.partition("."), value) for path, value in self.constants.items())
        return Reference(kind, tuple((rest, v) for first, _, rest, v in paths if first == name))


def _field_names(kind: Any) -> list[Any]:
    """Numba's name for a tuple leaves them out, so a cached kernel would miss a new order."""
    named = isinstance(kind, numba.types.BaseNamedTuple)
    return [*kind.fields, *filter(None, map(_field_names, kind))] if named else []


@register_model(Reference)
class _Address(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(_kind: Reference, address: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_voidptr(address))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name) if name in kind.to.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    if name in kind.constants:
        return context.get_constant(kind.field(name), kind.constants[name])
    whole = builder.bitcast(address, context.get_value_type(kind.to).as_pointer())
    place = cgutils.gep_inbounds(builder, whole, 0, kind.to.fields.index(name))
    if isinstance(kind.field(name), Reference):
        return builder.bitcast(place, cgutils.voidptr_t)
    # An array is only borrowed, so the two words that name its owners stay empty.
    owners = 2 * isinstance(kind.field(name), numba.types.Array)
    return _load(builder, place, context.get_value_type(kind.field(name)), owners)


def _load(builder: Any, place: Any, kind: Any, skipped: int = 0) -> Any:
    """Word by word, each marked as unchanging, so that loops need not read it again."""
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(place)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = kind(None)
    for index, part in list(enumerate(kind.elements))[skipped:]:
        word = _load(builder, cgutils.gep_inbounds(builder, place, 0, index), part)
        value = builder.insert_value(value, word, index)
    return value


@overload(operator.getitem, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _getitem(row: Any, index: Any) -> Any:
    return (lambda row, index: _further(row, index)) if isinstance(row, Reference) else None


@intrinsic  # type: ignore[untyped-decorator]
def _further(_typing: Any, row: Any, _index: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [builder.mul(arguments[1], cgutils.intp_t(_ROOM))])

    return row(row, numba.intp), emit


@cache
def _writer(kind: Reference) -> Any:
    with _lock:
        return _pin.compile((kind.to, numba.intp))  # type: ignore[attr-defined]


@lean_kernel
def _pin(value: Any, address: int) -> None:
    _store(value, address)


@intrinsic  # type: ignore[untyped-decorator]
def _store(_typing: Any, value: Any, _address: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        assert context.get_abi_sizeof(arguments[0].type) <= _ROOM
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))

    return numba.void(value, numba.intp), emit
