"""Reading the tables in expected/, which came from outside this project."""

import csv
from pathlib import Path

import pytest

EXPECTED = Path(__file__).with_name("expected")


def table(name):
    return list(csv.DictReader((EXPECTED / name).read_text("utf-8-sig").splitlines()))


def rows(name, *keys):
    """For `parametrize`: each row, named by those of its columns."""
    return [pytest.param(row, id="/".join(row[key] for key in keys)) for row in table(name)]


def printed(text):
    """Equal to a published number, to one unit of its last digit."""
    return pytest.approx(float(text), rel=0, abs=10.0 ** -len(text.partition(".")[2]))
