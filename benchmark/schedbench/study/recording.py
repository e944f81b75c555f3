"""Accepting measurements as the records. Nothing else writes to suites/recorded/."""

from collections import Counter

from schedbench.console import note_once, progress
from schedbench.errors import SchedbenchError
from schedbench.study.evaluation import measuring
from schedbench.study.gate import binding, contradictions, differences, faults
from schedbench.study.records import DRIFT, RECORDS, read_results, record_of, write_results
from schedbench.study.study import Study
from schedbench.study.suites import SUITES, cases_of
from schedbench.traces.sources import DamagedTraceError, MissingTraceError


def record(study: Study, match: str = "", prune: bool = False) -> Counter[str]:
    """Measure and record the cases whose SUITE/ID contains `match`. Returns what became of them."""
    every_case = [case for suite in SUITES for case in cases_of(study, suite)]
    cases = [case for case in every_case if match.lower() in f"{case.suite}/{case.id}".lower()]
    if not cases:
        raise SchedbenchError(f"No case of params.yaml matches {match!r}.")
    records, drift = read_results(study.root / RECORDS), read_results(study.root / DRIFT)
    outcomes: Counter[str] = Counter()
    with measuring(cases) as futures, progress("Measuring", len(cases)) as advance:
        for case, future in futures.items():
            advance(1)
            try:
                result, old = future.result().result, record_of(case, records)
            except DamagedTraceError as error:
                note_once(str(error))
                outcomes["left alone as their trace is damaged"] += 1
                continue
            except MissingTraceError:
                outcomes["left alone for want of a trace"] += 1
                continue
            if found := contradictions(case, result):
                raise SchedbenchError(
                    f"Nothing was recorded: {case.id} contradicts an outside value. {found[0]}."
                )
            same = old and not any(differences(binding(old.values), result.values))
            if not same and (found := faults(case, result, None)):
                raise SchedbenchError(
                    f"Nothing was recorded: {case.id} has a model from another training "
                    f"({found[0]}). Run `dvc repro`."
                )
            outcomes["new" if old is None else "unchanged" if same else "changed"] += 1
            if (
                not old
                or old.band != result.band
                or not same
                or any(differences(result.values, old.values))
            ):
                records[result.key] = result
            drift.pop(result.key, None)
    if prune:
        kept = {kept.key: kept for case in every_case if (kept := record_of(case, records))}
        outcomes["dropped"], records = len(records) - len(kept), kept
    write_results(study.root / RECORDS, records.values())
    write_results(study.root / DRIFT, (drift[key] for key in drift.keys() & records.keys()))
    return outcomes
