"""Points from moments, by flat truncation (Curto and Fialkow; Henrion and Lasserre).

If moments are those of r points, and the moment matrix M of order t - 1 has rank r, then in a basis where
M is the identity the matrices E[x_i v v'] commute, and their joint eigenvalues are the points. The
truncation at order t is flat when those points also reproduce the moment matrix of order t.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sos.budget import TooLarge
from sos.moments.maps import MomentMap, linear_monomials
from sos.relaxation.ring import degrees, evaluate

FLATNESS = 1e-4  # the relative error within which points count as reproducing a moment matrix
_GAP = 20  # a ratio of consecutive eigenvalues that may mark the rank
_MAX_ROWS = 2500


@dataclass(frozen=True, eq=False)
class Extracted:
    """Weighted points that may account for the moments of degree at most 2 * order."""

    points: np.ndarray  # (r, n)
    weights: np.ndarray
    order: int
    error: float
    scales: np.ndarray  # (n,): each variable's typical size


def decompositions(functional: MomentMap, degree: int) -> list[Extracted]:
    """One for each order and plausible rank. Moments of high degree, often junk, spoil only high orders."""
    ring, found = functional.ring, list[Extracted]()
    letters = linear_monomials(ring)
    for order in range(1, degree // 2 + 1):
        try:
            rows = ring.basis(order, limit=_MAX_ROWS)
        except TooLarge:
            break
        # Variables are scaled to size 1, except small ones, whose moments may be mere noise.
        sizes = np.sqrt(np.abs(functional.products(letters, letters)))
        largest = sizes.max(initial=0)
        for scales in [np.maximum(sizes, 1)] + [np.full(ring.count, largest)] * int(0 < largest < 0.3):
            with np.errstate(all="ignore"):
                found += _decompose(functional, rows, order, scales)
    return found


def _decompose(
    functional: MomentMap, rows: np.ndarray, order: int, scales: np.ndarray
) -> Iterator[Extracted]:
    ring, units = functional.ring, evaluate(rows, scales[None])[0]
    matrix = functional.table(rows, rows) / units / units[:, None]
    low = rows[degrees(rows) < order]
    if not np.isfinite(matrix).all() or not matrix[0, 0] > 0:
        return
    # The row of x_i times each low monomial, and the factor that rules and scaling put on it.
    letters = np.repeat(linear_monomials(ring), len(low), axis=0)
    products, alive = ring.multiply(letters, np.tile(low, (ring.count, 1)))
    keys = ring.keys(rows, order)
    places = np.argsort(keys)[
        np.searchsorted(np.sort(keys), ring.keys(products, order)).clip(max=len(keys) - 1)
    ]
    places, alive = places.reshape(-1, len(low)), alive.reshape(-1, len(low))
    factors = alive * units[places] / units[: len(low)] / scales[:, None]
    shifted = matrix[places, : len(low)] * factors[:, :, None]

    values, vectors = np.linalg.eigh(matrix[: len(low), : len(low)])
    values, vectors = values[::-1], vectors[:, ::-1]
    mixes = np.random.default_rng(0).standard_normal((4, ring.count))
    for rank in _plausible_ranks(values):
        whiten = vectors[:, :rank] / np.sqrt(values[:rank])
        operators = whiten.T @ shifted @ whiten
        # Of a few random combinations, the one whose eigenvalues are best separated.
        spectra, frames = np.linalg.eigh(np.tensordot(mixes, operators, 1))
        frame = frames[np.diff(spectra).min(axis=1, initial=np.inf).argmax()]
        points = ((operators @ frame) * frame).sum(axis=1).T * scales
        weights = (matrix[0, : len(low)] @ whiten @ frame) ** 2
        at_points = evaluate(rows, points) / units
        size = np.sqrt(np.maximum(matrix.diagonal(), 1))
        error = np.abs((matrix - (at_points.T * weights) @ at_points) / size / size[:, None]).max()
        if np.isfinite(error):
            yield Extracted(points, weights, order, float(error), scales)


def _plausible_ranks(values: np.ndarray) -> list[int]:
    """Where the descending eigenvalues drop most sharply; also at their end, if none is negligible."""
    floor = max(1e-13 * values[0], -values[-1])
    ratios = values / np.maximum(np.append(values[1:], 1e-6 * values[0]), floor)
    return [
        int(i) + 1
        for i in np.argsort(-ratios)[:3]
        if ratios[i] > _GAP or (i == len(values) - 1 and values[i] > floor)
    ]


def candidate_points(functional: MomentMap, degree: int) -> np.ndarray:
    """Raw points for `Search.improve`, those of the best-fitting decompositions first."""
    found = sorted(
        decompositions(functional, degree) if functional.complete else [], key=lambda item: item.error
    )
    return np.vstack([np.zeros((0, functional.ring.count)), *(item.points for item in found)])
