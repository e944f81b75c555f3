"""The suites. Each module has a function `cases(study)`."""

from dataclasses import replace
from importlib import import_module

from schedbench.errors import SchedbenchError
from schedbench.study.case import Case
from schedbench.study.study import Study

SUITES = ("batch", "rlscheduler", "sc15", "simulators", "learning", "placement", "dispatch")


def cases_of(study: Study, suite: str) -> list[Case]:
    """A case that params.yaml asks for twice is given once."""
    cases: dict[str, Case] = {}
    for case in import_module(f"{__name__}.{suite}").cases(study):
        case = replace(case, needs_record=study.is_pinned(case.config.get("trace", "")))
        if cases.setdefault(case.id, case).config != case.config:
            raise SchedbenchError(f"Two different {suite} cases are both called {case.id}.")
    return list(cases.values())
