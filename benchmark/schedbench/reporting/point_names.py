"""Writing names beside the points of a plot, so that none covers another."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from schedbench.arrays import Floats
from schedbench.reporting.figures import GREY, Axes, inches_of, label

_SIZE, _HEIGHT, _DOT = 8, 10.5, 3.5  # all in points
_STEPS = (0, 1, -1, 2, -2, 3, -3, 4, -4)  # lines above the point, nearest first


def name_points(
    axes: Axes, points: Mapping[str, tuple[float, float]], inches: tuple[float, float]
) -> None:
    """Name each point of a plot whose axes are logarithmic, and about `inches` in size."""
    low, high = np.log([axes.get_xlim(), axes.get_ylim()]).T
    size = 72 * np.array(inches)
    places = {k: ((np.log(v) - low) / (high - low) * size).round(3) for k, v in points.items()}
    taken = [np.array([place - _DOT, place + _DOT]) for place in places.values()]

    def covered(box: Floats) -> int:
        outside = (box[0] < 0).any() or (box[1] > size).any()
        return 10 * int(outside) + sum(
            bool(((box[0] < b[1]) & (b[0] < box[1])).all()) for b in taken
        )

    for name, place in places.items():
        width, choices = 72 * inches_of(text := label(name, 2.4)) * _SIZE / 10, []
        for step, side in product(_STEPS, (1, -1)):
            offset = side * (5 + 2 * abs(step)), step * 0.6 * _HEIGHT
            corner = place + offset - (width if side < 0 else 0, _HEIGHT / 2)
            choices.append((offset, np.array([corner, corner + (width, _HEIGHT)])))  # noqa: RUF005
        (across, up), box = min(choices, key=lambda choice: covered(choice[1]))
        taken.append(box)
        line = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "relpos": (int(across < 0), 0.5)}
        axes.annotate(
            *(text, points[name], (across, up)),
            textcoords="offset points",
            ha="left" if across > 0 else "right",
            va="center",
            size=_SIZE,
            arrowprops=line | {"shrinkA": 0} if abs(up) > _HEIGHT else None,
        )
