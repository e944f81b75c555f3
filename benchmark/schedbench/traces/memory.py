"""Logs that have been read before, kept as arrays in the cache folder.

An entry is named by a hash of the file's bytes, of how it was read and of the code that read it,
so none can go stale. The cache is only ever a help: what cannot be read or written is passed over.
"""

import hashlib
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from schedbench.storage import cache_dir, replacing, write_file
from schedbench.traces.log import Log
from schedbench.traces.text import text_sha256

SIZES = range(100_000, 200_000_000)  # of files, in bytes, that are worth an entry
ROOM = 500_000_000  # bytes for all entries; those that were used longest ago go first
_FACTS = "facts"


def recalled(path: Path, how: object, read: Callable[[], Log]) -> Log:
    """What `read` gives, which must depend only on the file and on the repr of `how`."""
    about = f"{path} {how!r} {_code_digest()}"
    if not (entry := _entry(path, about, ".npz")):
        return read()
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        log = _load(entry, path)
        entry.touch()
        return log
    log = read()
    if entry == _entry(path, about, ".npz"):  # It may have grown meanwhile.
        with suppress(OSError):
            _save(entry, log)
            _make_room(entry.parent)
    return log


def text_hash(path: Path, expected: str) -> str:
    """The hash of the file's text, which need not be unpacked if it was `expected` before."""
    entry = _entry(path, expected, ".sound")
    if entry and entry.exists():
        return expected
    if (digest := text_sha256(path)) == expected and entry:
        with suppress(OSError):
            write_file(entry, "")
    return digest


def _entry(path: Path, about: str, suffix: str) -> Path | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size in SIZES:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            digest.update(about.encode(errors="backslashreplace"))
            return cache_dir() / "logs" / f"{digest.hexdigest()[:32]}{suffix}"
    return None


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()


def _save(entry: Path, log: Log) -> None:
    facts = {f.name: getattr(log, f.name) for f in fields(Log) if f.name not in ("columns", "path")}
    arrays = {_FACTS: np.array(json.dumps(facts, default=int))}
    for name, column in log.columns.items():
        small = np.array_equal(narrow := column.astype(np.int32), column)
        arrays[name] = narrow if small else column
    with replacing(entry) as scratch:
        scratch.chmod(0o600)  # A log may be private.
        np.savez(scratch, **arrays)  # type: ignore[arg-type]


def _load(entry: Path, path: Path) -> Log:
    """The archive's own checksums show any damage."""
    with np.load(entry) as arrays:
        facts = json.loads(arrays[_FACTS].item())
        columns = {name: arrays[name].astype(np.int64) for name in arrays if name != _FACTS}
    for name in (name for name in facts if name.endswith("_names")):
        facts[name] = {int(number): text for number, text in facts[name].items()}
    return Log(**facts | {"notes": tuple(facts["notes"])}, columns=columns, path=path)


def _make_room(folder: Path) -> None:
    entries = sorted(folder.glob("[!.]*.npz"), key=lambda each: -each.stat().st_mtime)
    sizes = np.cumsum([each.stat().st_size for each in entries])
    for entry in entries[np.searchsorted(sizes, ROOM, "right") :]:
        entry.unlink()
