"""The real runs under `steer`, beside what was predicted of them."""

import numpy as np

from schedbench.arrays import Floats
from schedbench.reporting.document import Block, Heading, Table, code
from schedbench.reporting.wording import counted, less_or_more, number
from schedbench.study.case import Result
from schedbench.study.experiment import Part

_FIGURES = ("slowdown", "mean wait (s)", "longest wait (s)")
_HEADER = (
    "workload",
    "policy",
    "figure",
    "runs without",
    "runs with",
    "real change",
    "predicted",
    "gap (points)",
)
_METHOD = (
    f"A real Slurm ran each workload with {code('schedbench steer')} and without it. The replay's "
    "prediction was written down before any of these runs, from an earlier export of the same "
    "jobs. The real change is that of the mean over the runs."
)


def real_part(results: list[Result]) -> Part:
    def listed(figures: list[list[float]], place: int) -> str:
        return "; ".join(number(run[place]) for run in figures)

    rows = [
        [
            *(result.config["site"], result.config["policy"], name),
            *(listed(result.values[side], place) for side in ("unsteered", "steered")),
            *(
                f"{ratios[place] - 1:+.0%}"
                for ratios in (_real(result), result.values["predicted"])
            ),
            f"{_gaps(result)[place]:.0f}",
        ]
        for result in results
        for place, name in enumerate(_FIGURES)
    ]
    blocks: list[Block] = [Heading("On a real Slurm"), _METHOD, Table(_HEADER, rows, 3)]
    runs = counted(sum(len(each.values["jobs"]) for each in results), "run")
    return Part(
        answer=f"On a real Slurm, {', and '.join(map(_finding, results))}.",
        evidence=f"{runs} of {counted(len(results), 'workload')} on a real Slurm.",
        blocks=blocks,
        metrics={"carry_over.worst_gap": max(_gaps(each)[0] for each in results)},
    )


def _real(result: Result) -> Floats:
    return np.mean(result.values["steered"], axis=0) / np.mean(result.values["unsteered"], axis=0)


def _gaps(result: Result) -> Floats:
    return 100 * np.abs(_real(result) - result.values["predicted"])


def _finding(result: Result) -> str:
    """A gain is real only if every steered run beats every other."""
    steered, others = ([run[0] for run in result.values[side]] for side in ("steered", "unsteered"))
    is_clear = max(steered) < min(others) or min(steered) > max(others)
    change = f"{less_or_more(_real(result)[0])} slowdown" if is_clear else "no clear gain"
    predicted, longest = less_or_more(result.values["predicted"][0]), _real(result)[2]
    return (
        f"{result.config['policy']} gave {change} on site {result.config['site']} (predicted: "
        f"{predicted}) with {number(longest, 2)} times the longest wait"
    )
