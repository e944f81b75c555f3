"""Loading FILE.py:NAME, so that no file's imports, state or random numbers reach another's."""

import ast
import hashlib
import inspect
import os
import random
import re
import runpy
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from schedbench.errors import SchedbenchError
from schedbench.plugins.copying import copy_of
from schedbench.plugins.fingerprint import fingerprint, is_installed, is_library_file, location

Function = Callable[..., Any]
Digests = dict[str, str | None]  # of files' contents, by path; None for a file that is not there
# What users' code may raise. Left alone, sys.exit() would end a command as if all were well.
FAILURES = (Exception, SystemExit)

_ADDRESS = re.compile(r"(?P<file>.*?\.py)(?::(?P<name>[^:()]*))?(?P<call>\(.*)?", re.DOTALL)
_METHODS = ("__call__", "predict", "decide", "_schedule")

# The import path and the global generators belong to the whole process.
_one_at_a_time = threading.RLock()
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)
_noted: ContextVar[Digests | None] = ContextVar("noted", default=None)


@dataclass(frozen=True, eq=False)
class FileFunction:
    """A function or a class as its file left it. In Python, each run gets a copy of its own."""

    function: Function
    name: str
    path: Path | None  # None on another machine
    files: Digests  # all that loading it read
    generators: tuple[Any, Any]
    params: Mapping[str, Any] = field(default_factory=dict)  # that `function` has been given

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    @property
    def _fingerprint(self) -> str:
        return fingerprint((self.function, self.generators))

    @contextmanager
    def afresh(self) -> Iterator[Function]:
        if self.path is None:
            with _isolated(None):
                set_generators(self.generators)
                yield copied({"": self.function})[""]
            return
        if changed := [file for file, old in self.files.items() if _digest(file) != old]:
            raise SchedbenchError(f"{changed[0]} changed while it was in use. Run this again.")
        with _isolated(self.path.parent):
            yield with_params(_execute(self.path, self.name, str(self.path)), self.params)


@contextmanager
def afresh(methods: Mapping[str, Any], copying: bool = True) -> Iterator[dict[str, Any]]:
    """The methods of one run, in the state in which they were given. That run leaves no trace.

    Those from the caller's program are copied together, so that they still share what they did.
    """
    files = {role: each for role, each in methods.items() if isinstance(each, FileFunction)}
    fresh = {role: each for role, each in methods.items() if role not in files}
    with ExitStack() as stack:
        if fresh and copying:
            stack.enter_context(_one_at_a_time)
            stack.callback(set_generators, generators())
            fresh = copied(fresh)
        yield fresh | {role: stack.enter_context(each.afresh()) for role, each in files.items()}


def copied(methods: dict[str, Any]) -> dict[str, Any]:
    try:
        return copy_of(methods)
    except FAILURES as error:
        raise SchedbenchError(
            f"Each run needs its own copy of {' and '.join(map(name_of, methods.values()))}, and "
            f"copying raised {describe_error(error)}. Give it as FILE.py:NAME instead."
        ) from error


def names_function(text: str) -> bool:
    """Whether `text` has the form FILE.py or FILE.py:NAME, with any parameters after it."""
    return bool(_ADDRESS.fullmatch(text))


def split_at_commas(text: str) -> list[str]:
    """Split at the commas that are not among a method's parameters."""
    return re.split(r",(?![^(]*\))", text)


def parts_of(text: str) -> tuple[str, str, dict[str, Any]]:
    """The file, the name and the parameters in FILE.py:NAME(KEY=VALUE, ...)."""
    file, name, call = cast(re.Match[str], _ADDRESS.fullmatch(text)).groups("")
    try:
        parsed: Any = ast.parse(f"f{call or '()'}", mode="eval").body
        if parsed.args or not isinstance(parsed.func, ast.Name):
            raise ValueError
        return file, name, {each.arg: ast.literal_eval(each.value) for each in parsed.keywords}
    except (SyntaxError, ValueError, AttributeError):
        raise SchedbenchError(
            f"Cannot read {call!r}. Write parameters as in my.py:score(patience=0.2, mode='wide')."
        ) from None


def load_function(text: str, default_name: str, folder: Path = Path()) -> FileFunction:
    """What FILE.py:NAME names; FILE.py alone means `default_name`."""
    file, name, params = parts_of(text)
    path, name = (folder / file).resolve(), name or default_name
    if not path.is_file():
        raise SchedbenchError(f"There is no file {file}. Give FILE.py:FUNCTION.")
    with files_read() as files, _isolated(path.parent):
        function, state = _execute(path, name, file), generators()
    return with_params(FileFunction(function, name, path, files, state), params)


def parameters_of(method: Any) -> dict[str, Any]:
    """A method's arguments that have defaults, with those defaults."""
    method = method.function if isinstance(method, FileFunction) else method
    try:
        every = inspect.signature(getattr(method, "py_func", method)).parameters
    except (TypeError, ValueError):
        return {}
    return {name: each.default for name, each in every.items() if each.default is not each.empty}


def with_params(method: Any, params: Mapping[str, Any]) -> Any:
    """A function gets new defaults, and so is as easy to compile and to reason about as before."""
    if not params:
        return method
    known = parameters_of(method)
    if unknown := [name for name in params if name not in known]:
        raise SchedbenchError(
            f"{name_of(method)} has no parameter {unknown[0]!r}. It has: "
            f"{', '.join(known) or 'none, as no argument of it has a default'}."
        )
    if isinstance(method, FileFunction):
        function = with_params(method.function, params)
        return replace(method, function=function, params={**method.params, **params})
    if not isinstance(method := getattr(method, "py_func", method), types.FunctionType):
        return partial(method, **params)
    values, by_keyword = {**known, **params}, method.__kwdefaults__ or {}
    defaults = tuple(value for name, value in values.items() if name not in by_keyword)
    code, cells = method.__code__, method.__closure__
    changed = types.FunctionType(code, method.__globals__, method.__name__, defaults, cells)
    changed.__kwdefaults__ = {name: values[name] for name in by_keyword}
    changed.__qualname__ = f"<with parameters>.{method.__name__}"  # so it is never found by name
    return changed


