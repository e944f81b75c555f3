"""The learned policies in RLScheduler's own cells."""

from schedbench.reporting.chapter import Part
from schedbench.reporting.labels import short_name
from schedbench.reporting.markdown import NOTHING, document, escape, hours, interval, number, table
from schedbench.study.case import Result
from schedbench.study.statistics import geometric_mean, paired_ratio
from schedbench.study.suites.learning import has_learned

ES_TARGET, PPO_TARGET = 0.70, 1.15  # as ratios to the published RL result


def part(results: list[Result]) -> Part | None:
    if not results:
        return None
    es, ppo = (
        [_ratio(r) for r in results if "published" in r.config and _learner(r) == learner]
        for learner in ("es", "ppo")
    )
    resized = any(
        "hidden" in r.config["training"]["settings"] for r in results if _learner(r) == "ppo"
    )
    network = "a network of other sizes" if resized else "the paper's network"
    answer, targets, metrics = [], [], {}
    if es:
        mean, wins = geometric_mean(es), sum(ratio < 1 for ratio in es)
        answer.append(
            f"In the paper's in-sample cells the evolved policy beats the published RL result in "
            f"{wins} of {len(es)}, at {mean:.2f} times its slowdown."
        )
        met = wins == len(es) and mean <= ES_TARGET
        targets.append(f"evolved wins every cell at {ES_TARGET:.2f} or less: {_met(met)}")
        metrics["learning.paper_es_ratio"] = mean
    if ppo:
        mean, near = geometric_mean(ppo), sum(ratio <= PPO_TARGET for ratio in ppo)
        answer.append(f"PPO on {network} has {mean:.2f} times the published slowdown.")
        targets.append(f"PPO at {PPO_TARGET:.2f} or less: met in {near} of {len(ppo)} cells")
        metrics["learning.paper_ppo_ratio"] = mean
    ordered = sorted(results, key=lambda r: (_backfill(r), r.config["trace"], _learner(r)))
    header = ("trace, backfill", "learner", "published", "slowdown", "÷ published", "÷ SJF")
    text = document(
        "## The paper's cells (in-sample)",
        " ".join(answer),
        f"Targets: {'; '.join(targets)}." if targets else "",
        table((*header, "÷ untrained", "max wait (h)"), map(_row, ordered), text_columns=2),
        "Protocol `rlscheduler`. Models train on random windows of the first 10,000 jobs and are "
        "tested on the paper's ten windows, which lie among those jobs but are never trained or "
        "selected on as such. Intervals compare the same ten windows. The ratio to the untrained "
        f"network is on validation windows. PPO has {network}, the paper's features, and its own "
        "way of assigning credit; the evolved network (es) also sees each user's finished jobs. "
        "Ratios are combined by geometric mean.",
    )
    return Part(answer=" ".join(answer), text=text, metrics=metrics)


def _row(result: Result) -> list[str]:
    values, published = result.values, result.config.get("published")
    return [
        f"{escape(short_name(result.config['trace']))}, {_backfill(result)}",
        f"{_learner(result)}, seed {result.config['training']['seed']}"
        + " (untrained)" * (not has_learned(values)),
        NOTHING if published is None else f"{published:.2f}",
        f"{values['mean_bsld']:.2f}",
        NOTHING if published is None else f"{_ratio(result):.2f}",
        interval(paired_ratio(values["windows"], values["sjf_windows"])),
        number(values["chosen"] / values["untrained"], 2) if values["untrained"] else NOTHING,
        hours(values["max_wait"]),
    ]


def _ratio(result: Result) -> float:
    return result.values["mean_bsld"] / result.config["published"]


def _learner(result: Result) -> str:
    return result.config["scheduler"]["policy"]


def _backfill(result: Result) -> str:
    return result.config["scheduler"]["backfill"]


def _met(met: bool) -> str:
    return "**met**" if met else "**missed**"
