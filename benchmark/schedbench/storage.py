"""Where caches live, and writing files so that none is ever seen half-written."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from schedbench.errors import SchedbenchError

_unfinished: set[Path] = set()


class WriteError(OSError):
    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


def cache_dir() -> Path:
    """The folder for downloads and compiled code. It may not exist yet, or be read-only."""
    return Path(os.environ.get("SCHEDBENCH_CACHE_DIR") or platformdirs.user_cache_dir("schedbench"))


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    seen = set()
    for path in filter(None, outputs):
        if path.is_dir():
            raise SchedbenchError(f"{path} is a folder. Name a file.")
        if path.is_file() and any(each.is_file() and path.samefile(each) for each in inputs):
            raise SchedbenchError(f"{path} is one of the inputs. Write to another file.")
        if path.resolve() in seen:
            raise SchedbenchError(f"{path} is named for two outputs. Give each its own file.")
        seen.add(path.resolve())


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
        _unfinished.add(scratch := path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}"))
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
            _unfinished.discard(scratch)


def write_file(path: Path, content: str | bytes) -> None:
    """Write atomically; text is UTF-8 with its newlines untouched."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for scratch in _unfinished.copy():
        with suppress(OSError):
            scratch.unlink()


def write_together(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are ready."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)
