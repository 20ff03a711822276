"""Pictures of how far the relaxation lies above the best solution, on null instances.

The relaxation's value lies between a checked pseudo-expectation and a checked bound.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from sos.planted.statistics import mean
from sos.sweeps.drawing import curve, panels, scale
from sos.sweeps.summary import Group

Run = Callable[..., list[Group]]

_SERIES: dict[str, tuple[str, dict[str, Any]]] = {
    "bound": ("proved bound", {"color": "C0", "marker": "v", "markersize": 7}),
    "pseudo_value": ("checked pseudo-expectation", {"color": "C3", "marker": "^", "linestyle": "none"}),
    "best_value": ("best point found", {"color": "black", "marker": "x", "linestyle": ":"}),
}
_LOOSE = 1e-3  # the excess from which an instance counts as loose
_SECONDS = 300


def excesses(group: Group) -> list[float]:
    """By how much each checked pseudo-expectation is better than the best point, relatively."""
    outcomes = [record.outcome for record in group.records]
    return [max(0.0, each.pseudo_value / each.best_value - 1) for each in outcomes if each.pseudo_value]


def exponent(groups: list[Group], column: str) -> str:
    """The slope of a line through the logarithms, with two standard errors."""
    points = [(group.parameters["n"], value) for group in groups for value in group.values(column)]
    line = stats.linregress(*np.log(points).T)
    return f"{line.slope:.2f} ± {2 * line.stderr:.2f}"


def draw_values(axes: Any, groups: list[Group], title: str) -> None:
    """Exponents are fitted where every instance is loose, if that is so at three sizes."""
    sizes = [group.parameters["n"] for group in groups]
    for column, (label, style) in _SERIES.items():
        curve(
            axes, [(n, group.average(column)) for n, group in zip(sizes, groups, strict=True)], label, **style
        )
    loose = [group for group in groups if min(excesses(group), default=0) > _LOOSE]
    if len(loose) >= 3:
        lines = [f"exponents from n = {loose[0].parameters['n']}"]
        lines += [f"{label}: {exponent(loose, column)}" for column, (label, _) in _SERIES.items()]
    else:
        every = [excess for group in groups for excess in excesses(group)]
        lines = [f"{sum(excess > _LOOSE for excess in every)} of {len(every)} instances are loose"]
    axes.text(
        0.03, 0.97, "\n".join(lines), transform=axes.transAxes, verticalalignment="top", fontsize="small"
    )
    axes.set_title(title, fontsize="medium")
    scale(axes, "x", "n", True, sizes[::-2])
    scale(axes, "y", "value", True)
    print(title, *lines, sep="; ")


def draw_excess(axes: Any, groups: list[Group], label: str, **style: Any) -> None:
    points = [(group.parameters["n"], mean([100 * x for x in excesses(group)])) for group in groups]
    curve(axes, points, label, **style)
    axes.set(xlabel="n", ylabel="pseudo-expectation above the best point, %")
    for (n, excess), group in zip(points, groups, strict=True):
        widest = max(each.outcome.bound / each.outcome.pseudo_value - 1 for each in group.records)
        print(f"{label}, n = {n}: {excess.value:.1f}% above; bound within {widest:.1%} of that")


def _null(
    run: Run, name: str, model: str, trials: dict[int, list[int]], *degree: int, **options: Any
) -> list[Group]:
    """`trials` lists the sizes for each number of instances."""
    options = {"planted": False, "gap": 1e-2, "time_limit": _SECONDS} | options
    parts = (
        run(f"{name}-{count}", model, sizes, *degree, trials=count, **options)
        for count, sizes in trials.items()
    )
    return sorted((group for part in parts for group in part), key=lambda group: group.parameters["n"])


def tensor(run: Run) -> Any:
    figure, grid = panels(3, "Degree-4 SoS on a random tensor with no spike (means and 95% intervals)")
    sizes = {
        4: {5: [12, 20, 28, 34, 40, 48], 3: [56, 64], 2: [80]},
        3: {5: [12, 20, 30, 42], 3: [54, 66], 2: [78, 96]},
    }
    for axes, (order, trials) in zip(grid, sizes.items(), strict=False):
        groups = _null(run, f"order-{order}", "tensor-pca", trials, order=order)
        draw_values(axes, groups, f"order {order}")
        draw_excess(grid[2], groups, f"order {order}", color=f"C{2 * order - 4}")
    return figure


def sparse_pca(run: Run) -> Any:
    figure, (left, right) = panels(2, "Degree-4 SoS on sparse PCA with no spike (means and 95% intervals)")
    groups = _null(
        run, "hard", "sparse-pca", {5: [18, 30, 42], 3: [48, 54, 66]}, 4, k="0.33*n", samples="0.5*n"
    )
    draw_values(left, groups, "k = n/3, with n/2 samples")
    draw_excess(right, groups, "excess", color="C2")
    return figure


def max_xor(run: Run) -> Any:
    figure, (left, right) = panels(2, "Random 4XOR with 4n equations (means and 95% intervals)")
    options = {"arity": 4, "density": 4, "gap": 1e-3}
    lower = _null(run, "degree-4", "xor", {5: [12, 16, 20, 24, 32, 40, 48], 3: [28]}, 4, **options)
    higher = _null(run, "degree-6", "xor", {5: [12, 16, 20, 24], 3: [28]}, 6, **options)
    draw_values(left, lower, "degree 4")
    draw_excess(right, lower, "degree 4", color="C2")
    draw_excess(right, higher, "degree 6", color="C4")
    return figure
