"""Where caches live, and writing files so that none is ever seen half-written."""

import fcntl
import glob
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from schedbench.errors import SchedbenchError

_TAG = 12  # hexadecimal digits that start the name of a scratch file
_unfinished: set[Path] = set()


class WriteError(OSError):
    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


def cache_dir() -> Path:
    """The folder for downloads and compiled code. It may not exist yet, or be read-only."""
    return Path(os.environ.get("SCHEDBENCH_CACHE_DIR") or platformdirs.user_cache_dir("schedbench"))


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse a file that a user names, if writing it would fail or would destroy something."""
    seen = set()
    for path in filter(None, outputs):
        if path.is_dir():
            raise SchedbenchError(f"{path} is a folder. Name a file.")
        if path.is_file() and any(each.is_file() and path.samefile(each) for each in inputs):
            raise SchedbenchError(f"{path} is one of the inputs. Write to another file.")
        if path.resolve() in seen:
            raise SchedbenchError(f"{path} is named for two outputs. Give each its own file.")
        seen.add(path.resolve())
        if path.is_file() or not path.exists():
            _check_writable(path)


def _check_writable(path: Path) -> None:
    folder = next(each for each in path.resolve().parents if each.exists())
    if not folder.is_dir():
        raise SchedbenchError(f"Cannot write {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise SchedbenchError(f"Cannot write {path}: the folder {folder} is read-only.")
    # A file is replaced by renaming, which heeds only its folder's permissions.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise SchedbenchError(f"{path} is read-only. Write to another file, or make it writable.")


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Name `path` in an error of the system's, which names no file or only a scratch one."""
    try:
        yield
    except (WriteError, BrokenPipeError):
        raise
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place only if the block succeeds."""
    with writing(path):
        if path.exists() and not path.is_file():
            yield path  # Renaming over a device or a pipe, such as /dev/stdout, would destroy it.
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path)
        _unfinished.add(scratch := path.with_name(f".{uuid.uuid4().hex[:_TAG]}.{path.name}"))
        try:
            with _locked(scratch, 0o600 if path.exists() else 0o666):
                yield scratch
                if path.exists():
                    _copy_permissions(path, scratch)
                scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
            _unfinished.discard(scratch)


@contextmanager
def in_turn(lock: Path) -> Iterator[None]:
    """Run the block while no other process is in a block with the same `lock` file."""
    with ExitStack() as stack:
        with writing(lock):
            lock.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(lock, 0o666))
        yield


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
        with suppress(OSError):  # Some cluster file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _remove_abandoned(path: Path) -> None:
    """Delete the scratch files of `path` that killed processes left, which nobody has locked."""
    for scratch in path.parent.glob(f".{'[0-9a-f]' * _TAG}.{glob.escape(path.name)}"):
        with suppress(OSError), scratch.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            scratch.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Make sure that nobody can read the new file who could not read the old one."""
    shutil.copystat(old, new)  # with any access control list
    os.utime(new)
    status = old.stat()
    try:
        os.chown(new, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    except OSError:
        new.chmod(status.st_mode & ~stat.S_IRWXG)


def write_file(path: Path, content: str | bytes) -> None:
    """Write atomically; text is UTF-8 with its newlines untouched."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_unfinished() -> None:
    """Delete the scratch files, in a process that is about to end without unwinding."""
    for scratch in _unfinished.copy():
        with suppress(OSError):
            scratch.unlink()


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write several files. None is replaced until all are ready."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)
