"""Logs that have been read before, kept as arrays in the cache folder.

An entry is named by a hash of the file's bytes, of how it was read and of the code that read it,
so none can go stale. The cache is only ever a help: what cannot be read or written is passed over.
"""

import hashlib
import io
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import diskcache
import numpy as np

from schedbench.storage import cache_dir
from schedbench.traces.log import Log
from schedbench.traces.text import text_sha256

SIZES = range(100_000, 200_000_000)  # of files, in bytes, that are worth an entry
ROOM = 500_000_000  # bytes for all entries; those that were used longest ago go first
_FACTS = "facts"


def recalled(path: Path, how: object, read: Callable[[], Log]) -> Log:
    """What `read` gives, which must depend only on the file and on the repr of `how`."""
    about = f"{path} {how!r} {_code_digest()}"
    if not (key := _key(path, about)):
        return read()
    with suppress(Exception), _entries() as entries:
        return _unpacked(entries[key], path)
    log = read()
    if key == _key(path, about):  # It may have grown meanwhile.
        with suppress(Exception), _entries() as entries:
            entries[key] = _packed(log)
    return log


def text_hash(path: Path, expected: str) -> str:
    """The hash of the file's text, which need not be unpacked if it was `expected` before."""
    if not (key := _key(path, expected)):
        return text_sha256(path)
    with suppress(Exception), _entries() as entries:
        if key in entries:
            return expected
    if (digest := text_sha256(path)) == expected:
        with suppress(Exception), _entries() as entries:
            entries[key] = b""
    return digest


def _entries() -> Any:
    (folder := cache_dir() / "parsed").mkdir(0o700, True, True)  # A log may be private.
    return diskcache.Cache(folder, 1, size_limit=ROOM, eviction_policy="least-recently-used")


def _key(path: Path, about: str) -> str | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size in SIZES:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            digest.update(about.encode(errors="backslashreplace"))
            return digest.hexdigest()
    return None


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()


def _packed(log: Log) -> bytes:
    facts = {f.name: getattr(log, f.name) for f in fields(Log) if f.name not in ("columns", "path")}
    arrays = {_FACTS: np.array(json.dumps(facts, default=int))}
    for name, column in log.columns.items():
        small = np.array_equal(narrow := column.astype(np.int32), column)
        arrays[name] = narrow if small else column
    np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def _unpacked(entry: bytes, path: Path) -> Log:
    """The archive's own checksums show any damage."""
    with np.load(io.BytesIO(entry)) as arrays:
        facts = json.loads(arrays[_FACTS].item())
        columns = {name: arrays[name].astype(np.int64) for name in arrays if name != _FACTS}
    for name in (name for name in facts if name.endswith("_names")):
        facts[name] = {int(number): text for number, text in facts[name].items()}
    return Log(**facts | {"notes": tuple(facts["notes"])}, columns=columns, path=path)
