"""`schedbench pack`: pods that share GPUs, onto a cluster."""

from typing import Annotated

import typer

from schedbench.cli import options
from schedbench.packing.answer import pack
from schedbench.packing.run import BUILT_IN, SEEDS
from schedbench.plugins.files import files_named

_LIST = "A name such as openb_pod_list_default, synthetic, or a CSV file of pods."
_POLICY = (
    f"{', '.join(BUILT_IN)}, FILE.py:FUNCTION or a model file. Repeatable. All the "
    "built-in policies run beside one of your own."
)


def command(
    pods: Annotated[str, typer.Argument(metavar="LIST", help=_LIST)],
    policy: Annotated[
        list[str] | None, typer.Option(help=_POLICY, show_default="all the built-in ones")
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(help="Fixes the order of the pods. Repeatable.", show_default="42 to 51"),
    ] = None,
    nodes: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A CSV file of nodes.", show_default="the public lists'"),
    ] = None,
    only: Annotated[
        bool, typer.Option("--only", help="Do not run the built-in policies beside your own.")
    ] = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
) -> None:
    """Pack pods that share GPUs onto a cluster, and rank policies by what they leave unused."""
    options.check_out(out, None, files_named([pods, nodes, *(policy or ())]))
    answer = pack(pods, policy or (), seed=seed or SEEDS, nodes=nodes, only=only)
    options.deliver(answer, as_json, out)
