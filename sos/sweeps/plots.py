"""A sweep's plots, and those of them that show time, bound and least degree against size."""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sos.files import write_atomically
from sos.planted.statistics import Estimate
from sos.sweeps import words
from sos.sweeps.drawing import curve, look, plain, scale, set_apart
from sos.sweeps.facets import abscissa, facets, parameter_axis, series
from sos.sweeps.ownership import MAX_PANELS, is_free, require_own
from sos.sweeps.phase import phase_diagrams, success_curves
from sos.sweeps.record import UNFINISHED
from sos.sweeps.sheet import STYLE, Sheet
from sos.sweeps.summary import LAWS, Group, split

_PSEUDO = {"marker": "_", "markersize": 10, "linestyle": "none", "color": "black", "zorder": 1.8}
_BEST = {"color": "0.3", "linewidth": 0.7, "markersize": 6, "markeredgewidth": 0.6, "zorder": 3}
_BEST_MARKS = {False: {"marker": "x", "linestyle": ":"}, True: {"marker": "+", "linestyle": "-."}}
_THRESHOLD = {"color": "0.8", "linewidth": 3, "zorder": 0.5, "label": "threshold for a planted solution"}
_MEANS = "Means over the trials. Bars are one standard error."


def figures(groups: list[Group]) -> Generator[tuple[str, Sheet], None, None]:
    """Each plot that the results have something for, with its name."""
    with STYLE:
        for plot in (_time, _bound, _by_size, _least_degree, success_curves, phase_diagrams):
            yield from plot(groups)


def draw_all(groups: list[Group], folder: Path) -> tuple[list[Path], list[Path]]:
    """Write the plots. Returns the PNG files, and the PDF and SVG names that the user's files have.

    Those do not stop a sweep, since a folder of release 0.1.0 may hold them and must resume.
    """
    drawn, skipped = [], []
    with closing(figures(groups)) as made:  # an error must not leave the style in force
        for name, figure in made:
            drawn.append(picture := folder / f"{name}.png")
            pixels = figure.render(picture.name)
            require_own(folder, [picture.name])  # the user may have put a file there while the cells ran
            write_atomically(picture, pixels)
            # A PDF and an SVG take most of the time. Each names its PNG, so that a resumed sweep can keep it.
            source = hashlib.sha256(pixels).hexdigest()
            for path in (picture.with_suffix(".pdf"), picture.with_suffix(".svg")):
                if not is_free(path):
                    skipped.append(path)
                elif not (path.exists() and source.encode() in path.read_bytes()):
                    write_atomically(path, figure.render(path.name, source))
    return drawn, skipped


