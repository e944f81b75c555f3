"""Reading the values that came from outside this project."""

import csv

from schedbench.errors import SchedbenchError
from schedbench.study.case import Expected
from schedbench.study.study import Study

FOLDER = "suites/expected"


def rows_of(study: Study, name: str) -> list[dict[str, str]]:
    path = study.root / FOLDER / name
    if not path.is_file():
        raise SchedbenchError(f"params.yaml asks for a reproduction that needs {path}. Restore it.")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_printed(text: str) -> Expected:
    """A number that must match to one unit of its last digit."""
    return Expected(float(text), 10.0 ** -len(text.partition(".")[2]))
