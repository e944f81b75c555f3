"""The EASY and EASY++ results of Gaussier et al. (SC15)."""

from collections.abc import Iterator
from functools import partial

from schedbench.batch.config import Config
from schedbench.study.case import Case, Expected, Values
from schedbench.study.study import Study
from schedbench.study.suites.outside import as_printed, rows_of
from schedbench.study.suites.scheduling import checked, prepared, values_of
from schedbench.traces.trace import Trace

COLUMNS = {
    "easy": ("priority", "requested"),
    "easy_exact_estimates": ("priority", "exact"),
    "easy_sjf_order": ("sjf", "requested"),
    "easy_sjf_order_exact_estimates": ("sjf", "exact"),
    "easy_plus_plus": ("sjf", "history"),
}
OTHER_COPY_TOLERANCE = 0.002  # where the authors' copy of a log has a few jobs more


def cases(study: Study) -> Iterator[Case]:
    if "sc15" not in study.params.reproduction:
        return
    for row in rows_of(study, "published_sc15.csv"):
        trace, jobs = row["trace"], int(row["jobs_here"])
        for column, (order, estimates) in COLUMNS.items():
            expected = as_printed(row[column])
            if jobs != int(row["jobs_published"]):
                expected = Expected(float(row[column]), OTHER_COPY_TOLERANCE * float(row[column]))
            config = Config(backfill_order=order, estimates=estimates)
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


def _measure(trace: Trace, config: Config) -> Values:
    return values_of(checked(trace, config), ("jobs", "mean_bsld", "max_wait"))
