"""Lists of pods and of nodes: the public ones, a built-in one, and users' CSV files."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.console import note_once
from schedbench.errors import SchedbenchError
from schedbench.packing.workload import WHOLE, NodeRow, PodList, PodRow
from schedbench.traces.catalogue import inputs
from schedbench.traces.sources import locate
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.tables import read_table
from schedbench.traces.text import excerpt, line_error

PREFIX, OPENB_NODES = "openb_pod_list_", "openb_node_list_gpu_node"
MOST_GPUS = 32  # in a node
_MOST_ROWS = {PodRow: 1_000_000, NodeRow: 20_000}
_MOST = {"gpu_milli": WHOLE, "gpu": MOST_GPUS, "num_gpu": 100_000}
_OPTIONAL = ("name", "sn", "gpu_spec", "model")
# Every number is whole, so a mark before three digits separates thousands.
_WHOLE_NUMBER = re.compile(r"(\d{1,12}|[1-9]\d{0,2}(?:[,. \xa0\u202f']\d{3}){1,3})(?:[.,]0{1,2})?")
_POWER = re.compile(r"\d(\.\d+)?[eE]\+?\d+")

Source = str | os.PathLike[str]


def public_lists() -> list[str]:
    return [name for name in inputs() if name.startswith(PREFIX)]


def load_pods(pods: Source, nodes: Source | None = None) -> PodList:
    """Each is a name or a CSV file. By default, the nodes are those of the public lists."""
    for given in (pods, "" if nodes is None else nodes):
        if not isinstance(given, str | os.PathLike):
            raise SchedbenchError(
                f"Pods and nodes are each a name or a CSV file, not a {type(given).__name__}."
            )
    if nodes is None and pods not in (SYNTHETIC, *public_lists()) and Path(pods).is_file():
        note_once(f"These pods go on the nodes of {OPENB_NODES}. --nodes names your own.")
    nodes = (SYNTHETIC if pods == SYNTHETIC else OPENB_NODES) if nodes is None else nodes
    first, second = _file(pods, public_lists()), _file(nodes, [OPENB_NODES])
    return PodList(
        Path(pods).name,
        [*_rows(first, PodRow)] if first else _made_up_pods(),
        [*_rows(second, NodeRow)] if second else _made_up_nodes(),
        tuple(filter(None, (first, second))),
    )


def _file(source: Source, names: list[str]) -> Path | None:
    if source == SYNTHETIC:
        return None
    if source in names or os.path.exists(source):  # noqa: PTH110 (never raises)
        return locate(source)
    close = difflib.get_close_matches(PREFIX + str(source).removeprefix(PREFIX), names, 1, 0.9)
    hint = (
        f"Did you mean {close[0]}?"
        if close
        else f"The names are: {', '.join([SYNTHETIC, *names])}."
    )
    raise SchedbenchError(f"There is no file or list {source}. {hint}")


def _rows(path: Path, kind: Any) -> Iterator[Any]:
    table = read_table(path, kind._fields)
    titles = [title.strip().lower() for title in table.titles]
    needed = [name for name in kind._fields if name not in _OPTIONAL]
    if missing := [name for name in needed if name not in titles]:
        problem = f"there is no column {missing[0]}. The header needs: {', '.join(needed)}."
        raise line_error(path, max(1, table.line), problem)
    if twice := [name for name in kind._fields if titles.count(name) > 1]:
        raise line_error(path, table.line, f"the column {twice[0]} is there twice.")
    count = 0
    for count, (line, cells) in enumerate(table.rows, 1):
        cells = [cell.strip() for cell in cells]
        try:
            if count > _MOST_ROWS[kind]:
                raise ValueError(f"this row is past the limit of {_MOST_ROWS[kind]:,}.")
            if problem := table.misfit(cells):
                raise ValueError(problem)
            own = dict(zip(titles, cells, strict=False))
            row = kind(
                *(own.get(n, "") if n in _OPTIONAL else _number(n, own[n]) for n in kind._fields)
            )
            yield _checked(row) if kind is PodRow else row
        except ValueError as error:
            raise line_error(path, line, str(error)) from None
    if not count:
        raise line_error(path, table.line, "there are no rows below this header.")


def _number(title: str, text: str) -> int:
    most = _MOST.get(title, 10**9)
    # R and spreadsheets write round numbers as 1e+05.
    is_power = _POWER.fullmatch(text) and float(text).is_integer()
    found = _WHOLE_NUMBER.fullmatch(f"{float(text):.0f}" if is_power else text)
    if not found or (number := int(re.sub(r"\D", "", found[1]))) > most:
        raise ValueError(
            f"{title} must be a whole number from 0 to {most:,}, not "
            f"{excerpt(text) if text else 'empty'}."
        )
    return number


def _checked(pod: PodRow) -> PodRow:
    if pod.num_gpu and not pod.gpu_milli:
        raise ValueError(
            f"this pod has GPUs, so gpu_milli must be from 1 to {WHOLE}, for each of them."
        )
    if 0 < pod.gpu_milli < WHOLE and not pod.num_gpu:
        raise ValueError("this pod asks for part of a GPU, so num_gpu must be 1, not 0.")
    return pod if pod.num_gpu else pod._replace(gpu_milli=0)


def _made_up_nodes() -> list[NodeRow]:
    types = [(64, 256, 2, "small")] * 2 + [(96, 384, 8, "medium")] * 2 + [(48, 256, 4, "large")]
    return [
        NodeRow(f"node-{number:03}", 1000 * cpus, 1024 * memory, gpus, model)
        for number, (cpus, memory, gpus, model) in enumerate(types * 24)
    ]


def _made_up_pods() -> list[PodRow]:
    random, pods = np.random.RandomState(0), []
    sizes = [(0, 0), (1, 250), (1, 330), (1, 470), (1, 800), (1, 1000), (2, 1000), (8, 1000)]
    for number in range(700):
        gpus, milli = sizes[
            random.choice(len(sizes), p=np.array([12, 8, 8, 14, 10, 43, 4, 1]) / 100)
        ]
        cpus = int(random.choice([4, 8, 12, 16])) * (gpus * milli or 1500)
        spec = ("large", "medium|large", "")[min(2, random.randint(25))] if 0 < gpus < 8 else ""
        pods.append(
            PodRow(f"pod-{number:03}", min(cpus, 88_000), min(3 * cpus, 300_000), gpus, milli, spec)
        )
    return pods
