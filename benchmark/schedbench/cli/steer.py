"""`schedbench steer`, the only command that changes a cluster."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import options, site
from schedbench.cli.interrupt import unwinding
from schedbench.errors import SchedbenchError
from schedbench.steering import live
from schedbench.steering.method import SiteMethod

_STATE = "The file that keeps the SiteFactors that were found."


@options.with_flags(method=site.METHOD_FLAGS)
def command(
    method: options.Values,
    apply: Annotated[
        bool, typer.Option("--apply", help="Make the changes. Without this, they are only printed.")
    ] = False,
    rounds: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many rounds.", show_default="no end")
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Only put back what a steer that was killed found.")
    ] = False,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=_STATE, show_default="one in ~/.local/state/schedbench"),
    ] = None,
) -> None:
    """Keep this cluster's queue in a policy's order, by setting SiteFactor on waiting jobs."""
    with unwinding():
        if not restore:
            live.steer(SiteMethod.of(method), state, apply, rounds)
        elif unwanted := method.keys() - {"rate"}:
            raise SchedbenchError(f"--restore runs no method, so leave out --{min(unwanted)}.")
        else:
            live.restore(state, apply, SiteMethod.of(method).rate)
