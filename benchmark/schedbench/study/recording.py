"""Accepting measurements as a study's records. Nothing else writes to suites/recorded/."""

from collections import Counter

from schedbench.console import progress
from schedbench.errors import SchedbenchError
from schedbench.study.case import Case, Result, Results
from schedbench.study.gate import contradictions, departures, other_training
from schedbench.study.measuring import measuring
from schedbench.study.records import (
    DRIFT,
    RECORDS,
    UNRECORDED,
    as_shown,
    read_results,
    record_of,
    with_drift,
    write_results,
)
from schedbench.study.report import write_reports
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError

UNWANTED = "no longer in params.yaml"


def record(study: Study, match: str = "", prune: bool = False) -> Counter[str]:
    """Record the cases whose SUITE/ID contains `match`, and count what became of them."""
    cases = [c for c in study.every_case if match.lower() in f"{c.suite}/{c.id}".lower()]
    if not (cases or (prune and not match)):
        raise SchedbenchError(f"No case of params.yaml matches {match!r}.")
    read_results(study.root / RECORDS)  # A damaged file is refused before the long wait.
    measured = _measure(cases)
    with study.in_turn():  # The records are read only now, as another run may have added some.
        records, drift = read_results(study.root / RECORDS), read_results(study.root / DRIFT)
        earlier = read_results(study.root / UNRECORDED)
        drawn = with_drift(records, drift) if match and not earlier else None
        outcomes = Counter(_accept(case, result, records) for case, result in measured.items())
        outcomes["left alone for want of a trace"] = len(cases) - len(measured)
        wanted = {kept.key: kept for c in study.every_case if (kept := record_of(c, records))}
        outcomes["dropped" if prune else UNWANTED] = len(records) - len(wanted)
        records = wanted if prune else records
        write_results(study.root / RECORDS, records.values())
        recorded = {each.key for each in measured.values()}
        unsettled = (drift.keys() & records.keys()) - recorded
        write_results(study.root / DRIFT, (drift[key] for key in unsettled))
        write_results(study.root / UNRECORDED, (earlier[k] for k in earlier.keys() - recorded))
        write_reports(study, drawn)
    return +outcomes


def _measure(cases: list[Case]) -> dict[Case, Result]:
    """Measure all the cases but those whose trace is missing."""
    measured = {}
    with measuring(cases) as futures, progress("Measuring", len(cases)) as advance:
        for case, future in futures.items():
            advance(1)
            try:
                measured[case] = future.result().result
            except DamagedTraceError as error:
                raise SchedbenchError(f"Nothing was recorded: {error}") from None
            except MissingTraceError:
                continue
            if found := contradictions(case, measured[case]):
                raise SchedbenchError(
                    f"Nothing was recorded: {case.id} contradicts an outside value. {found[0]}."
                )
    return measured


def _accept(case: Case, result: Result, records: Results) -> str:
    """Put the result among the records, unless they hold it whole already."""
    old = record_of(case, records)
    moves = departures(old, result) if old else []
    same = old is not None and not moves
    if not same and (found := other_training(result)):
        raise SchedbenchError(
            f"Nothing was recorded: {case.id} has a model from another training "
            f"({found[0]}). Run `dvc repro`."
        )
    records[result.key] = as_shown(old, case) if old and same and not old.excused else result
    if moves and all(move.recorded is None for move in moves):
        return "unchanged but for added values"
    return "new" if old is None else "unchanged" if same else "changed"
