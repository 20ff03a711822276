"""What the plots share. They use no pyplot, so they need no display and leave no global state."""

import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from sos.files import write_atomically
from sos.planted.statistics import Estimate
from sos.sweeps.ownership import MAX_PANELS
from sos.text import printable

DASHES = ("--", ":", "-.", (0, (7, 2, 1, 2, 1, 2)))


def plain(text: str) -> str:
    """Text that matplotlib neither reads as mathematics nor hides from a legend."""
    return (" " if text.startswith("_") else "") + printable(text).replace("$", r"\$")


def some(items: Iterable[Any], most: int = MAX_PANELS) -> list[Any]:
    """At most this many items, evenly spread."""
    listed = list(items)
    return [listed[i] for i in np.linspace(0, len(listed) - 1, min(most, len(listed))).round().astype(int)]


def panels(count: int, title: str, columns: int = 3) -> tuple[Figure, list[Any]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(6.6, 4.2 * columns), 3.5 * rows + 1.1), layout="constrained")
    figure.suptitle(plain(title), fontsize="medium")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def is_wide(values: Sequence[float]) -> bool:
    """Whether the values are better shown on a logarithmic axis."""
    return min(values) > 0 and max(values) >= 4 * min(values)


def scale(axes: Any, side: str, name: str, log: bool, ticks: Iterable[float] = ()) -> None:
    """Name an axis, and give it plain numbers as ticks."""
    axis, marks = getattr(axes, f"{side}axis"), sorted(set(ticks))
    axis.set_label_text(plain(name))
    if log:
        getattr(axes, f"set_{side}scale")("log")
        low, high = axis.get_view_interval()
        steps = (
            (1.0,)
            if high > 300 * low
            else (1.0, 2.0, 5.0)
            if high > 8 * low
            else (1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0)
        )
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_minor_locator(NullLocator())
    if 0 < len(marks) <= 9:
        axis.set_ticks(marks)
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:.7g}" if abs(value) >= 100 else f"{value:.3g}")
    )


def look(series: int) -> dict[str, Any]:
    """Later series get smaller markers, since degrees often agree and would hide each other."""
    return {"color": f"C{series}", "markersize": max(3, 9 - 2.5 * series)}


def curve(axes: Any, points: Iterable[tuple[float, Estimate | None]], label: str, **style: Any) -> None:
    """A line with error bars, through the points that have a value."""
    known = sorted((x, *estimate) for x, estimate in points if estimate)
    if known:
        x, value, low, high = np.array(known).T
        errors = np.maximum(0, [value - low, high - value])
        axes.errorbar(
            x,
            value,
            errors,
            label=plain(label),
            **{"marker": "o", "markersize": 4, "capsize": 2, "elinewidth": 0.7} | style,
        )


def save(figure: Figure, path: Path, dpi: int = 100, metadata: dict[str, str] | None = None) -> Path:
    """Write the figure, with one legend below all its panels."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = int(figure.get_figwidth() / (0.9 + 0.07 * max(map(len, entries))))
        figure.legend(
            entries.values(),
            entries,
            loc="outside lower center",
            ncols=max(1, columns),
            fontsize="small",
            frameon=False,
        )
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, metadata=metadata)
    write_atomically(path, image.getvalue())
    return path
