"""A sweep's plots against size: time, bound, and the least degree that distinguishes."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sos.planted.model import Model
from sos.planted.statistics import Estimate
from sos.sweeps.drawing import curve, is_wide, look, panels, plain, save, scale, some
from sos.sweeps.ownership import MAX_PANELS, require_own, signature
from sos.sweeps.phase import phase_diagrams, success_curves
from sos.sweeps.record import UNFINISHED, setting_text
from sos.sweeps.summary import Group, split


def draw_all(kind: type[Model], groups: list[Group], folder: Path) -> list[Path]:
    """Write each plot that the results have something for."""
    groups = sorted(groups, key=lambda group: (group.method != "sos", group.method, group.degree or 0))
    figures: list[Iterator[tuple[str, Any]]] = [
        plot(kind, groups)
        for plot in (_time, _bound, _by_size, _least_degree, success_curves, phase_diagrams)
    ]
    return [_save(figure, folder / f"{name}.png") for made in figures for name, figure in made]


def _save(figure: Any, path: Path) -> Path:
    require_own(path.parent, [path.name])  # the user may have put a file there while the cells ran
    return save(figure, path, metadata=signature(path.name))


def _size(group: Group) -> int:
    return int(group.parameters["n"])


def _size_axis(axes: Any, groups: list[Group]) -> None:
    sizes = [_size(group) for group in groups]
    scale(axes, "x", "n", is_wide(sizes), sizes)


def _time(kind: type[Model], groups: list[Group]) -> Iterator[tuple[str, Any]]:
    figure, (axes,) = panels(1, f"{kind.title()}: time of a cell (median and quartiles)")
    for colour, (label, series) in enumerate(split(groups, lambda group: group.label).items()):
        points = []
        for n, part in split(series, _size).items():
            # By seed, since an instance can lie in the groups of several settings.
            by_seed = {record.seed: record.outcome for group in part for record in group.records}
            outcomes = [outcome for outcome in by_seed.values() if outcome.seconds]
            done = split(outcomes, lambda outcome: outcome.status not in UNFINISHED)
            if True in done:
                times = [outcome.seconds or 0 for outcome in done[True]]
                points.append((n, Estimate(*np.quantile(times, [0.5, 0.25, 0.75]))))
            for outcome in done.get(False, ()):
                axes.plot(n, outcome.seconds, "x", color=f"C{colour}", label="stopped early")
        curve(axes, points, label, **look(colour))
    if axes.has_data():
        _size_axis(axes, groups)
        scale(axes, "y", "seconds", True)
        yield "time", figure


def _bound(kind: type[Model], groups: list[Group]) -> Iterator[tuple[str, Any]]:
    settings = split(
        (group for group in groups if group.values("bound")), lambda group: setting_text(group.setting)
    )
    if not settings:
        return
    shown, colours = some(settings), list(dict.fromkeys(group.label for group in groups))
    figure, grid = panels(len(shown), f"{kind.title()}: proved bound (mean and 95% interval)")
    for axes, setting in zip(grid, shown, strict=True):
        for label, series in split(settings[setting], lambda group: group.label).items():
            for planted, law, dashes in ((False, "null", "-"), (True, "planted", "--")):
                points = [(_size(group), group.average("bound", planted)) for group in series]
                curve(axes, points, f"{label}, {law}", linestyle=dashes, **look(colours.index(label)))
        levels = sorted(
            {_size(group): np.mean(group.values("threshold")) for group in settings[setting]}.items()
        )
        axes.plot(*zip(*levels, strict=True), "k:_", label="threshold")
        axes.set_title(plain(setting), fontsize="small")
        _size_axis(axes, groups)
        scale(axes, "y", "bound", False)
    yield "bound", figure


def _by_size(kind: type[Model], groups: list[Group]) -> Iterator[tuple[str, Any]]:
    """What each further row buys. A whole relaxation is the last point of its degree."""
    bounded = [group for group in groups if group.values("bound")]
    if not any(group.max_size for group in bounded):
        return
    facets = split(bounded, lambda group: setting_text({"n": _size(group), **group.setting}))
    shown, degrees = some(facets, MAX_PANELS // 2), sorted({group.degree or 0 for group in bounded})
    figure, grid = panels(2 * len(shown), f"{kind.title()}: proved bound against size and time (means)", 2)
    for axes, (facet, column) in zip(grid, product(shown, ("matrix_size", "seconds")), strict=True):
        for degree, series in split(facets[facet], lambda group: group.degree or 0).items():
            for planted, law, dashes in ((False, "null", "-"), (True, "planted", "--")):
                means = [[group.average(key, planted) for key in (column, "bound")] for group in series]
                if points := sorted((x.value, y.value) for x, y in means if x and y):
                    style = {"linestyle": dashes, "marker": "o", **look(degrees.index(degree))}
                    axes.plot(*zip(*points, strict=True), label=f"degree {degree}, {law}", **style)
        for planted, law, dashes in ((False, "null", ":"), (True, "planted", "-.")):
            if best := [value for group in facets[facet] for value in group.values("best_value", planted)]:
                axes.axhline(np.mean(best), color="black", linestyle=dashes, label=f"best solution, {law}")
        axes.set_title(plain(facet), fontsize="small")
        scale(axes, "x", "rows of the largest block" if column == "matrix_size" else column, True)
        scale(axes, "y", "bound", False)
    yield "size", figure


def _least_degree(kind: type[Model], groups: list[Group]) -> Iterator[tuple[str, Any]]:
    judged = [group for group in groups if group.method == "sos" and group.degree and group.success]
    if not judged:
        return
    degrees = sorted({group.degree or 0 for group in judged})
    beyond, settings = degrees[-1] + 2, split(judged, lambda group: setting_text(group.setting))
    figure, (axes,) = panels(1, f"{kind.title()}: least degree that refutes over half of the null trials")
    for place, setting in enumerate(shown := some(settings, 10)):
        least = {
            n: min(
                (group.degree or 0 for group in part if group.success and group.success.value > 0.5),
                default=beyond,
            )
            for n, part in sorted(split(settings[setting], _size).items())
        }
        apart = 0.05 * (place - (len(shown) - 1) / 2)  # so that equal lines stay visible
        axes.plot(list(least), np.add(list(least.values()), apart), "o-", label=plain(setting) or None)
    _size_axis(axes, groups)
    axes.set(ylabel="degree", ylim=(degrees[0] - 0.7, beyond + 0.7))
    axes.set_yticks([*degrees, beyond], [*map(str, degrees), "none that ran"])
    yield "degree", figure
