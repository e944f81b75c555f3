"""`schedbench place`: give each task of a training job a node."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from schedbench.cli.options import Values, flag, with_flags
from schedbench.console import note, watching
from schedbench.placement import GaSettings, Placement, load_instance, place
from schedbench.placement.instance import Costs
from schedbench.reporting.document import Table
from schedbench.reporting.writers import text_table

GENETIC = "Genetic algorithms"
_TIME_LIMIT = "Start no generation after this many seconds. Results may then vary by machine."


@with_flags(
    genetic=[
        flag("population", int | None, None, "Members in a generation.", GENETIC),
        flag("patience", int | None, None, "Stop after so many generations without gain.", GENETIC),
        flag("time_limit", float | None, None, _TIME_LIMIT, GENETIC),
    ]
)
def command(
    *,
    instance: Annotated[Path, Argument(help="A JSON file with the nodes and the job.")],
    method: Annotated[
        str,
        Option(help="first-fit, random-fit, best-fit, ga-classic, ga, exact or FILE.py:FUNCTION."),
    ] = "ga",
    seed: Annotated[int, Option(help="The same seed gives the same placement.")] = 0,
    costs: Annotated[
        tuple[float, float, float, float] | None,
        Option(
            metavar="NODE RACK DOMAIN CROSS",
            help="What a server-worker pair costs at each distance.",
            show_default="the file's, or 0 1 4 40",
        ),
    ] = None,
    load_weight: Annotated[
        float | None, Option(help="The weight of the load cost.", show_default="the file's, or 0")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    draw: Annotated[
        Path | None, Option(help="Draw the placement to a .png, .svg or .pdf file.")
    ] = None,
    genetic: Values,
) -> None:
    """Place a job's parameter servers and workers so that they talk over short links."""
    if draw:  # A missing matplotlib or a bad file name should not cost the user a long search.
        from schedbench.reporting.figures import figure_format
        from schedbench.reporting.placement_drawing import draw_placement

        figure_format(draw)
    prices = dict(zip(Costs.model_fields, costs, strict=True)) if costs else None
    with watching("Placing"):
        placement = place(
            load_instance(instance, costs=prices, load_weight=load_weight),
            method=method,
            seed=seed,
            time_limit=genetic.pop("time_limit", None),
            settings=GaSettings(**genetic),
        )
    print(json.dumps(placement.to_dict()) if as_json else _describe(placement))
    if draw:
        draw_placement(placement, draw)
        note(f"Drew the placement in {draw}.")


def _describe(placement: Placement) -> str:
    nodes = {node.id: node for node in placement.instance.nodes}
    tasks = [
        (str(task), role, str(node), str(nodes[node].rack), str(nodes[node].domain))
        for task, role, node in placement.assignment
    ]
    costs = [
        (name.replace("_", "-"), f"{level.pairs:,}", _number(level.cost))
        for name, level in placement.levels.items()
    ]
    if weight := placement.instance.load_weight:
        load = f"load {placement.load_cost:.2f} x {weight:g}"
        costs.append((load, "", _number(weight * placement.load_cost)))
    costs.append(("total", "", _number(placement.cost)))
    where = Table(("task", "role", "node", "rack", "domain"), tasks, text_columns=5)
    return f"{text_table(where)}\n\n{text_table(Table(('level', 'pairs', 'cost'), costs))}"


def _number(value: float) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".")
