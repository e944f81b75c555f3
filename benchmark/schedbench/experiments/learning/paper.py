"""The learned policies in RLScheduler's own cells."""

from collections.abc import Iterator

from schedbench.core.statistics import geometric_mean, paired_ratio
from schedbench.experiments.learning.runs import Run
from schedbench.reporting.document import Heading, Table, code
from schedbench.reporting.wording import NOTHING, hours, interval, number, short_name
from schedbench.study.experiment import Part


def parts(runs: list[Run]) -> Iterator[Part]:
    if not runs:
        return
    answers, figures, metrics = [], [], {}
    for learner, title in sorted({(str(run.learner), run.title) for run in runs if run.published}):
        ratios = [
            r.values["mean_bsld"] / r.published
            for r in runs
            if r.published and r.learner == learner
        ]
        metrics[f"learning.paper_{learner}_ratio"] = mean = geometric_mean(ratios)
        answers.append(
            f"in {sum(each < 1 for each in ratios)} of {len(ratios)} settings with the {title} "
            "policy"
        )
        figures.append(f"The {title} policy has {mean:.2f} times the published slowdown.")
    answer = (
        f"Under RLScheduler's own rules, we beat its published result {', and '.join(answers)}."
    )
    ordered = sorted(runs, key=lambda run: (run.scheduler.backfill, run.trace, run.learner))
    header = ("trace, backfill", "learner", "published", "slowdown", "÷ published", "÷ SJF")
    blocks = (
        Heading("The paper's cells (in-sample)"),
        " ".join(figures),
        f"Protocol {code('rlscheduler')}. Models train on random windows of the first 10,000 jobs "
        "and are tested on the paper's ten windows, which lie among those jobs but are never "
        "trained or selected on as such. Intervals compare the same ten windows. The ratio to the "
        "untrained network is on validation windows. PPO has the paper's features, and its own way "
        "of assigning credit; the evolved network (es) also sees each user's finished jobs. Ratios "
        "are combined by geometric mean.",
        Table((*header, "÷ untrained", "max wait (h)"), [*map(_row, ordered)], text_columns=2),
    )
    yield Part(answer=answer if answers else "", blocks=blocks, metrics=metrics)


def _row(run: Run) -> list[str]:
    values, published = run.values, run.published
    return [
        f"{short_name(run.trace)}, {run.scheduler.backfill}",
        f"{run.learner}, {run.seed}",
        f"{published:.2f}" if published else NOTHING,
        f"{values['mean_bsld']:.2f}",
        f"{values['mean_bsld'] / published:.2f}" if published else NOTHING,
        interval(paired_ratio(values["windows"], values["sjf_windows"])),
        number(values["chosen"] / values["untrained"], 2) if values["untrained"] else NOTHING,
        hours(values["max_wait"]),
    ]
