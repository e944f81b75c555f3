"""The error that stands for a user's mistake, and the checks that raise it most often."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


class SchedbenchError(ValueError):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


def check_choice(what: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SchedbenchError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def check_count(what: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise SchedbenchError(
            f"{what} must be a whole number from {least} to {most:,}, not {value!r}."
        )


def too_new(file: object, version: int, newest: int) -> SchedbenchError:
    problem = f"{file} has format {version}, and this release reads up to {newest}."
    return SchedbenchError(f"{problem} Upgrade schedbench.")