def name_of(method: Any) -> str:
    if isinstance(method, FileFunction):
        return f"{method.path.name}:{method.name}" if method.path else method.name
    if isinstance(method, partial):
        return name_of(method.func)
    return getattr(method, "__name__", type(method).__name__)


@contextmanager
def files_read() -> Iterator[Digests]:
    """Collect the files that users' code reads during the block, on this thread."""
    files: Digests = {}
    token = _noted.set(files)
    try:
        yield files
    finally:
        _noted.reset(token)


def digests_of(files: Iterable[str]) -> Digests:
    return {file: _digest(file) for file in sorted(files)}


def generators() -> tuple[Any, Any]:
    """The state of the global generators of Python and numpy."""
    return random.getstate(), np.random.get_state()  # noqa: NPY002


def set_generators(state: tuple[Any, Any]) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])  # noqa: NPY002


def describe_error(error: BaseException) -> str:
    """An error's type and message, with the last line of a user's code that it passed."""
    frames = [at for at in traceback.extract_tb(error.__traceback__) if _is_own(at.filename)]
    kind = "" if isinstance(error, SchedbenchError) else f"{type(error).__name__}: "
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    if isinstance(error, SystemExit):
        asked = f"sys.exit({'' if error.code is None else repr(error.code)})"
        return f"{kind}{asked} would end the whole program, so return an answer instead{place}"
    return f"{kind}{str(error).removesuffix('.')}{place}"


def place_of(method: Any) -> str:
    """The file and line where a method is defined, to follow its name in a message."""
    code = getattr(getattr(method, "function", method), "__code__", None)
    return f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""


def _is_own(file: str) -> bool:
    return not (is_library_file(file) or file.startswith("<frozen"))


def _execute(path: Path, name: str, shown: str) -> Function:
    try:
        namespace = runpy.run_path(str(path), run_name=f"schedbench_user_{path.stem}")
    except FAILURES as error:
        problem = describe_error(error)
        raise SchedbenchError(f"Loading {shown} failed: {problem}") from error
    if not any(hasattr(namespace.get(name), method) for method in _METHODS):
        defined = ", ".join(
            k for k, v in namespace.items() if inspect.isfunction(v) or inspect.isclass(v)
        )
        raise SchedbenchError(f"{shown} has no function {name!r}. It has: {defined or 'none'}.")
    return namespace[name]


@contextmanager
def _isolated(folder: Path | None) -> Iterator[None]:
    """Run the block as a script of its own, with seeded generators, and then undo all of it."""
    _listen_for_files()
    with _one_at_a_time:
        before = list(sys.path), sys.dont_write_bytecode, generators()
        hidden = {name: sys.modules.pop(name) for name in _namesakes(folder)}
        known, opened = set(sys.modules), set[str]()
        token = _opened.set(opened)
        sys.path[:0] = [str(folder)] if folder else []
        sys.dont_write_bytecode = True  # Bytecode outlives an edit made within the same second.
        set_generators((random.Random(0).getstate(), np.random.RandomState(0).get_state()))
        try:
            yield
        finally:
            _opened.reset(token)
            added = {Path(entry).resolve() for entry in sys.path if entry not in before[0]}
            for name, file in _own_modules(sys.modules.keys() - known).items():
                opened.add(str(file))
                if not added.isdisjoint(file.parents) or folder in file.parents:
                    del sys.modules[name]
            sys.modules.update(hidden)
            sys.path[:], sys.dont_write_bytecode = before[:2]
            set_generators(before[2])
            if (noted := _noted.get()) is not None:
                noted |= digests_of(opened)


def _own_modules(names: Iterable[str]) -> dict[str, Path]:
    files = {name: location(sys.modules.get(name)) for name in names if not is_installed(name)}
    return {name: Path(file).resolve() for name, file in files.items() if file}


def _namesakes(folder: Path | None) -> list[str]:
    """Modules of the user's from elsewhere, which would stand in for the folder's own."""
    if folder is None:
        return []
    offered = {path.stem for path in folder.glob("*.py")} - {"__main__"}
    offered |= {path.parent.name for path in folder.glob("*/__init__.py")}
    names = [name for name in list(sys.modules) if name.partition(".")[0] in offered]
    return [
        name
        for name, file in _own_modules(names).items()
        if not any(file.is_relative_to(folder / (name.partition(".")[0] + e)) for e in ("", ".py"))
    ]


@cache
def _listen_for_files() -> None:
    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _opened.get()) is not None:
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_CREAT):
                path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 (resolving opens files)
                system = path.startswith(("/proc/", "/sys/"))
                if not (system or is_library_file(path) or path.endswith(".pyc")):
                    opened.add(path)

    sys.addaudithook(listen)


def _digest(file: str) -> str | None:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return None
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def files_named(methods: Iterable[object]) -> list[Path]:
    """The files that methods are read from, for those that are given as text or as paths."""
    texts = [os.fspath(each) for each in methods if isinstance(each, str | os.PathLike)]
    return [Path(parts_of(text)[0] if names_function(text) else text) for text in texts]
