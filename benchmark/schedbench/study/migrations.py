"""Reading the params.yaml and the records of format 1, so that they keep their meaning."""

import warnings
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.resolver import VersionedResolver

from schedbench.study.case import OTHER_TRAINING, Result, Values
from schedbench.traces.caveats import dropped_jobs, raised_share

_BESIDE_STANDARD = "/protocol=blind"  # ended the ids of blind cases where `also_standard` was set
_NOT_IN_THE_FIRST_RELEASE = {"outcome", "caveats", "learned", "longest_wait", OTHER_TRAINING}
_NOT_IN_BATCH = {"samples", "longest_by_week", "wait_by_width", "week_jobs"}
_NOT_ON_THE_FIRST_LEADERBOARD = {"prediction_accuracy", "outside_bsld"}


class _Yaml11(VersionedResolver):
    """Format 1 is YAML 1.1, in which `no` is false and 2:00:00 is 7200, but `y` is text."""

    processing_version = (1, 1)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_letter = value in ("y", "Y", "n", "N")
        return self.DEFAULT_SCALAR_TAG if is_letter else super().resolve(kind, value, implicit)


def params_from_version_1(text: bytes) -> dict[str, Any]:
    """Write in the settings that format 1 took for granted, whose defaults have changed since."""
    reader = YAML(typ="safe", pure=True)
    reader.Resolver = _Yaml11
    with warnings.catch_warnings(action="ignore"):  # It warns of the 1e-05 that DVC writes.
        content = reader.load(text)
    learning = _mapping(content.get("learning"))
    trials = [own for key, own in learning.items() if str(key).startswith(("held_out", "transfer"))]
    for section in map(_mapping, [content.get("batch"), *trials]):
        section.setdefault("protocol", "standard")
        section.setdefault("replicates", 0)
    _mapping(content.get("batch")).pop("also_standard", None)
    _mapping(content.get("dispatch")).setdefault("exact_fit", False)
    return content | {"format_version": 2}


def _mapping(section: Any) -> dict[Any, Any]:
    """Anything else is left for validation to refuse."""
    return section if isinstance(section, dict) else {}


def without_standard_twins(results: list[Result]) -> list[Result]:
    """One file's records, without the second runs that `also_standard` made."""
    blind = [r for r in results if r.suite == "batch" and r.id.endswith(_BESIDE_STANDARD)]
    return [replace(r, id=r.id.removesuffix(_BESIDE_STANDARD)) for r in blind] or results


def result_from_version_1(result: Result) -> Result:
    """Name its protocol, and excuse it from the values that format 1 did not hold it to."""
    suite, config, lacking = result.suite, dict(result.config), set[str]()
    if suite in ("batch", "learning", "simulators") and result.group != "pyss":
        paper = (suite, result.group) == ("learning", "paper")
        config.setdefault("protocol", "rlscheduler" if paper else "standard")
        if "training" in config:
            config["training"] = config["training"] | {"protocol": config["protocol"]}
    if suite == "dispatch":
        config.setdefault("exact_fit", False)
    if suite == "leaderboard":
        lacking = _NOT_ON_THE_FIRST_LEADERBOARD
    elif config.get("protocol") != "blind" and "replicates" not in config:
        lacking = _NOT_IN_THE_FIRST_RELEASE
    lacking = lacking | (_NOT_IN_BATCH if suite == "batch" else set())
    values = {name: value for name, value in result.values.items() if name != "ratio_to_fcfs"}
    if "caveats" in values and "cleaning" in values:  # It counted a title's line as a job.
        values["caveats"] = values["caveats"] | {"dropped_jobs": dropped_jobs(values["cleaning"])}
    return replace(
        result,
        # Two traces whose names gave one file name were both filed under the first.
        group=config["trace"] if suite == "batch" else result.group,
        config=config,
        values=(_stand_ins(values) if suite == "batch" else {}) | values,
        excused=frozenset({"warnings", *(lacking - result.values.keys())}),
    )


def _stand_ins(values: Values) -> Values:
    """What the batch reports need and the first release did not record. One block of jobs in
    place of the weeks gives the right ratio, and no interval."""
    if "mean_bsld" in values:
        return {"outcome": {"weeks": [values["mean_bsld"] * values["jobs"]]}}
    raised = raised_share(values["cleaning"], values["jobs"])
    shares = {"exact_estimate_share": values["exact_estimates"], "raised_estimate_share": raised}
    return {"caveats": shares}


def as_stored(result: Result) -> dict[str, Any]:
    """A record of format 1 keeps its mark, and gets no stand-ins, until it is measured again."""
    if not result.excused:
        return {"config": result.config, "values": result.values}
    values = {k: v for k, v in result.values.items() if k == "warnings" or k not in result.excused}
    return {"config": result.config, "values": values, "format_version": 1}
