"""`schedbench compare`: policies on the same jobs, ranked."""

from collections import Counter
from typing import Annotated

import typer

from schedbench.cli import output_options as output
from schedbench.cli import scheduler_options as scheduler
from schedbench.cli import trace_options as traces


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="TRACE...",
            help="Names from `schedbench traces`, or files of SWF or `sacct --parsable2` output.",
        ),
    ],
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="FILE.py:FUNCTION, a model file or a policy's name, to run beside fcfs, sjf, saf, "
            "wfp3, unicep, f1 and multifactor. Repeat it for several."
        ),
    ] = None,
    baseline: Annotated[str, typer.Option(help="The policy that ratios are taken to.")] = "fcfs",
    only: Annotated[
        bool, typer.Option("--only", help="Run only the policies given and the baseline.")
    ] = False,
    replicates: Annotated[
        int,
        typer.Option(
            min=0,
            max=1000,
            help="Average over this many copies of each trace, with a tenth of the submit times "
            "moved by up to a minute. 0 runs the trace once, as recorded.",
        ),
    ] = 0,
    protocol: traces.ProtocolOption = "standard",
    procs: traces.ProcsOption = None,
    start: traces.StartOption = 0,
    jobs: traces.JobsOption = None,
    partition: traces.PartitionOption = None,
    since: traces.SinceOption = None,
    until: traces.UntilOption = None,
    backfill: scheduler.BackfillOption = None,
    backfill_order: scheduler.BackfillOrderOption = "priority",
    estimates: scheduler.EstimatesOption = "requested",
    selection: scheduler.SelectionOption = None,
    reservations: scheduler.ReservationsOption = "1",
    depth: scheduler.DepthOption = None,
    starvation_limit: scheduler.StarvationOption = None,
    warm_start: scheduler.WarmStartOption = False,
    seed: scheduler.SeedOption = 0,
    as_json: output.JsonOption = False,
    out: output.OutOption = None,
    cluster: output.ClusterOption = None,
    resume: output.ResumeOption = None,
) -> None:
    """Rank your policies against the standard ones, on the same jobs."""
    from schedbench.batch.config import Config
    from schedbench.reporting.handouts.comparison import comparison_handout
    from schedbench.reporting.handouts.handout_files import check_formats
    from schedbench.study.questions.comparison import STANDARD_POLICIES, compare

    out, policies = out or [], [*(policy or ()), *(() if only else STANDARD_POLICIES)]
    inputs = output.input_files(sources, [baseline, *policies])
    output.check_outputs([*out, resume], inputs)
    check_formats(out)
    rules = Config(
        backfill=backfill,
        backfill_order=backfill_order,
        estimates=estimates,
        selection=selection,
        reservations=scheduler.parse_reservations(reservations),
        depth=depth,
        starvation_limit=starvation_limit,
        warm_start=warm_start,
        seed=seed,
    )
    filters = {"partition": partition, "since": since, "until": until}
    loaded = {
        each: traces.open_trace(
            each, protocol=protocol, procs=procs, start=start, jobs=jobs, **filters
        )
        for each in dict.fromkeys(sources)
    }
    uses = Counter(trace.name for trace in loaded.values())
    labelled = {t.name if uses[t.name] == 1 else source: t for source, t in loaded.items()}
    comparison = compare(
        labelled, policies, baseline, rules, replicates=replicates, scheduler=cluster, resume=resume
    )
    output.hand_out(comparison_handout(comparison), as_json, out, inputs)
