"""A sweep's finished answers on disk: a header line, then a line of JSON for each."""

import json
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.errors import SchedbenchError, too_new
from schedbench.plugins.files import Digests, digests_of
from schedbench.storage import write_file, writing

FORMAT_VERSION = 1
_HEADER_KEY = "schedbench_journal"
_LONGEST_HEADER = 200


class Journal:
    """Lines are only ever appended, so whatever stops a sweep can tear only the last."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.answers: dict[str, Any] = {}
        if not path.exists() or (path.is_file() and path.stat().st_size == 0):
            write_file(path, json.dumps({_HEADER_KEY: FORMAT_VERSION}) + "\n")
        self._check_header()
        line, now = b"", cache(digests_of)
        with path.open("r+b") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError, AttributeError):  # Redo it.
                    entry = json.loads(line)
                    files = entry.get("files", {})
                    if now(tuple(files)) == files:
                        self.answers[entry["key"]] = _decoded(entry["answer"])
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def add(self, key: str, answer: Any, files: Digests) -> None:
        """The answer holds only while `files`, which users' code read for it, stay the same."""
        entry = {"key": key, "answer": _encoded(answer)} | ({"files": files} if files else {})
        with self._lock, writing(self._path), self._path.open("ab") as file:
            file.write(f"{json.dumps(entry)}\n".encode())

    def _check_header(self) -> None:
        version = None
        if self._path.is_file():
            with self._path.open("rb") as file, suppress(ValueError, LookupError, TypeError):
                version = int(json.loads(file.readline(_LONGEST_HEADER))[_HEADER_KEY])
        if version is None:
            raise SchedbenchError(
                f"{self._path} is not a sweep's journal, and was left as it is. Give another path."
            )
        if version > FORMAT_VERSION:
            raise too_new(self._path, version, FORMAT_VERSION)


def _encoded(value: Any) -> Any:
    """Tagged wherever JSON would give back another type, so a resumed answer equals a fresh one."""
    match value:
        case np.ndarray():
            return {"array": value.tolist(), "dtype": value.dtype.str}
        case np.generic():
            return value.item()
        case dict():
            return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
        case list():
            return [_encoded(item) for item in value]
        case tuple() if type(value) is tuple:
            return {"tuple": [_encoded(item) for item in value]}
        case None | int() | float() | str():
            return value
    raise SchedbenchError(
        f"A journal cannot keep a {type(value).__name__}. Return numbers, text and arrays, or "
        "plain lists, tuples and dictionaries of them."
    )


def _decoded(value: Any) -> Any:
    match value:
        case {"array": items, "dtype": dtype}:
            return np.array(items, dtype)
        case {"dict": pairs}:
            return {_decoded(key): _decoded(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(_decoded, items))
        case list():
            return list(map(_decoded, value))
    return value
