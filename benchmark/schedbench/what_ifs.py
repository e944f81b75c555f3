"""`schedbench.what_if`, which joins two problems: a log's what-if takes Slurm's settings too."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from numbers import Real
from pathlib import Path
from typing import Any

from schedbench.batch.what_if.measuring import measure_settings
from schedbench.batch.what_if.report import what_if_document
from schedbench.batch.what_if.settings import PARSERS, Setting, parse_option, settings_to_try, tour
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import files_named
from schedbench.reporting.answer import WhatIf
from schedbench.reporting.names import names_among
from schedbench.slurm.answers import what_if_on_site
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.slurm.pool_values import SHORT_NAMES, pool_value, read_slurm_conf, usual_conf
from schedbench.steering.method import SiteMethod
from schedbench.storage import check_outputs
from schedbench.traces.loading import open_log
from schedbench.traces.text import excerpt
from schedbench.traces.trace import Trace


def what_if(
    source: SiteFolder | Trace | str | os.PathLike[str],
    vary: Mapping[str, Any] | None = None,
    *,
    base: Mapping[str, Any] | None = None,
    separately: bool = False,
    copies: Sequence[str | os.PathLike[str]] = (),
    phases: int | None = None,
    slurm_conf: str | os.PathLike[str] | None = None,
    dask: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    **loading: Any,
) -> WhatIf:
    """Replay a site or a log under other settings, and say who gains and who loses.

    Args:
        source: A site or its folder; or a trace, its name or its file.
        vary: For each setting's name, a value or a list of values to try, as the command takes
            them. By default, a few values of each main setting are tried in turn.
        base: Changes to the base setting, which every other setting has too.
        separately: Vary one name at a time, and not in every combination.
        copies, phases: For a site: edited copies of its folder to try, and as for `replay`.
        slurm_conf: For a log: the file that gives the base setting.
        dask, resume: The address of a dask scheduler, and the path of a journal.
        loading: As for `load_site` or `load_trace`, with `start` and `jobs` for a window.
    """
    values, bases = ({k: _texts(k, v) for k, v in (each or {}).items()} for each in (vary, base))
    if several := [name for name, texts in bases.items() if len(texts) != 1]:
        raise SchedbenchError(f"--set gives one value. Use --vary to try several of {several[0]}.")
    fixed = {name: texts[0] for name, texts in bases.items()}
    journal = None if resume is None else Path(resume)
    if loading and isinstance(source, SiteFolder | Trace):
        raise SchedbenchError(
            f"{source.name} is loaded already, so leave out {', '.join(loading)}."
        )
    if not isinstance(source, SiteFolder | Trace) and os.path.isdir(source):  # noqa: PTH112
        source = load_site(source, loading.pop("timezone", None))
    if isinstance(source, SiteFolder):
        if unwanted := [*loading] or (slurm_conf and ["slurm-conf"]):
            raise SchedbenchError(f"--{unwanted[0]} is for a log. A site's folder says that.")
        return what_if_on_site(
            source, SiteMethod(), values, fixed, separately, copies, phases, dask, journal
        )
    if copies or phases:
        raise SchedbenchError(
            f"--change and --phases are for a site's folder, which {source} is not."
        )

    conf = read_slurm_conf(Path(slurm_conf)) if slurm_conf else usual_conf()
    log, trace = (None, source) if isinstance(source, Trace) else open_log(source, **loading)
    methods = [*fixed.values(), *(text for texts in values.values() for text in texts)]
    check_outputs([journal], inputs := [*trace._files, *conf.files, *files_named(methods)])
    changes = dict(_on_the_pool(name, text, trace.procs) for name, text in fixed.items())
    if wrong := changes.keys() & {"procs", "load"}:
        raise SchedbenchError(
            "--set changes the scheduler, and --procs gives the log's machine. Use --vary to try "
            f"other values of {min(wrong)}."
        )
    first, tried = Setting(trace.procs).changed(conf.changes | changes), defaultdict(list)
    for name, value in (_on_the_pool(k, text, trace.procs) for k in values for text in values[k]):
        tried[name].append(value)
    every = tried or tour(first, int(trace.width.min()))
    settings = settings_to_try(first, every, separately or not tried)
    result = measure_settings(
        trace, log, first, settings, ignored=conf.ignored, dask=dask, resume=journal
    )
    people = names_among(
        trace.user_names, {"partition": log.partition_names.values() if log else ()}
    )
    describe = partial(what_if_document, result, conf.not_modelled, conf.notes)
    return WhatIf(_report=cache(lambda form: describe(replace(people, form=form))), _inputs=inputs)


def _texts(name: str, value: Any) -> list[str]:
    values = [*value] if isinstance(value, list | tuple | range) else [value]
    if any(map(callable, values)):
        raise SchedbenchError(f"A what-if takes its {name} by name, such as 'my.py:score'.")
    return [f"{100 * v:g}%" if name == "load" and isinstance(v, Real) else str(v) for v in values]


def _on_the_pool(name: str, text: str, procs: int) -> tuple[str, Any]:
    """The pool's own name and value for a setting, whether that is Slurm's or the pool's."""
    name = name.lower().replace("-", "_")
    if name in PARSERS:
        return name, parse_option(name, text, procs)
    if found := pool_value(name, text):
        return found
    raise SchedbenchError(
        f"Cannot read {excerpt(name)}. Write NAME=VALUE, where NAME is one of: "
        f"{', '.join([*SHORT_NAMES, *PARSERS])}. Nothing else is modelled, so a change to it "
        "cannot be judged."
    )
