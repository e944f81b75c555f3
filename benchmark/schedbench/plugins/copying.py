"""A copy of a user's code, with all the state that it can reach.

`copy.deepcopy` shares functions and classes, and so their globals, closures and attributes.
"""

import io
import pickle
import sys
import types
from collections.abc import Iterator
from copy import deepcopy
from enum import EnumType
from functools import _lru_cache_wrapper, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

import numpy as np
from numba.cloudpickle import cloudpickle
from numba.extending import is_jitted

from schedbench.plugins.fingerprint import is_installed, location

_GENERATOR = np.random.mtrand._rand
_OF_A_FUNCTION = ("__name__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__")


def copy_of(value: Any) -> Any:
    """Libraries' code is shared, and so is what has no copy, such as an open file or a lock."""
    copier = _Copier(file := io.BytesIO())
    copier.dump(value)

    class Reader(pickle.Unpickler):
        def find_class(self, _module: str, _name: str) -> Any:
            return copier.ready.__getitem__  # Nothing but `_ready` is pickled by its name.

    file.seek(0)
    return Reader(file).load()


def _ready(index: int) -> Any:
    """Stands for `_Copier.ready[index]`."""


class _Copier(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.ready: list[Any] = []  # what the copy takes as it is
        self._modules: dict[int, types.ModuleType] = {}
        self._globals: dict[str, set[int]] = {}
        self._deep: dict[int, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        match value:
            case types.FunctionType() if value is _ready:
                return NotImplemented
            case types.FunctionType():
                return self._function(value)
            case types.CellType() if value != types.CellType():
                return types.CellType, (), {"cell_contents": value.cell_contents}, None, None, _set
            case types.ModuleType() if _is_own(value.__name__):
                own = {name: each for name, each in vars(value).items() if name[:2] != "__"}
                return *self._taking(self._module(vars(value))), own, None, None, _set
            case type() if _is_own(value.__module__) and not isinstance(value, EnumType):
                make, (*arguments, _, extra), *rest = cloudpickle._dynamic_class_reduce(value)
                return make, (*arguments, None, extra), *rest  # With its id it would be reused.
            case _lru_cache_wrapper() if _is_own(value.__module__):
                return lru_cache(**value.cache_parameters()), (value.__wrapped__,)
            case type() | types.ModuleType() | types.CodeType() | io.IOBase():
                return self._taking(value)
            case np.ndarray() if not value.flags.writeable:
                return self._taking(value)
        if is_jitted(value) or self._is_a_librarys(value):
            return self._taking(value)
        return NotImplemented if type(value) in self.dispatch_table else self._object(value)

    def _is_a_librarys(self, value: Any) -> bool:
        """Whether a library keeps it for the whole process, as a marker or a global generator."""
        if (home := type(value).__module__) not in self._globals:
            names = vars(sys.modules[home]) if is_installed(home) else {}
            self._globals[home] = set(map(id, names.values()))
        return id(value) in self._globals[home] or type(value) is object or value is _GENERATOR

    def _object(self, value: Any) -> Any:
        try:
            if hasattr(type(value), "__deepcopy__"):
                return self._taking(deepcopy(value, self._deep))
            reduced = value.__reduce_ex__(self.proto)
        except Exception:  # Objects refuse in many ways.
            if isinstance(value, Iterator):  # It is nothing but state.
                raise
            return self._taking(value)
        return self._taking(value) if isinstance(reduced, str) else reduced

    def _function(self, function: types.FunctionType) -> Any:
        """A library's function can hold a user's in its closure, as a decorator does."""
        names, used = function.__globals__, {}
        if _is_own(names.get("__name__")):
            read = cloudpickle._extract_code_globals(function.__code__)
            used = {name: names[name] for name in read if name in names}
            names = vars(self._module(names))
        elif not function.__closure__ or function.__code__.co_freevars == ("__class__",):
            return self._taking(function)
        self.ready.append(names)
        own = {name: getattr(function, name) for name in _OF_A_FUNCTION}
        arguments = function.__code__, _ready, len(self.ready) - 1, function.__closure__
        return _blank_function, arguments, (used, own), None, None, _fill_function

    def _module(self, names: dict[str, Any]) -> types.ModuleType:
        """The functions of one module must go on sharing its globals."""
        if id(names) not in self._modules:
            self._modules[id(names)] = types.ModuleType("")
            vars(self._modules[id(names)]).update(names)
        return self._modules[id(names)]

    def _taking(self, value: Any) -> tuple[Any, ...]:
        self.ready.append(value)
        return _ready, (len(self.ready) - 1,)


def _is_own(module: str | None) -> bool:
    file = location(sys.modules.get(module or "")) or ""
    return not (is_installed(module) or file.endswith(tuple(EXTENSION_SUFFIXES)))


def _blank_function(code: types.CodeType, ready: Any, names: int, cells: Any) -> Any:
    return types.FunctionType(code, ready(names), closure=cells)


def _fill_function(function: types.FunctionType, state: tuple[dict[str, Any], ...]) -> None:
    function.__globals__.update(state[0])
    _set(function, state[1])


def _set(owner: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(owner, name, value)
