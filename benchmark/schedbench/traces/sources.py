"""Find a trace's file: in the user's folders, then the cache, then at its URLs."""

import difflib
import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.host import is_offline
from schedbench.storage import WriteError, cache_dir, replacing, write_file
from schedbench.traces.catalogue import Entry, catalogue, inputs
from schedbench.traces.formats import read_log
from schedbench.traces.memory import text_hash
from schedbench.traces.synthetic import SYNTHETIC, synthetic_log
from schedbench.traces.text import text_sha256

SUFFIXES = [kind + end for kind in (".swf", ".csv", ".log") for end in (".gz", "", ".bz2", ".xz")]


class MissingTraceError(SchedbenchError):
    """A trace is not on disk and cannot be fetched. The message says how to supply it."""


class DamagedTraceError(MissingTraceError):
    """The only copies at hand are not the catalogued log."""


class Copy(NamedTuple):
    path: Path | None  # None for the built-in workload
    text_sha256: str


def fetch_trace(source: str | os.PathLike[str]) -> Copy:
    """A trace's file and the hash of its text, after downloading it if need be."""
    if source == SYNTHETIC:
        jobs = b"".join(c.astype("<i8").tobytes() for c in synthetic_log().columns.values())
        return Copy(None, hashlib.sha256(jobs).hexdigest())
    if entry := _entry(source):
        return Copy(*_fetch(entry))
    path = locate(source)
    return Copy(path, text_sha256(path))


def locate(source: str | os.PathLike[str]) -> Path:
    """The file of a catalogue name, a path, or a name in the user's folders."""
    if entry := _entry(source):
        return _fetch(entry)[0]
    name = os.fspath(source)
    # os.path answers for any string, where pathlib raises on a long name or an unknown ~user.
    for path in (os.path.expanduser(name), *map(str, _user_files(name))):  # noqa: PTH111
        if os.path.exists(path):  # noqa: PTH110
            return Path(path)
    raise MissingTraceError(
        f"{name!r} is neither a file nor a known trace.{suggestion(name)} "
        "Check the path, or see the names with `schedbench traces`."
    )


def _entry(source: str | os.PathLike[str]) -> Entry | None:
    return (catalogue().get(source) or inputs().get(source)) if isinstance(source, str) else None


def suggestion(name: str) -> str:
    """A sentence that offers the known names nearest to a mistyped one, if there are any."""
    names = {known.lower(): known for known in (SYNTHETIC, *catalogue())}
    close = [known for known in names if known.startswith(name.lower())]
    close = close or difflib.get_close_matches(name.lower(), names, n=1)
    return f" Did you mean {' or '.join(names[known] for known in close[:3])}?" if close else ""


def on_disk(entry: Entry, problems: list[str]) -> tuple[Path, str] | None:
    """The first sound copy and its hash. What is wrong with any before it goes to `problems`."""
    for path in _user_files(entry.name, entry.file_name):
        try:
            return path, verify(entry, path)
        except SchedbenchError as error:
            problems.append(
                f"{error} This damaged copy was left alone; give its path to use it as it is."
            )
    if (path := _cached(entry)).exists() and _is_vouched_for(entry, path):
        if digest := _intact(entry, path):
            return path, digest
        problems.append(f"The cached copy, {path}, is damaged.")
    return None


def _user_folders() -> list[Path]:
    listed = os.environ.get("SCHEDBENCH_TRACE_DIR", "").split(os.pathsep)
    return [*(Path(folder).expanduser() for folder in listed if folder), cache_dir() / "traces"]


def _user_files(name: str, *other_file_names: str) -> Iterator[Path]:
    file_names = dict.fromkeys([*(name + suffix for suffix in SUFFIXES), *other_file_names])
    paths = (folder / file_name for folder in _user_folders() for file_name in file_names)
    return filter(os.path.isfile, paths)


