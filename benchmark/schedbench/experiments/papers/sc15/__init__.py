"""The EASY and EASY++ results of Gaussier et al. (SC15)."""

from collections.abc import Iterator
from functools import partial

from schedbench.batch.spec import Scheduler
from schedbench.experiments.scheduling import checked, prepared, values_of
from schedbench.reporting.document import Heading, Table, code
from schedbench.reporting.wording import NOTHING, short_name
from schedbench.study.case import Case, Expected, Result, Values, as_printed
from schedbench.study.experiment import Part
from schedbench.study.study import Study
from schedbench.traces.trace import Trace

COLUMNS = {  # of the published table: the title, the backfill order and the estimates
    "easy": ("EASY", "priority", "requested"),
    "easy_exact_estimates": ("EASY, exact", "priority", "exact"),
    "easy_sjf_order": ("SJF order", "sjf", "requested"),
    "easy_sjf_order_exact_estimates": ("SJF order, exact", "sjf", "exact"),
    "easy_plus_plus": ("EASY++", "sjf", "history"),
}
OTHER_COPY_TOLERANCE = 0.002  # where the authors' copy of a log has a few jobs more


def cases(study: Study) -> Iterator[Case]:
    for row in study.expected("published_sc15.csv"):
        trace, jobs = row["trace"], int(row["jobs_here"])
        for column, (_, order, estimates) in COLUMNS.items():
            expected = as_printed(row[column])
            if jobs != int(row["jobs_published"]):
                expected = Expected(float(row[column]), OTHER_COPY_TOLERANCE * float(row[column]))
            config = Scheduler(backfill_order=order, estimates=estimates)
            yield Case(
                suite="sc15",
                group="tables",
                id=f"{trace}/{column}",
                config={"trace": trace, "backfill_order": order, "estimates": estimates}
                | {"published": row[column], "published_jobs": int(row["jobs_published"])},
                inputs=partial(prepared, study, trace, "sc15", config),
                measure=_measure,
                expected={"jobs": Expected(jobs), "mean_bsld": expected},
            )


def _measure(trace: Trace, config: Scheduler) -> Values:
    return values_of(checked(trace, config), ("jobs", "mean_bsld", "max_wait"))


def part(results: list[Result]) -> Part:
    rows = []
    for trace in sorted({result.config["trace"] for result in results}):
        own = [result for result in results if result.config["trace"] == trace]
        found = {(r.config["backfill_order"], r.config["estimates"]): r for r in own}
        cells = [found.get(column[1:]) for column in COLUMNS.values()]
        rows += [
            [short_name(trace), "published", f"{own[0].config['published_jobs']:,}"]
            + [r.config["published"] if r else NOTHING for r in cells],
            ["", "measured", f"{own[0].values['jobs']:,}"]
            + [f"{r.values['mean_bsld']:.4f}" if r else NOTHING for r in cells],
            ["", "longest wait (h)", ""]
            + [f"{r.values['max_wait'] / 3600:.0f}" if r else NOTHING for r in cells],
        ]
    exact = sum(as_printed(r.config["published"]).admits(r.values["mean_bsld"]) for r in results)
    gap = max(abs(r.values["mean_bsld"] / float(r.config["published"]) - 1) for r in results)
    return Part(
        answer=f"Of Gaussier et al.'s {len(results)} results, {exact} match to the last digit and "
        f"all are within {gap:.2%}.",
        blocks=[
            Heading("EASY and EASY++ (Gaussier et al., SC15)"),
            f"Mean bounded slowdown of whole logs under protocol {code('sc15')}, beside the "
            "results archived with the authors' code. Where the job counts differ, so do the two "
            "copies of the log. Exact estimates are an oracle.",
            Table(["trace", "", "jobs", *(title for title, _, _ in COLUMNS.values())], rows, 2),
        ],
    )
