"""What the plots share. They use no pyplot, so they need no display and leave no global state."""

import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from sos.files import write_atomically
from sos.planted.statistics import Estimate
from sos.sweeps.ownership import MAX_PANELS
from sos.text import escaped, printable

DASHES = ("--", ":", "-.", (0, (7, 2, 1, 2, 1, 2)), (0, (10, 3)), "-")
_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#aa4499",
    "#b8860b",
    "#332288",
    "#882255",
)  # for any colour vision
_MARKERS = "os^Dv<>pP*Xh"


def plain(text: str) -> str:
    """Text that matplotlib neither reads as mathematics nor hides from a legend, and has glyphs for."""
    shown = "".join(c if c.isascii() or ord(c) in _glyphs() else escaped(c) for c in printable(text))
    return (" " if text.startswith("_") else "") + shown.replace("$", r"\$")


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(findfont("DejaVu Sans")).get_charmap())


def some(items: Iterable[Any], most: int = MAX_PANELS) -> list[Any]:
    """At most this many items, evenly spread."""
    listed = list(items)
    return [listed[i] for i in np.linspace(0, len(listed) - 1, min(most, len(listed))).round().astype(int)]


def panels(count: int, title: str, columns: int = 3) -> tuple[Figure, list[Any]]:
    """A figure for the screen. A sweep's own plots are each a `Sheet`."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(6.6, 4.2 * columns), 3.5 * rows + 1.1), layout="constrained")
    figure.suptitle(plain(title), fontsize="medium")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def is_wide(values: Sequence[float]) -> bool:
    """Whether the values are better shown on a logarithmic axis. Evenly spaced ones are not."""
    steps = np.diff(sorted(set(values)))
    return (
        min(values) > 0
        and max(values) >= 4 * min(values)
        and (len(steps) < 2 or max(steps) > 1.01 * min(steps))
    )


class _Marks(Locator):
    """Ticks at the grid's values, as many as have room for their labels."""

    def __init__(self, labels: dict[float, str]) -> None:
        self.labels = labels

    def __call__(self) -> list[float]:
        axis, is_level = self.axis, self.axis.axis_name == "x"
        box, marks = axis.axes.bbox, list(self.labels)
        low, high, *places = axis.get_transform().transform([*axis.get_view_interval(), *marks])
        em = FontProperties(size=rcParams["xtick.labelsize"]).get_size() * axis.figure.dpi / 72
        ems = (box.width if is_level else box.height) / em / abs(high - low)
        kept, end = [], -math.inf
        for mark, place in zip(marks, places, strict=True):
            half = 0.32 * len(self.labels[mark]) + 0.25 if is_level else 0.6
            if place * ems - half >= end:
                kept.append(mark)
                end = place * ems + half
        return kept

    def text(self, value: float, _: Any) -> str:
        return self.labels.get(value) or _number(value)


def _number(value: float, _: Any = None, digits: int = 6) -> str:
    text = f"{value:.0f}" if 100 <= abs(value) < 1e7 and value == round(value) else f"{value:.{digits}g}"
    return text.replace("e+0", "e").replace("e-0", "e-").replace("-", "\N{MINUS SIGN}")


def scale(axes: Any, side: str, name: str, log: bool, ticks: Iterable[float] = ()) -> None:
    """Name an axis, and give it plain numbers as ticks."""
    axis, marks = getattr(axes, f"{side}axis"), sorted(set(ticks))
    axis.set_label_text(plain(name))
    if log:
        getattr(axes, f"set_{side}scale")("log")
        axis.set_minor_locator(NullLocator())
    if marks:
        for digits in range(3, 18):
            labels = {
                mark: _number(round(mark) if digits == 3 and mark >= 100 else mark, None, digits)
                for mark in marks
            }
            if len(set(labels.values())) == len(marks):
                break
        axis.set_major_locator(locator := _Marks(labels))
        axis.set_major_formatter(locator.text)
        return
    low, high = axis.get_view_interval()
    if log and high > 3 * low:
        steps = (1,) if high > 100 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps, numticks=9))
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(_number)


def look(series: int, planted: bool = False) -> dict[str, Any]:
    """Marker and line tell the curves apart, so colour only helps."""
    colour = _COLOURS[series % len(_COLOURS)]
    turn, place = divmod(series, len(_MARKERS))
    return {
        "color": colour,
        "marker": _MARKERS[place],
        "markersize": 4 + 2 * turn,
        "markerfacecolor": "white" if planted else colour,
        "linestyle": "--" if planted else "-",
    }


def set_apart(axes: Any, curves: Sequence[list[Any]]) -> None:
    """Shift the artists of each curve sideways, so that equal ones all show. Lone points have more room."""
    is_lone = len({x for artists in curves for artist in artists for x in artist.get_xdata()}) == 1
    step = min(0.3, 1.3 / len(curves)) if is_lone else min(0.045, 0.11 / len(curves))  # inches
    for place, artists in enumerate(curves):
        offset = ScaledTranslation((place - (len(curves) - 1) / 2) * step, 0, axes.figure.dpi_scale_trans)
        for artist in artists:
            artist.set_transform(axes.transData + offset)


def curve(axes: Any, points: Iterable[tuple[float, Estimate | None]], label: str, **style: Any) -> list[Any]:
    """A line with error bars, through the points that have a value. Returns its artists."""
    known = sorted((x, *estimate) for x, estimate in points if estimate)
    if not known:
        return []
    x, value, low, high = np.array(known).T
    (line,) = axes.plot(x, value, label=plain(label), **{"marker": "o", "markersize": 4} | style)
    bars = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
    return [line, *axes.plot(x.repeat(3), bars, color=line.get_color(), linewidth=0.6, alpha=0.6, zorder=1.9)]


def legend_entries(figure: Figure) -> dict[str, Any]:
    return {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }


def save(figure: Figure, path: Path) -> Path:
    """Write a figure of `panels` as a PNG, with one legend below them all."""
    if entries := legend_entries(figure):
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
    figure.savefig(image, format="png", dpi=100)
    write_atomically(path, image.getvalue())
    return path
