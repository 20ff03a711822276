"""Pictures of a run and of its pseudo-expectation. Each is a matplotlib Figure, made without pyplot."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sos.errors import InputError
from sos.moments.pseudo import PseudoExpectation
from sos.text import printable

__all__ = ["convergence", "moment_matrix", "spectrum"]

_MAX_LABELS = 40
_BLUE, _ORANGE = "#1f5fa8", "#d9730d"


def convergence(result: Any) -> Figure:
    """The bound, the estimate and their gap against time, from a result or its `history`."""
    history = getattr(result, "history", result)
    if not isinstance(history, list | tuple):
        raise InputError(f"Expected the result of sos.solve or its history, not {type(result).__name__}.")
    figure = Figure(figsize=(6.4, 5.2), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    series = (top, "bound", _BLUE), (top, "estimate", _ORANGE), (bottom, "gap", _BLUE)
    for axes, name, colour in series:
        pairs = np.array([(entry.seconds, getattr(entry, name)) for entry in history], float).reshape(-1, 2)
        seconds, values = pairs[np.isfinite(pairs[:, 1])].T
        if len(values):
            shown = np.maximum(values, 1e-16) if name == "gap" else values  # a closed gap has no logarithm
            axes.plot(seconds, shown, color=colour, label=name, marker="o", markersize=3)
    if top.lines:
        top.legend(frameon=False)
    top.set(title="Convergence", ylabel="objective")
    bottom.set(xlabel="seconds", ylabel="relative gap", yscale="log", xlim=(0, None))
    for axes in (top, bottom):
        axes.grid(alpha=0.25)
        if not axes.lines:
            axes.text(0.5, 0.5, "none recorded", ha="center", transform=axes.transAxes)
    return figure


def moment_matrix(source: Any, degree: int | None = None) -> Figure:
    """A heat map of the moment matrix of a result or a pseudo-expectation, ruled between degrees."""
    expectation = _expectation(source)
    matrix, basis = expectation.moment_matrix(degree), expectation.basis(degree)
    figure = Figure(figsize=(6.8, 5.8), layout="constrained")
    axes, largest = figure.subplots(), np.abs(matrix).max()
    figure.colorbar(axes.imshow(matrix, cmap="RdBu_r", vmin=-largest, vmax=largest), label="E[row * column]")
    for edge in np.flatnonzero(np.diff([monomial.degree for monomial in basis])) + 0.5:
        axes.axhline(edge, color="black", linewidth=0.5)
        axes.axvline(edge, color="black", linewidth=0.5)
    if len(basis) <= _MAX_LABELS:
        names = list(map(printable, basis))
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    axes.set_title(f"Moment matrix of degree {expectation.degree if degree is None else degree}")
    return figure


def spectrum(source: Any, degree: int | None = None) -> Figure:
    """The sizes of the moment matrix's eigenvalues. A sharp drop marks its rank."""
    values = np.linalg.eigvalsh(_expectation(source).moment_matrix(degree))[::-1]
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes, ranks = figure.subplots(), np.arange(1, len(values) + 1)
    noise = len(values) * np.finfo(float).eps * (np.abs(values).max() or 1)
    kinds = (
        (values > noise, "positive", _BLUE, "o"),
        (np.abs(values) <= noise, "zero to rounding error", "grey", "."),
        (values < -noise, "negative", _ORANGE, "x"),
    )
    for chosen, name, colour, marker in kinds:
        if chosen.any():
            sizes = np.maximum(np.abs(values[chosen]), noise)
            axes.semilogy(ranks[chosen], sizes, marker, color=colour, markersize=4, label=name)
    axes.set(
        title="Spectrum of the moment matrix", xlabel="eigenvalue, largest first", ylabel="absolute value"
    )
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def _expectation(source: Any) -> PseudoExpectation:
    expectation = getattr(source, "pseudo_expectation", source)
    if expectation is None:
        raise InputError("This result has no pseudo-expectation to draw. Its `reason` says why it stopped.")
    if not isinstance(expectation, PseudoExpectation):
        raise InputError(
            f"Expected the result of sos.solve or a pseudo-expectation, not {type(source).__name__}."
        )
    return expectation
