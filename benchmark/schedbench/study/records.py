"""Results on disk: one JSON format, with a line for each case so that a diff shows what moved.

suites/recorded/ holds the accepted results. reports/drift/ holds what the last run measured
wherever that differs, so the reports can show it and a partial run can leave it alone.
"""

import json
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.errors import SchedbenchError, too_new
from schedbench.storage import write_file
from schedbench.study.case import Case, Result, Results, Values
from schedbench.study.gate import departures
from schedbench.study.migrations import as_stored, result_from_version_1, without_standard_twins

FORMAT_VERSION = 2
DIGITS = 12
RECORDS, DRIFT, UNRECORDED = "suites/recorded", "reports/drift", "unrecorded/results"


def result_of(case: Case, values: Values) -> Result:
    """A case's result as it will read back from disk."""
    return Result(case.suite, case.group, case.id, plain(case.config), plain(values), case.shown)


def plain(value: Any) -> Any:
    """JSON's own types, with floats rounded."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return float(f"{value:.{DIGITS}g}") if isinstance(value, float) else value


def record_of(case: Case, records: Results) -> Result | None:
    record = records.get((case.suite, case.id))
    return record if record and record.config == plain(case.config) else None


def with_drift(records: Results, drift: Results) -> Results:
    """The latest measurement of every recorded case, and of any that contradicts the outside."""
    latest = dict(records)
    for key, result in drift.items():
        if (record := records.get(key)) and record.config == result.config:
            latest[key] = replace(result, recorded=record if departures(record, result) else None)
        elif result.contradicts:
            latest[key] = result
    return latest


def latest_results(root: Path) -> Results:
    return with_drift(read_results(root / RECORDS), read_results(root / DRIFT))


def as_shown(result: Result, case: Case) -> Result:
    """The result under the case's present name. The hash of a file that is missing is kept."""
    return replace(result, shown=result.shown | case.shown)


def current_results(root: Path, cases: Collection[Case]) -> Results:
    """The latest measurement of each case, even if it is not recorded yet.

    A public log with no checksum counts only once recorded, as not everyone has the same copy.
    """
    records, drift, new = (read_results(root / folder) for folder in (RECORDS, DRIFT, UNRECORDED))
    files = {(case.suite, case.id): case.shown.get("files") for case in cases}

    def of_this_code(results: Results) -> Results:
        """What was measured of an edit is void once the edit is undone."""
        hashes = {key: result.shown.get("files") for key, result in results.items()}
        return {k: r for k, r in results.items() if not hashes[k] or hashes[k] == files.get(k)}

    known, new, current = with_drift(records, of_this_code(drift)), of_this_code(new), {}
    for case in cases:
        if result := record_of(case, known) or (case.needs_record and record_of(case, new)):
            current[result.key] = as_shown(result, case)
    return current


def edited_files(root: Path, cases: Iterable[Case]) -> list[str]:
    """The methods' files that have given results, though none as they are now."""
    stored = (
        r for folder in (RECORDS, DRIFT, UNRECORDED) for r in read_results(root / folder).values()
    )
    seen = {pair for result in stored for pair in result.shown.get("files", {}).items()}
    now = {pair for case in cases for pair in case.shown.get("files", {}).items()}
    return sorted({name for name, _ in now - seen} & {name for name, _ in seen})


def read_results(folder: Path) -> Results:
    return parse_results({str(path): path.read_bytes() for path in sorted(folder.glob("*/*.json"))})


def parse_results(files: Mapping[str, bytes]) -> Results:
    results: Results = {}
    for name, content in files.items():
        for result in _parse(name, content):
            if results.setdefault(result.key, result) is not result:
                raise SchedbenchError(f"{name} records {result.id} a second time. Keep one copy.")
    return results


def _parse(name: str, content: bytes) -> list[Result]:
    try:
        file = json.loads(content)
        if file["format_version"] <= FORMAT_VERSION:
            results = [_result(file, case_id, case) for case_id, case in file["cases"].items()]
            return without_standard_twins(results) if file["format_version"] == 1 else results
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SchedbenchError(
            f"{name} is damaged ({type(error).__name__}: {error}). Restore it from git."
        ) from None
    raise too_new(name, file["format_version"], FORMAT_VERSION)


def _result(file: dict[str, Any], case_id: str, case: dict[str, Any]) -> Result:
    result = Result(
        *(file["suite"], file["group"], case_id, dict(case["config"]), dict(case["values"])),
        shown=dict(case.get("shown", {})),
        contradicts=tuple(case.get("contradicts", ())),
    )
    version = case.get("format_version", file["format_version"])
    return result_from_version_1(result) if version == 1 else result


def write_results(folder: Path, results: Iterable[Result]) -> None:
    """Make `folder` hold exactly these results."""
    groups = defaultdict(list)
    for result in results:
        groups[result.suite, result.group].append(result)
    uses, written = Counter((suite, _safe(group)) for suite, group in groups), set()
    for (suite, group), members in groups.items():
        stem = _safe(group) if uses[suite, _safe(group)] == 1 else file_stem(group)
        written.add(path := folder / suite / f"{stem}.json")
        write_file(path, _format(members))
    for path in set(folder.glob("*/*.json")) - written:
        path.unlink()


def _format(results: list[Result]) -> str:
    head = {"format_version": FORMAT_VERSION, "suite": results[0].suite, "group": results[0].group}
    lines = []
    for result in sorted(results, key=lambda result: result.id):
        case = as_stored(result)
        shown = {name: value for name, value in result.shown.items() if value}
        case |= {"shown": shown} if shown else {}
        case |= {"contradicts": result.contradicts} if result.contradicts else {}
        lines.append(f"{json.dumps(result.id)}: {json.dumps(case)}")
    return json.dumps(head)[:-1] + ', "cases": {\n' + ",\n".join(lines) + "\n}}\n"


def file_stem(name: str) -> str:
    """A name that is safe as a file name and in a link, and that no other name is given."""
    return name if _safe(name) == name else f"{_safe(name)}-{zlib.crc32(os.fsencode(name)):08x}"


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", name, flags=re.ASCII)