def _time(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    if not (timed := [group for group in groups if any(group.values("seconds"))]):
        return
    x, methods = abscissa(timed), list(series(groups))
    sheet = Sheet(words.title(timed, "running time", [x]), curves=len(methods))
    (axes,), curves = sheet.panels, []
    for label, line in series(timed).items():
        points, stopped = [], []
        for place, part in split(line, lambda group: group.parameters[x]).items():
            # By seed, since an instance can lie in the groups of several settings.
            by_seed = {record.seed: record.outcome for group in part for record in group.records}
            outcomes = [outcome for outcome in by_seed.values() if outcome.seconds]
            stopped += [(place, outcome.seconds) for outcome in outcomes if outcome.status in UNFINISHED]
            if times := [outcome.seconds or 0 for outcome in outcomes if outcome.status not in UNFINISHED]:
                points.append((place, Estimate(*np.quantile(times, [0.5, 0.25, 0.75]))))
        curves.append(curve(axes, points, label, **look(methods.index(label))))
        if stopped:
            style = look(methods.index(label), True) | {"linestyle": "none"}
            curves[-1] += axes.plot(
                *zip(*stopped, strict=True), label=plain(f"{label}: stopped early"), **style
            )
    set_apart(axes, curves)
    parameter_axis(axes, "x", x, timed)
    low, high = axes.dataLim.intervaly
    axes.set_ylim(low / 1.6, high * 1.6)  # a narrow axis would make a trend of noise
    scale(axes, "y", "time for one instance (seconds)", True)
    pooled = ", over all settings" * bool(words.given(timed, [x], shared=False))
    yield "time", sheet.finish(f"Medians and quartiles of the finished trials{pooled}.")


def _mean(group: Group, column: str, planted: bool) -> Estimate | None:
    """With its standard error, over the trials with a bound. A mean over fewer could cross the bound's."""
    outcomes = (record.outcome for record in group.records if record.planted == planted)
    values = [getattr(outcome, column) for outcome in outcomes if outcome.bound is not None]
    if not values or None in values:
        return None
    centre, error = float(np.mean(values)), float(np.std(values)) / max(1, len(values) - 1) ** 0.5
    return Estimate(centre, centre - error, centre + error)


def _best(groups: list[Group], planted: bool) -> float | None:
    """The best of the methods' mean best values. In either sense it is the one nearest to a bound."""
    means = [(_mean(group, "best_value", planted), _mean(group, "bound", planted)) for group in groups]
    known = [(best.value, bound.value) for best, bound in means if best and bound]
    return min((best for best, _ in known), key=lambda best: abs(best - known[0][1]), default=None)


def _enclosure(
    axes: Any, places: list[tuple[float, Group]], planted: bool, label: str, number: int
) -> list[Any]:
    """The bound and the pseudo-value, between which the relaxation's value lies. Returns their artists."""
    bounds = [(x, _mean(group, "bound", planted)) for x, group in places]
    drawn = curve(axes, bounds, label, **look(number, planted))
    if pseudo := [(x, mean.value) for x, group in places if (mean := _mean(group, "pseudo_value", planted))]:
        drawn += axes.plot(*zip(*pseudo, strict=True), **_PSEUDO | {"color": look(number)["color"]})
    return drawn


def _level(axes: Any, points: Sequence[tuple[float, Any]], **style: Any) -> None:
    """A line to compare with. If it has only one place, it spans the panel."""
    known = [point for point in points if point[1] is not None]
    if known and len(points) == 1:
        axes.axhline(known[0][1], **style | {"marker": "none", "zorder": min(1, style["zorder"])})
        axes.update_datalim(known, updatex=False)
    elif known:
        axes.plot(*zip(*known, strict=True), **style)


def _value_axis(axes: Any) -> None:
    axes.autoscale_view()
    low, high = axes.get_ylim()
    if (lack := 0.02 * max(abs(low), abs(high)) - (high - low)) > 0:  # or rounding would look like a gap
        axes.set_ylim(low - lack / 2, high + lack / 2)
    scale(axes, "y", "value of the objective", False)


def _explain_pseudo(axes: Any, groups: list[Group]) -> None:
    if any(_mean(group, "pseudo_value", planted) for group in groups for planted in (False, True)):
        axes.plot([], [], label="checked pseudo-value", **_PSEUDO)


def _bound(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    if not (bounded := [group for group in groups if group.values("bound")]):
        return
    x, methods = abscissa(bounded), list(series(groups))
    parts, note = facets(bounded, [x])
    sheet = Sheet(
        words.title(bounded, words.bound(bounded), [x]), list(parts), curves=2 * len(series(bounded))
    )
    for axes, part in zip(sheet.panels, parts.values(), strict=True):
        columns = sorted(split(part, lambda group: group.parameters[x]).items())
        curves: dict[str, list[Any]] = defaultdict(list)
        for (label, line), (law, planted) in product(series(part).items(), LAWS.items()):
            places = [(group.parameters[x], group) for group in line]
            curves[label] += _enclosure(axes, places, planted, f"{label}: bound, {law}", methods.index(label))
        set_apart(axes, list(curves.values()))
        _explain_pseudo(axes, part)
        for law, planted in LAWS.items():
            best = [(at, _best(column, planted)) for at, column in columns]
            _level(axes, best, label=f"best value found, {law}", **_BEST | _BEST_MARKS[planted])
        _level(axes, [(at, np.mean(column[0].values("threshold"))) for at, column in columns], **_THRESHOLD)
        parameter_axis(axes, "x", x, part)
        _value_axis(axes)
    yield "bound", sheet.finish(_MEANS, note)


def _by_size(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    """What each further row buys. A whole relaxation is the last point of its degree."""
    bounded = [group for group in groups if group.values("bound")]
    if not any(group.max_size for group in bounded):
        return
    parts, note = facets(bounded, [], MAX_PANELS // 2)
    degrees = sorted({group.degree or 0 for group in bounded})
    costs = {"matrix_size": "rows of the largest block", "seconds": "time for one instance (seconds)"}
    title = words.title(bounded, f"{words.bound(bounded)} against size and time", [])
    sheet = Sheet(title, [title for title in parts for _ in costs], 2)
    for axes, (part, cost) in zip(sheet.panels, product(parts.values(), costs), strict=True):
        lines = sorted(split(part, lambda group: group.degree or 0).items())
        for (degree, line), (law, planted) in product(lines, LAWS.items()):
            places = [(mean.value, group) for group in line if (mean := _mean(group, cost, planted))]
            _enclosure(axes, places, planted, f"SoS, degree {degree}: bound, {law}", degrees.index(degree))
        _explain_pseudo(axes, part)
        for law, planted in LAWS.items():
            best = [(1, _best(part, planted))]
            _level(axes, best, label=f"best value found, {law}", **_BEST | _BEST_MARKS[planted])
        scale(axes, "x", costs[cost], True)
        _value_axis(axes)
    yield "size", sheet.finish(_MEANS, note)


def _least_degree(groups: list[Group]) -> Iterator[tuple[str, Sheet]]:
    if not (
        judged := [group for group in groups if group.method == "sos" and group.degree and group.success]
    ):
        return
    x, degrees = abscissa(judged), sorted({group.degree or 0 for group in judged})
    beyond, (parts, note) = degrees[-1] + 2, facets(judged, [x], 6)
    sheet = Sheet(words.title(judged, "least degree that succeeds in over half of the trials", [x]))
    (axes,) = sheet.panels
    for place, (setting, part) in enumerate(parts.items()):
        least = {
            at: min(
                (group.degree or 0 for group in column if group.success and group.success.value > 0.5),
                default=beyond,
            )
            for at, column in sorted(split(part, lambda group: group.parameters[x]).items())
        }
        apart = 0.25 * (place - (len(parts) - 1) / 2)
        axes.plot(
            list(least), np.add(list(least.values()), apart), label=plain(setting) or None, **look(place)
        )
    for degree in (*degrees, beyond):  # a band holds the curves that have one value
        axes.axhspan(degree - 0.8, degree + 0.8, color="0.94", linewidth=0, zorder=0)
    parameter_axis(axes, "x", x, judged)
    axes.set(ylabel="least SoS degree, of those run", ylim=(degrees[0] - 1, beyond + 1))
    axes.set_yticks([*degrees, beyond], [*map(str, degrees), "none"])
    yield "degree", sheet.finish(words.tests(judged), note)
