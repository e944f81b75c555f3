"""Check that a file is the catalogued log that its name claims."""

from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.traces.catalogue import Entry
from schedbench.traces.formats import read_log
from schedbench.traces.text import text_sha256


def verify(entry: Entry, path: Path, *, parse_all: bool = False) -> str:
    """Return the text's hash. With no checksum to go by, the file must at least be well-formed."""
    digest = text_sha256(path)
    if digest != entry.text_sha256:
        # For a wrong file, "this is an HTML page" says more than "the checksum differs".
        read_log(path, max_blocks=None if parse_all else 1)
        if entry.text_sha256:
            raise SchedbenchError(
                f"{path} has the wrong checksum: its text's sha256 is {digest}, "
                f"not {entry.text_sha256}."
            )
    return digest
