"""Read a log's text in bounded blocks, however it was compressed or encoded."""

import hashlib
import io
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from schedbench.errors import SchedbenchError

MAX_BYTES = 4 * 2**30  # decompressed
MAX_LINES = 60_000_000
MAX_LINE_LENGTH = 100_000
BLOCK_SIZE = 2**20

_BYTE_ORDER_MARK = "\ufeff"  # Joined files have one at each seam.
_NARROW, _WIDE = ["utf_8", "latin_1"], ["utf_16", "utf_16_le", "utf_16_be"]


class Block(NamedTuple):
    """Whole lines, without their endings."""

    first_line: int  # counted from 1
    lines: list[str]

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, self.first_line)


def line_error(path: Path | str, line: int, problem: str) -> SchedbenchError:
    return SchedbenchError(f"{path}, line {line}: {problem}")


def excerpt(text: str) -> str:
    """Quote a file's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def read_chunks(path: Path) -> Generator[str, None, None]:
    """The text, in parts that end with a line unless that line is past the limit."""
    with _decompressed(path) as stream:
        text, lines = io.TextIOWrapper(stream, _encoding(stream), errors="backslashreplace"), 0
        while chunk := text.read(BLOCK_SIZE):
            chunk = (chunk + text.readline(MAX_LINE_LENGTH + 1)).replace(_BYTE_ORDER_MARK, "")
            yield chunk
            if (lines := lines + chunk.count("\n")) > MAX_LINES:
                raise _too_large(path, f"{MAX_LINES:,} lines")


def read_blocks(path: Path, chunks: Iterable[str] | None = None) -> Iterator[Block]:
    first_line = 1
    for chunk in read_chunks(path) if chunks is None else chunks:
        # Blank lines are only counted, so that a flood of them is soon refused.
        if chunk and not chunk.isspace():
            block = Block(first_line, chunk.removesuffix("\n").split("\n"))
            _check_line_length(path, block)
            yield block
        first_line += chunk.count("\n")


def text_sha256(path: Path) -> str:
    """The hash of the decompressed bytes, which is the same for every recompressed copy."""
    with _decompressed(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _encoding(stream: io.BufferedReader) -> str:
    import charset_normalizer  # This and xopen are not needed for a log that was read before.

    sample = stream.peek()
    # End on a line break, at an even length, so that no character is cut in two.
    end = sample.rfind(b"\n", 1) if len(sample) == BLOCK_SIZE else len(sample)
    # A log is mostly digits and punctuation, which pass for noise or for UTF-16 unless the
    # choices are narrowed. Latin-1 always fits.
    choices, sample = _WIDE + _NARROW if b"\0" in sample else _NARROW, sample[: end + end % 2]
    return charset_normalizer.from_bytes(sample, cp_isolation=choices, threshold=10)[0].encoding


def _check_line_length(path: Path, block: Block) -> None:
    if max(map(len, block.lines)) > MAX_LINE_LENGTH:
        line = next(number for number, text in block.numbered() if len(text) > MAX_LINE_LENGTH)
        raise line_error(
            path,
            line,
            f"longer than the limit of {MAX_LINE_LENGTH:,} characters. "
            "Check that this is a log with one job on each line.",
        )


def _too_large(path: Path, limit: str) -> SchedbenchError:
    return SchedbenchError(f"{path} is past the limit of {limit}. Split it by date.")


@contextmanager
def _decompressed(path: Path) -> Iterator[io.BufferedReader]:
    from xopen import xopen

    try:
        file = path.open("rb")
    except OSError as error:
        raise SchedbenchError(
            f"Cannot read {path}: {error.strerror}. Give the path of a readable log file."
        ) from None
    # Given no name to go by, xopen goes by the content: mirrors serve plain text as .gz.
    with file, open(file.fileno(), "rb", closefd=False) as nameless:
        _check_size(path, path.stat().st_size)
        yield io.BufferedReader(_Guarded(xopen(nameless, "rb", threads=0), path), BLOCK_SIZE)


class _Guarded(io.RawIOBase):
    """A stream that stops at the size limit, and explains a broken archive."""

    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path, self._size = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except Exception as error:  # Each decompressor has errors of its own.
            raise SchedbenchError(
                f"{self._path} is cut off or damaged ({error}). Download or copy it again."
            ) from None
        self._size += count
        _check_size(self._path, self._size)
        return count


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise _too_large(path, f"{MAX_BYTES:,} bytes of text")
