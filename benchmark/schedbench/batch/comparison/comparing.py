"""`schedbench.compare`: whole configurations, under the user's labels, on any traces."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from schedbench import __version__
from schedbench.arrays import Frame, frame_of
from schedbench.batch.comparison.breakdown_report import with_breakdown
from schedbench.batch.comparison.contest import Contest, contest
from schedbench.batch.comparison.report import comparison_document
from schedbench.batch.methods import files_of, scheduler_of
from schedbench.batch.spec import BESIDE_ALGORITHM, Scheduler
from schedbench.errors import SchedbenchError, check_choice
from schedbench.reporting.answer import Answer
from schedbench.reporting.document import Document
from schedbench.reporting.names import NAMES
from schedbench.reporting.provenance import made_from
from schedbench.reporting.ratios import ratio_cells
from schedbench.traces.loading import load_trace
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from schedbench.traces.text import text_sha256
from schedbench.traces.trace import Trace

TraceLike = Trace | str | os.PathLike[str]
_FIELDS = [each.name for each in fields(Scheduler)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Answer):
    """The answer of `compare`."""

    _contest: Contest

    def to_frame(self, by_trace: bool = False, *, by: str | None = None) -> Frame:
        """A row for each label and load, best first; with `by_trace`, for each trace too.

        `by` gives a row for each group of jobs instead. It must be one that `compare` was given.
        """
        baseline, metric = self._contest.baseline, self._contest.metric
        if by:
            groups = self._report(NAMES).data.get("groups", ())
            if not (rows := [each for each in groups if each["by"] == by]):
                raise SchedbenchError(f"There are no groups by {by}. Give compare by={by!r}.")
            return frame_of(rows)
        return frame_of(
            {"label": each.label, "load": load}
            | ({"trace": name} if by_trace else {})
            | dict(zip(("ratio", "low", "high"), each.ratio, strict=True))
            | {"verdict": ratio_cells(each.ratio, each.label == baseline, each.fair, metric)[1]}
            | each.metrics
            for load, played in self._contest.rounds.items()
            for name, ranking in (played.by_trace if by_trace else {"": played.ranking}).items()
            for each in ranking
        )


def compare(
    methods: Mapping[str, Any],
    traces: TraceLike | Sequence[TraceLike] | Mapping[str, TraceLike],
    *,
    baseline: str | None = None,
    split: str | None = None,
    replicates: int | None = None,
    loads: Sequence[float] = (1,),
    metric: str = "mean_bsld",
    by: str | Sequence[str] = (),
    protocol: str | None = None,
    dask: str | None = None,
    resume: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Run every method on every trace, and rank them.

    Args:
        methods: For each label, the arguments of `simulate`, or just a policy.
        traces: Traces, names or paths. A mapping gives them labels.
        baseline: A label, or a policy to add. By default, FCFS with EASY.
        split: `all` the jobs, or the `train`, `validation` or `test` part. By default all, or
            the test part if a method was trained on earlier jobs of a trace.
        replicates: How many shaken copies of each trace to average over; 0 runs it as recorded.
            By default 8, or 0 beside a schedule from another simulator.
        loads: How many times as fast the jobs arrive. Each load is ranked by itself.
        metric: The metric to rank by.
        by: Also break each row down by `width`, `run`, `user` or `week`, or by several.
        protocol: For traces that are not loaded yet. By default that of the others, or `blind`.
        dask, resume: The address of a dask scheduler, and the path of a journal.
    """
    if not (isinstance(methods, Mapping) and methods):
        raise SchedbenchError('Give the methods by label, as in {"mine": score}.')
    given = {
        str(label): row if isinstance(row, Mapping) else {"policy": row}
        for label, row in methods.items()
    }
    rows = rows_of(given, baseline := baseline or "fcfs", {})
    result = contest(
        _labelled(traces, protocol),
        rows,
        baseline,
        Scheduler(),
        split=split,
        loads=loads if len(loads) else (1,),
        replicates=replicates,
        metric=metric,
        by=by.split(",") if isinstance(by, str) else by,
        dask=dask,
        resume=None if resume is None else Path(resume),
    )
    return comparison_of(result, comparison_document(result))


def comparison_of(result: Contest, report: Document) -> Comparison:
    inputs = files_of(result.rows.values(), [*result.traces.values()])
    files = [file for file in dict.fromkeys(inputs) if file.is_file()]
    uses = Counter(file.name for file in files)
    hashes = {f.name if uses[f.name] == 1 else str(f): text_sha256(f) for f in files}
    cited = {"schedbench": __version__, "inputs": hashes}
    report = replace(report, origin=made_from(hashes), data=report.data | cited)
    whole = cache(partial(with_breakdown, report, result))
    return Comparison(_report=whole, _inputs=inputs, _contest=result)


def rows_of(
    given: Mapping[str, Mapping[str, Any]], baseline: str, rules: Mapping[str, Any]
) -> dict[str, Scheduler]:
    """Each row's options over the shared `rules`. A baseline that is no label is a policy."""
    rows = {}
    every: dict[str, Mapping[str, Any]] = {baseline: {"policy": baseline}, **given}
    for label, options in every.items():
        for name in options:
            check_choice(f"option of {label}", name, _FIELDS)
        shared = (
            () if "starts" in options else BESIDE_ALGORITHM if "algorithm" in options else _FIELDS
        )
        rows[label] = scheduler_of({k: rules[k] for k in shared if k in rules} | dict(options))
    return rows


def by_name(traces: Iterable[tuple[str, Trace]]) -> dict[str, Trace]:
    """The traces by name. Two that share a name are keyed by the text that they came with."""
    pairs = list(traces)
    uses = Counter(trace.name for _, trace in pairs)
    return {trace.name if uses[trace.name] == 1 else text: trace for text, trace in pairs}


def _labelled(traces: Any, protocol: str | None) -> dict[str, Trace]:
    sources = [traces] if isinstance(traces, Trace | str | os.PathLike) else traces
    listed = list(sources.values() if isinstance(sources, Mapping) else sources)
    protocols = {each.protocol for each in listed if isinstance(each, Trace)} | {protocol} - {None}
    if not listed or len(protocols) > 1:
        raise SchedbenchError("Give one trace or more, all under one protocol.")
    protocol = next(iter(protocols), None) or DEFAULT_PROTOCOL
    loaded = [each if isinstance(each, Trace) else load_trace(each, protocol) for each in listed]
    if isinstance(sources, Mapping):
        return dict(zip(map(str, sources), loaded, strict=True))
    return by_name((f"{trace.name} ({place})", trace) for place, trace in enumerate(loaded, 1))
