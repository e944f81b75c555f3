"""What a table was made from, so that a paper can cite it."""

from collections.abc import Mapping

from schedbench import __version__

MADE_WITH = "Made with schedbench"
_DIGITS = 12


def made_from(hashes: Mapping[str, str]) -> str:
    """A sentence with the version, and the start of each input's hash."""
    listed = "; ".join(f"{name} {digest[:_DIGITS]}" for name, digest in hashes.items())
    inputs = f" The SHA-256 of each input, uncompressed, begins: {listed}." if listed else ""
    return f"{MADE_WITH} {__version__}.{inputs}"
