"""Success against the model's parameters, with the thresholds that the papers predict drawn in."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import cycle, pairwise, product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap

from sos.errors import InputError
from sos.planted.parameters import field_named, number_type
from sos.planted.statistics import Estimate
from sos.sweeps import words
from sos.sweeps.drawing import DASHES, curve, is_wide, look, plain, scale, set_apart
from sos.sweeps.facets import facets, parameter_axis, series, varying
from sos.sweeps.ownership import MAX_PANELS
from sos.sweeps.sheet import Sheet
from sos.sweeps.summary import Group, split

Measure = Callable[[Group], Estimate | None]
MEASURES: dict[str, Measure] = {
    "success": lambda group: group.success,
    "overlap": lambda group: group.average("overlap"),
}
# Lightness alone carries the value, and black lines show on the darkest.
_SHADES = ListedColormap(colormaps["YlGnBu"](np.linspace(0.02, 0.62, 21)))


def _margins(
    group: Group, spans: dict[str, tuple[float, float]]
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """A fine grid over the spans, and on it the logarithm of each of the model's margins."""
    fixed = frozenset(item for item in group.asked.items() if item[0] not in spans)
    return _margins_at(group.kind, fixed, tuple(spans.items()))


@lru_cache(MAX_PANELS)  # every method's panel and both measures have the same predictions
def _margins_at(
    kind: Any, fixed: frozenset[tuple[str, Any]], spans: tuple[tuple[str, tuple[float, float]], ...]
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    lines = []
    for name, (low, high) in spans:
        line = (np.geomspace if is_wide([low, high]) else np.linspace)(low, high, 40)
        lines.append(np.unique(line.round()) if number_type(field_named(kind, name)) is int else line)
    shape = [len(line) for line in lines]
    fields: dict[str, np.ndarray] = defaultdict(lambda: np.full(shape, np.nan))
    for index in product(*map(range, shape)):
        point = {name: line[i] for (name, _), line, i in zip(spans, lines, index, strict=True)}
        with suppress(InputError, ArithmeticError, ValueError):  # the model does not exist at this point
            for label, ratio in kind(**dict(fixed) | point).margins().items():
                fields[label][index] = np.log(ratio) if ratio > 0 else np.nan
    return lines, fields


def _predicted(label: str, dashes: Any) -> dict[str, Any]:
    return {
        "color": "black",
        "linestyle": dashes,
        "linewidth": 1,
        "label": plain(f"predicted threshold: {label}"),
    }


def crossing(x: Sequence[float], y: Any, log: bool = False) -> float | None:
    """Where the broken line through the points first passes zero."""
    for i in np.flatnonzero((np.asarray(y[:-1]) * y[1:] <= 0) & (np.diff(y) != 0)).tolist():
        share = y[i] / (y[i] - y[i + 1])
        return float(x[i] * (x[i + 1] / x[i]) ** share if log else x[i] + share * (x[i + 1] - x[i]))
    return None


def half_way(points: Sequence[tuple[float, Estimate | None]]) -> Estimate | None:
    """Where a share crosses 1/2. The interval spans the places at which the share's own contains 1/2."""
    known = sorted((x, *estimate) for x, estimate in points if estimate)
    if not known:
        return None
    x, *curves = np.array(known).T
    value, low, high = (crossing(x, shares - 0.5, is_wide(x)) for shares in curves)
    if value is None:
        return None
    places = [
        value,
        *x[(curves[1] <= 0.5) & (curves[2] >= 0.5)],
        *(end for end in (low, high) if end is not None),
    ]
    return Estimate(value, min(places), max(places))


def success_curves(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    if not (judged := [group for group in groups if group.success]):
        return
    name, methods, tests = ["n", *varying(judged)][-1], series(groups), split(judged, words.test)
    parts, note = facets(judged, [name])
    sheet = Sheet(
        words.title(judged, "how often the test succeeds", [name]), list(parts), curves=len(methods)
    )
    for axes, part in zip(sheet.panels, parts.values(), strict=True):
        curves = []
        for label, line in series(part).items():
            style = look(list(methods).index(label), line[0].empirical)
            text = label if len(tests) == 1 else f"{label}: {words.test(line[0], short=True)}"
            points = [(group.parameters[name], group.success) for group in line]
            curves.append(curve(axes, points, text, **style))
        set_apart(axes, curves)
        values = [group.parameters[name] for group in part]
        (grid,), fields = _margins(part[0], {name: (min(values), max(values))})
        for (label, field), dashes in zip(fields.items(), cycle(DASHES)):
            # A margin that only wobbles about 1, as a rounded default can make it, predicts no threshold.
            if not field[0] * field[-1] > 0 and (at := crossing(grid.tolist(), field)) is not None:
                axes.axvline(at, zorder=1, **_predicted(label, dashes))
        axes.set_ylim(-0.05, 1.05)
        scale(axes, "y", _share(judged), False, [0, 0.25, 0.5, 0.75, 1])
        parameter_axis(axes, "x", name, part)
    yield "success", sheet.finish(words.tests(judged), "Bars are 95% intervals.", note)


def _share(groups: list[Group]) -> str:
    tests = {words.test(group, short=True) for group in groups}
    return f"share of {tests.pop()}" if len(tests) == 1 else "share of trials (two different tests)"


def phase_diagrams(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    """A figure for each measure and each value of any third parameter, with a panel for each method."""
    for name, measure in MEASURES.items():
        measured = [group for group in groups if measure(group)]
        if len(sides := varying(measured)[-2:]) == 2:
            parts, _ = facets(measured, sides)
            for number, part in enumerate(parts.values(), 1):
                yield f"phase-{name}" + f"-{number}" * (len(parts) > 1), _phase_diagram(name, part, *sides)


def _phase_diagram(name: str, groups: list[Group], x: str, y: str) -> Sheet:
    methods, is_test = series(groups), name == "success"
    titles = list(methods)
    if is_test and len(split(groups, words.test)) > 1:
        titles = [f"{label}: {words.test(line[0], short=True)}" for label, line in methods.items()]
    subject = "where the test succeeds" if is_test else "recovery of the hidden solution"
    sheet = Sheet(words.title(groups, subject, [x, y]), titles)
    for axes, line in zip(sheet.panels, methods.values(), strict=True):
        image = draw_phase(axes, line, x, y, MEASURES[name])
    sheet.add_scale(image, _share(groups) if is_test else "mean overlap with the hidden solution")
    rounded = "The overlap of SoS is after rounding and local search." * any(
        group.method == "sos" for group in groups
    )
    return sheet.finish(words.tests(groups) if is_test else rounded)


def tile_edges(values: Sequence[float], log: bool) -> np.ndarray:
    centres = np.log(values) if log else np.array(values, float)
    steps = np.diff(centres) if len(values) > 1 else np.array([0.2 if log else 0.2 * abs(centres[0]) or 1])
    edges = np.concatenate(
        [centres[:1] - steps[0] / 2, (centres[:-1] + centres[1:]) / 2, centres[-1:] + steps[-1] / 2]
    )
    return np.exp(edges) if log else edges


def draw_phase(axes: Any, line: Sequence[Group], x: str, y: str, measure: Measure) -> Any:
    """One method's measure over two parameters. The heights of the tiles may differ between columns."""
    xs, ys = (sorted({group.parameters[name] for group in line}) for name in (x, y))
    sides, columns = tile_edges(xs, is_wide(xs)), split(line, lambda group: group.parameters[x])
    # If all columns share their heights, a point with no result is a hole and not a part of its neighbours.
    holes = dict.fromkeys(ys if all(group.setting.get(y) == group.parameters[y] for group in line) else ())
    tiles, shares, middle = [], [], []
    for place, (left, right) in zip(xs, pairwise(sides), strict=True):
        points = sorted((holes | {group.parameters[y]: measure(group) for group in columns[place]}).items())
        heights = tile_edges([height for height, _ in points], is_wide(ys))
        for (_, estimate), (low, high) in zip(points, pairwise(heights), strict=True):
            if estimate:
                tiles.append([(left, low), (right, low), (right, high), (left, high)])
                shares.append(estimate.value)
        middle.append((place, half_way(points)))
    image = PolyCollection(tiles, array=shares, cmap=_SHADES, clim=(0, 1), edgecolors="face", linewidths=0.3)
    axes.add_collection(image)
    if len(tiles) < len(xs) * len(ys):  # bare paper would look like a share of 0
        axes.fill([], [], facecolor="white", edgecolor="0.7", hatch="////", linewidth=0, label="no result")
        axes.patch.set(hatch="////", edgecolor="0.7")
    curve(
        axes,
        middle,
        "crosses 1/2, with its 95% interval",
        color="black",
        markerfacecolor="white",
        linestyle="none",
    )
    parameter_axis(axes, "x", x, line)
    parameter_axis(axes, "y", y, line)
    axes.set(xlim=sides[[0, -1]], ylim=(np.min(tiles, (0, 1))[1], np.max(tiles, (0, 1))[1]))
    draw_predictions(axes, line[0], x, y)
    return image


def draw_predictions(axes: Any, group: Group, x: str, y: str) -> None:
    """The lines on which the model's margins are 1, with its other parameters as in the group."""
    view = {x: axes.get_xlim(), y: axes.get_ylim()}
    lines, fields = _margins(group, view)
    for (label, field), dashes in zip(fields.items(), cycle(DASHES)):
        if min(field.shape) > 1 and (field < 0).any() and (field > 0).any():
            axes.contour(*lines, field.T, [0], colors="black", linestyles=[dashes], linewidths=1)
            axes.plot([], [], **_predicted(label, dashes))
    axes.set(xlim=view[x], ylim=view[y])