def _fetch(entry: Entry) -> tuple[Path, str]:
    problems: list[str] = []
    found, damaged = on_disk(entry, problems), bool(problems)
    if (found := found or _download(entry, problems)) is None:
        reasons = "".join(f"\n  {problem}" for problem in problems)
        renamed = f" as {entry.saved_as}" if entry.saved_as else ""
        raise (DamagedTraceError if damaged else MissingTraceError)(
            f"{entry.name} is {'damaged' if damaged else 'not available'}. "
            f"Save {entry.urls[0]} into {_user_folders()[0]}{renamed}, "
            f"or set SCHEDBENCH_TRACE_DIR to a folder that holds it.{reasons}"
        )
    for problem in problems:
        note(f"{entry.name}: {problem}")
    if not entry.text_sha256:
        note(f"{entry.name} has no pinned checksum. The sha256 of this copy's text is {found[1]}.")
    return found


def _download(entry: Entry, problems: list[str]) -> tuple[Path, str] | None:
    if is_offline():
        problems.append("SCHEDBENCH_OFFLINE is set, so no download was tried.")
        return None
    try:
        return _download_to(_cached(entry), entry, problems)
    except WriteError as error:
        note(f"{error} Carrying on without the cache; SCHEDBENCH_CACHE_DIR names another folder.")
    return _download_to(Path(_temporary_folder().name, entry.file_name), entry, problems)


@cache
def _temporary_folder() -> "TemporaryDirectory[str]":
    return TemporaryDirectory(prefix="schedbench-")


def _download_to(path: Path, entry: Entry, problems: list[str]) -> tuple[Path, str] | None:
    from schedbench.traces.download import download

    for url in entry.urls:
        try:
            with replacing(path) as scratch:
                end_is_marked = download(url, scratch, entry.name)
                digest = verify(entry, scratch, parse_all=True)
                if not (end_is_marked or entry.text_sha256):
                    _check_compressed(scratch, digest)
                write_file(_receipt(path), digest)
                if not entry.text_sha256:
                    write_file(_origin(path), url)
            return path, digest
        except SchedbenchError as error:
            problems.append(f"{url}: {str(error).replace(str(scratch), 'the answer')}")
    return None


def _check_compressed(path: Path, text_digest: str) -> None:
    """Every compressed format marks its own end."""
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == text_digest:
            raise SchedbenchError(
                "the answer is plain text with no length, and the log has no checksum, so it may "
                "have been cut off."
            )


def _cached(entry: Entry) -> Path:
    return cache_dir() / "downloads" / entry.file_name


def _receipt(path: Path) -> Path:
    """Holds the hash that a download arrived with, so that later damage shows."""
    return path.with_name(f"{path.name}.sha256")


def _origin(path: Path) -> Path:
    return path.with_name(f"{path.name}.url")


def _is_vouched_for(entry: Entry, path: Path) -> bool:
    """Whether a download with no checksum came from an address that the catalogue still lists."""
    origin = _origin(path)
    url = origin.read_text("ascii", "replace") if origin.is_file() else ""
    return bool(entry.text_sha256) or url in entry.urls


def _intact(entry: Entry, path: Path) -> str | None:
    try:
        expected = entry.text_sha256 or _receipt(path).read_text("ascii", "replace")
        return expected if text_hash(path, expected) == expected else None
    except (SchedbenchError, OSError):
        return None


def verify(entry: Entry, path: Path, *, parse_all: bool = False) -> str:
    """Return the text's hash. With no checksum to go by, the file must at least be well-formed."""
    digest = text_hash(path, entry.text_sha256) if entry.text_sha256 else text_sha256(path)
    if digest != entry.text_sha256:
        if entry.name not in inputs() or ".swf" in entry.file_name:
            # For a wrong file, "this is an HTML page" says more than "the checksum differs".
            read_log(path, entry.reading, whole=parse_all)
        if entry.text_sha256:
            raise SchedbenchError(
                f"{path} has the wrong checksum: its text's sha256 is {digest}, "
                f"not {entry.text_sha256}."
            )
    return digest
