"""Who gains and who loses in a what-if, as tables and as a picture."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from schedbench.core.effects import Effect
from schedbench.core.replay import Replay
from schedbench.reporting.document import Block, Picture, Table
from schedbench.reporting.figures import WAIT_TICKS, Figure, label
from schedbench.reporting.ratios import ROW_HEIGHT
from schedbench.reporting.trust import NO_VERDICT, is_far_off, marked
from schedbench.reporting.wording import NOTHING, duration, number, verdict

MAX_ROWS = 60
BUSIEST_USERS = 10
PALE = 0.15
Effects = Mapping[str, dict[str, list[Effect]]]  # by setting, and then by kind of group
_TITLES = {
    "partition": "Partition",
    "QOS": "QOS",
    "width": "Width (processors)",
    "length": "Run time",
    "user": "Busiest users",
}


def effect_blocks(
    effects: Effects, best: Collection[str], replay: Replay | None, picture: str = "effects"
) -> Iterator[Block]:
    """Tables of who gains and loses under each setting, and a picture of the `best` settings."""
    judged, groups = not is_far_off(replay), next(iter(effects.values()))
    for kind in (kind for kind in _TITLES if kind in groups and kind != "user"):
        yield _class_table(effects, kind, judged) if _is_shown(kind, groups) else ""
    yield _user_table(effects) if judged and len(groups["user"]) > 1 else ""
    shown = {name: own for name, own in effects.items() if name in best}
    drawing = marked(partial(_draw_effects, shown, judged), replay)
    yield Picture(picture, "Who gains and who loses", drawing)


def _is_shown(kind: str, groups: dict[str, list[Effect]]) -> bool:
    return kind in groups and (kind != "QOS" or len(groups[kind]) > 1)


def _draw_effects(effects: Effects, judged: bool, figure: Figure) -> None:
    """Changes that are not clear are pale."""
    from matplotlib.colors import SymLogNorm

    outcomes = list(effects.values())
    figure.set_figheight(2.3 + ROW_HEIGHT * len(outcomes))
    groups = outcomes[0]
    columns = {kind: list(range(len(groups[kind]))) for kind in _TITLES if _is_shown(kind, groups)}
    columns["user"] = sorted(columns["user"], key=lambda i: -groups["user"][i].jobs)[:BUSIEST_USERS]
    changes = {
        kind: np.array([[each[kind][i].change.value for i in shown] for each in outcomes])
        for kind, shown in columns.items()
    }
    limit = max(600, *(np.abs(values).max() for values in changes.values()))
    norm = SymLogNorm(limit / 30, vmin=-limit, vmax=limit)
    widths = [max(len(shown), 5) for shown in columns.values()]
    panels = figure.subplots(1, len(columns), sharey=True, width_ratios=widths)
    for axes, (kind, shown) in zip(panels, columns.items(), strict=True):
        clear = np.array([[judged and each[kind][i].is_clear for i in shown] for each in outcomes])
        style: dict[str, Any] = {"norm": norm, "cmap": "RdBu_r", "edgecolor": "white"}
        axes.pcolormesh(np.ma.array(changes[kind], mask=clear), alpha=PALE, **style)
        cells = axes.pcolormesh(np.ma.array(changes[kind], mask=~clear), **style)
        names = [label(groups[kind][i].group, 1.1) for i in shown]
        axes.set_xticks(np.arange(len(shown)) + 0.5, names, rotation=90)
        axes.set_title(_TITLES[kind])
        axes.grid(False)
    panels[0].set_yticks(np.arange(len(outcomes)) + 0.5, [label(name, lines=2) for name in effects])
    panels[0].invert_yaxis()
    bar = figure.colorbar(cells, ax=panels, location="bottom", aspect=40, fraction=0.2, pad=0.06)
    ticks = {"0": 0} | {
        f"{sign}{name}": factor * seconds
        for name, seconds in WAIT_TICKS.items()
        for sign, factor in (("-", -1), ("+", 1))
        if limit / 60 <= seconds <= limit
    }
    bar.set_ticks(list(ticks.values()), labels=list(ticks))
    bar.minorticks_off()
    bar.set_label("Change in mean wait: blue gains, red loses, and pale is not clear")


def _class_table(effects: Effects, kind: str, judged: bool) -> Table:
    def cell(effect: Effect) -> str:
        change = duration(effect.change.value, "+")
        return change if judged and effect.is_clear else f"({change})"

    classes = next(iter(effects.values()))[kind]
    rows = [
        ["jobs", *(number(each.jobs) for each in classes)],
        ["base wait", *(duration(each.base_wait) for each in classes)],
        *([name, *map(cell, each[kind])] for name, each in effects.items()),
    ]
    words = kind if kind.isupper() else _TITLES[kind].lower()
    caption = f"Change in mean wait by {words}. Minus is a gain; brackets mean it is not clear."
    return Table(["", *(each.group for each in classes)], rows, 1, caption)


def _user_table(effects: Effects) -> Table:
    def most(users: list[Effect]) -> str:
        user = max(users, key=lambda each: abs(each.change.value) * each.jobs, default=None)
        if user is None:
            return NOTHING
        return f"{user.group}: {duration(user.base_wait)} to {duration(user.wait)}"

    rows = []
    for name, own in effects.items():
        moved = [user for user in own["user"] if user.is_clear]
        gain, lose = ([u for u in moved if u.change.value * sign > 0] for sign in (-1, 1))
        rows.append([name, most(gain), most(lose), number(len(gain)), number(len(lose))])
    caption = (
        f"Users, of {len(own['user']):,}, who gain and lose. Those whose total "
        "wait moves most are shown, with their mean wait before and after."
    )
    header = ["setting", "gains most", "loses most", "users\ngain", "users\nlose"]
    return Table(header, rows, 3, caption)


def effects_data(effects: dict[str, list[Effect]], void: bool, judged: bool) -> dict[str, Any]:
    """One setting's effects for JSON. A `void` setting, which cannot be judged, has none."""

    def data(effect: Effect) -> dict[str, Any]:
        waits = {"base_mean_wait": effect.base_wait, "mean_wait": effect.wait}
        change = dict(zip(("change", "change_low", "change_high"), effect.change, strict=True))
        said = verdict(effect.change, 0) if judged and effect.trusted else NO_VERDICT
        clear = {"clear": judged and effect.is_clear, "verdict": said}
        return {"group": effect.group, "jobs": effect.jobs} | waits | change | clear

    return {
        f"by_{kind.lower()}": [] if void else [*map(data, own)] for kind, own in effects.items()
    }


def setting_records(setting: dict[str, Any], identity: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """One setting's JSON as rows for CSV, each of which starts with its `identity`."""
    plain = {name: value for name, value in setting.items() if not isinstance(value, list | dict)}
    yield identity | {"by": "all", "group": "all"} | plain
    for kind in map(str.lower, _TITLES):
        yield from (identity | {"by": kind} | each for each in setting.get(f"by_{kind}") or ())
