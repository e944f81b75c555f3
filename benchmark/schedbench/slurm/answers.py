"""The Python calls on a Slurm site: a replay, and a what-if."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.plugins.files import files_named
from schedbench.reporting.answer import Answer, WhatIf
from schedbench.reporting.document import Document
from schedbench.reporting.names import NAMES
from schedbench.slurm.config import read_config
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.names import names_at
from schedbench.slurm.recorded import like_the_site
from schedbench.slurm.replay_report import remarks_of, replay_document, trust_of
from schedbench.slurm.replaying import Variant, phases_for, replay_site
from schedbench.slurm.run import Method
from schedbench.slurm.what_if import LEAST_PHASES, site_what_if, tour, variants_of, varied
from schedbench.slurm.what_if_report import site_what_if_document
from schedbench.storage import check_outputs


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SiteReplay(Answer):
    """The answer of `replay`. Its `to_frame()` has a row for each job. Times are in seconds."""

    mean_wait: float
    recorded_mean_wait: float | None  # what Slurm really gave, if the export has the waits
    correlation: float | None  # of the replayed waits with the recorded ones
    far_off: bool  # whether the replay is too far from the recorded waits to be trusted
    why: dict[str, float]  # each cause's share of the waiting


def replay_of_site(
    site: SiteFolder, method: Method, files: list[Path], phases: int | None, dask: str | None
) -> SiteReplay:
    base = Variant("", site.config, method=method)
    replayed = replay_site(site, base, phases_for(site.jobs, phases, least=1), dask)
    people, remarks = names_at(site.jobs, [site.config]), remarks_of(replayed)

    @cache
    def report(form: str) -> Document:
        names = replace(people, form=form)
        return replay_document(replayed, trust_of(replayed, remarks, names), names)

    figures = ("mean_wait", "recorded_mean_wait", "correlation", "far_off", "why")
    return SiteReplay(
        **{figure: report(NAMES).data[figure] for figure in figures},
        _report=report,
        _inputs=site.files + files,
    )


def what_if_on_site(
    site: SiteFolder,
    method: Method,
    values: Mapping[str, list[str]],
    fixed: Mapping[str, str],
    separately: bool,
    copies: Sequence[str | os.PathLike[str]],
    phases: int | None,
    dask: str | None,
    resume: Path | None,
) -> WhatIf:
    """The arguments are those of `schedbench.what_if`, and `method` is the one to vary."""
    if phases is not None and phases < LEAST_PHASES:
        raise SchedbenchError(
            f"--phases must be at least {LEAST_PHASES}. With fewer replays, a real change cannot "
            "be told from timing noise."
        )
    edited = {
        str(path): like_the_site(read_config(Path(path), site.timezone), site.config)
        for path in copies
    }
    inputs = site.files + [file for config in edited.values() for file in config.files]
    inputs += files_named([*fixed.values(), *(text for texts in values.values() for text in texts)])
    check_outputs([resume], inputs)
    base = varied(Variant("", site.config, method=method), fixed)
    starts = [
        varied(Variant(name, config, method=method), fixed) for name, config in edited.items()
    ]
    if not (values or starts):
        values, separately = tour(base), True
    variants = variants_of(starts or [base], values, separately)
    phases = phases_for(site.jobs, phases, LEAST_PHASES)
    result = site_what_if(site, base, variants, phases, dask=dask, resume=resume)
    people = names_at(site.jobs, [site.config, *(each.config for each in variants)])
    said = [f"{name}={text}" for name, text in fixed.items()]
    describe = partial(site_what_if_document, result, remarks_of(result.exported), said)
    report = cache(lambda form: describe(replace(people, form=form)))
    return WhatIf(_report=report, _inputs=inputs)
