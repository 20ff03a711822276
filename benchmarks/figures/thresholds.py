"""Pictures of where methods begin to succeed."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patheffects import withStroke

from benchmarks.figures.gaps import Run
from sos import planted
from sos.planted.statistics import mean
from sos.sweeps.drawing import curve, panels, scale
from sos.sweeps.phase import draw_phase, draw_predictions, half_way, tile_edges
from sos.sweeps.summary import Group, split

_SOLVABLE = 0.918  # equations for each variable, up to which a large random system has a solution
REGIONS = {
    "no baseline works": "#e8857a",
    "a test works, no recovery": "#f3e6a1",
    "only covariance thresholding or truncated PCA recovers": "#b9dfb0",
    "diagonal thresholding recovers": "#6fbf9a",
    "vanilla PCA recovers": "#8db7dd",
}


def region(groups: list[Group]) -> int:
    """The place in REGIONS of the simplest method whose mean overlap passes 0.7."""
    recovering = {group.method for group in groups if np.mean(group.values("overlap")) > 0.7}
    if recovering:
        return 4 if "pca" in recovering else 3 if "diagonal" in recovering else 2
    return int(any(group.success and group.success.value > 0.6 for group in groups))


def draw_low_degree(axes: Any, n: int, signal: float, sizes: list[int]) -> None:
    ks = np.unique(np.geomspace(sizes[0], sizes[-1], 12).round().astype(int))
    samples = [
        planted.low_degree_threshold(planted.WishartPca(n, k, signal=signal), 12, 10, "samples") for k in ks
    ]
    axes.plot(
        ks,
        samples,
        color="white",
        linewidth=2,
        path_effects=[withStroke(linewidth=3.5, foreground="black")],
        label="low-degree norm (degree 12) reaches 10",
    )


def wishart(run: Run) -> Any:
    figure, grid = panels(3, "Wishart sparse PCA")
    n, ks = 256, [2, 4, 8, 16, 32, 64, 128]
    for axes, signal, least, trials in zip(grid, (4, 0.5), (2, 6), (20, 10), strict=False):
        samples = [2**power for power in range(least, least + 7)]
        methods = list(planted.WishartPca.baselines)
        groups = run(
            f"signal-{signal}",
            "sparse-pca",
            n,
            k=ks,
            samples=samples,
            signal=signal,
            methods=methods,
            trials=trials,
        )
        tiles = split(groups, lambda group: (group.parameters["samples"], group.parameters["k"]))
        regions = [[region(tiles[m, k]) for k in ks] for m in samples]
        colours = ListedColormap(list(REGIONS.values()))
        axes.pcolormesh(
            tile_edges(ks, True), tile_edges(samples, True), regions, cmap=colours, vmin=-0.5, vmax=4.5
        )
        scale(axes, "x", "k", True, ks)
        scale(axes, "y", "samples", True, samples)
        draw_predictions(axes, groups[0], "k", "samples")
        draw_low_degree(axes, n, signal, ks)
        axes.set_title(f"baselines, n = {n}, signal {signal}", fontsize="medium")
    for label, colour in REGIONS.items():
        grid[0].plot([], [], "s", color=colour, markersize=9, label=label)

    n, ks, signal = 20, [2, 4, 8], 1
    groups = run(
        "sos",
        "sparse-pca",
        n,
        4,
        k=ks,
        samples=[24, 48, 96, 192, 384],
        signal=signal,
        planted=False,
        trials=10,
        gap=1e-2,
    )
    image = draw_phase(grid[2], groups, "k", "samples", lambda group: group.success)
    draw_low_degree(grid[2], n, signal, ks)
    grid[2].set_title(f"degree-4 SoS, n = {n}, signal {signal}", fontsize="medium")
    figure.colorbar(image, ax=grid[2], label="share of null instances refuted")
    return figure


def clique(run: Run) -> Any:
    figure, (axes,) = panels(1, "The largest clique of G(n, 1/2) (means and 95% intervals)")
    sizes = {2: [10, 15, 20, 30, 40, 50, 70, 100, 200], 4: [10, 15, 20, 30, 40, 50, 70]}
    groups = {
        degree: run(f"degree-{degree}", "clique", ns, degree, planted=False, trials=5, gap=1e-3)
        for degree, ns in sizes.items()
    }

    def clique_number(n: int, seed: int) -> int:
        return int(nx.max_weight_clique(nx.Graph(planted.Clique(n).sample(seed).data), None)[1])

    truth = [
        (n, mean([clique_number(n, record.seed) for record in group.records]))
        for n, group in zip(sizes[2], groups[2], strict=True)
    ]
    for degree, ns in sizes.items():
        points = [(n, group.average("bound")) for n, group in zip(ns, groups[degree], strict=True)]
        curve(axes, points, f"proved bound, degree {degree}", markersize=3 + degree)
        print(f"degree {degree}:", {n: bound and round(bound.value, 3) for n, bound in points})
    print("clique number:", {n: number.value for n, number in truth})
    curve(axes, truth, "clique number", color="black", linestyle=":", marker="x")
    axes.plot(sizes[2], np.sqrt(sizes[2]), "--", color="grey", linewidth=1, label="√n")
    scale(axes, "x", "n", True, sizes[2])
    scale(axes, "y", "size", False)
    return figure


def xor(run: Run) -> Any:
    """Every trial ends in a checked refutation or a checked pseudo-expectation."""
    figure, (left, right) = panels(2, "Refuting random 3XOR (95% intervals)")
    for degree, sizes in ((4, [50, 100, 200, 400, 800, 1600, 3200]), (6, [50, 100, 200])):
        crossings = []
        for n in sizes:
            middle = max(0.95, 0.044 * n**0.5) if degree == 4 else 0.95
            densities = [round(middle * 1.08**step, 2) for step in range(-3, 4)]
            grid = {"density": densities, "trials": 20 if n <= 800 else 6, "planted": False}
            groups = run(f"degree-{degree}-{n}", "parity", n, degree, **grid)
            statuses = {status for group in groups for status in group.values("status")}
            if statuses - {"infeasible", "not_refuted"}:
                raise SystemExit(f"At n = {n} and degree {degree}, some trials have no verdict: {statuses}")
            points = [(group.parameters["density"], group.success) for group in groups]
            crossings.append((n, half := half_way(points)))
            print(f"degree {degree}, n = {n}: half are refuted at {half and round(half.value, 2)}")
            if degree == 4 and n in sizes[::2]:
                curve(left, points, f"n = {n}")
        curve(right, crossings, f"degree {degree}", color=f"C{degree}", marker="s")
    right.axhline(_SOLVABLE, color="black", linestyle=":", label="solvable below this, for large n")
    left.set(xlabel="equations over n", ylabel="share refuted at degree 4")
    scale(right, "x", "n", True, [50, 200, 800, 3200])
    scale(right, "y", "density at which half are refuted", False)
    return figure
