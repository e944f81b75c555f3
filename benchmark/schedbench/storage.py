"""Where caches live, and writing files so that none is ever seen half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder for downloads and compiled code. It may not exist yet, or be read-only."""
    return Path(os.environ.get("SCHEDBENCH_CACHE_DIR") or platformdirs.user_cache_dir("schedbench"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place only if the block succeeds."""
    if path.exists() and not path.is_file():
        yield path  # Renaming over a device or a pipe, such as /dev/stdout, would destroy it.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Write atomically; text is UTF-8 with its newlines untouched."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
