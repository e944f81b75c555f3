"""The account of one run of the suites: what agreed, moved, is new or could not be checked."""

from collections.abc import Iterator

from schedbench.study.case import Case, Result
from schedbench.study.gate import Difference, differences, faults
from schedbench.study.records import (
    DRIFT,
    RECORDS,
    UNRECORDED,
    read_results,
    record_of,
    with_drift,
    write_results,
)
from schedbench.study.study import Study
from schedbench.study.suites import SUITES, cases_of

_NAMED = 10  # new cases that the summary lists


class Tally:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._cases = {suite: cases_of(study, suite) for suite in SUITES}
        self._records = read_results(study.root / RECORDS)
        # Both start from the last run's, so that a partial run changes only its own cases.
        self._drift = read_results(study.root / DRIFT)
        earlier = read_results(study.root / UNRECORDED)
        self.unrecorded = {
            result.key: result
            for case in self._all_cases()
            if (result := record_of(case, earlier)) and not self._record(case)
        }
        self._checked = self._failed = self._retrained = self._unchecked = self._absent = 0
        self._new: list[str] = []

    def cases(self, suite: str) -> list[Case]:
        return self._cases[suite]

    @property
    def ran(self) -> bool:
        return bool(self._checked or self._unchecked or self._absent or self._new)

    def note(self, case: Case, result: Result) -> list[Difference]:
        record = self._record(case)
        found = faults(case, result, record)
        if record is None:
            self.unrecorded[result.key] = result
            self._new.append(case.id)
            return found
        self._checked += 1
        self._failed += bool(found)
        self._drift.pop(result.key, None)
        if any(differences(record.values, result.values)):
            self._drift[result.key] = result
            self._retrained += not found
        return found

    def note_missing(self, case: Case) -> bool:
        """A case's trace is not here. Returns whether the case has a record."""
        has_record = self._record(case) is not None
        self._unchecked += has_record
        self._absent += not has_record
        return has_record

    def current(self) -> Iterator[Result]:
        """The latest result of each case in params.yaml, recorded or not."""
        latest = with_drift(self._records, self._drift) | self.unrecorded
        return filter(None, (record_of(case, latest) for case in self._all_cases()))

    def save(self) -> None:
        write_results(self.study.root / DRIFT, self._drift.values())
        write_results(self.study.root / UNRECORDED, self.unrecorded.values())

    def summary(self) -> Iterator[str]:
        yield f"Checked {self._checked:,} recorded results, of which {self._failed:,} failed."
        yield f"Could not check {self._unchecked:,} recorded results" + (
            ": their traces are missing (see `schedbench traces`)." if self._unchecked else "."
        )
        if self._retrained:
            yield f"{self._retrained:,} have new weights, and are within their quality bands."
        if self._new:
            yield f"{len(self._new):,} cases are new. Accept them with `schedbench record`:"
            yield from (f"  new: {name}" for name in self._new[:_NAMED])
        in_use = sum(self._record(case) is not None for case in self._all_cases())
        if unused := len(self._records) - in_use:
            yield f"{unused:,} records are not in params.yaml. See `schedbench record --prune`."
        yield "Reports are in reports/, and results with no record in unrecorded/."

    def _all_cases(self) -> Iterator[Case]:
        return (case for cases in self._cases.values() for case in cases)

    def _record(self, case: Case) -> Result | None:
        return record_of(case, self._records)
