"""Minimisers from moments. Flat truncation and rounding propose points; polishing and testing decide."""

import numpy as np

from sos.moments.flat import FLATNESS, Extracted, decompositions
from sos.moments.maps import MomentMap, mean_and_second
from sos.points.answers import Answer, Extraction, Minimizers
from sos.points.search import LocalSearch
from sos.points.solution import Solution

MAX_SECOND_MOMENTS = 2500  # variables
_NEAR = 0.03  # how far polishing may move an extracted point, relative to the variables' sizes
_NOISE = 1e-5  # the relative error assumed of moments

_REASONS: dict[Extraction, str] = {
    "not_flat": "The moment matrix is not flat, so there may be other minimisers. Try a higher degree.",
    "continuum": "The minimisers appear to form a continuum, of which these are samples. To single one out, "
    "add a constraint or a small generic term to the objective.",
    "infeasible_points": "The moments are those of points that violate the constraints. Try a higher degree.",
    "not_attained": "No feasible point that was found attains the pseudo-expectation's value, so the "
    "relaxation is probably not tight. Try a higher degree.",
    "not_optimal": "A feasible point does better than the pseudo-expectation, whose points are therefore not "
    "minimisers. Solve with a smaller gap.",
    "sparse": "A sparse relaxation has no whole moment matrix to test, so only rounding was tried "
    'and there may be other minimisers. Solve with sparsity="none" to extract all.',
}


def extract(search: LocalSearch, functional: MomentMap, degree: int, tolerance: float) -> Minimizers:
    system = search.system
    moments = functional.products(system.terms.monomials)
    target = float(system.terms.floats @ moments)
    if below := system.problem.denominator:
        target /= functional.mean(system.ring.terms(below))
    slack = tolerance * max(abs(target), min(1, system.cost.heights[0]))
    noise = _NOISE * float(np.abs(system.terms.floats) @ np.abs(moments))

    found = decompositions(functional, degree) if functional.complete else []
    flat = sorted((item for item in found if item.error <= FLATNESS), key=lambda item: -len(item.points))
    for item in flat or sorted(found, key=lambda item: item.error)[:3]:
        search.improve(item.points)
    if system.has_cost or not flat:
        search.round(*mean_and_second(functional, system.count <= MAX_SECOND_MOMENTS))
        search.explore()
    optima, least = search.optima, search.best.cost if search.best else np.inf

    for item in flat:
        # Noise may excuse falling short of the mean only if the points reproduce the objective's moments.
        allowed = slack + noise * (2 * item.order >= system.cost.width or least < target)
        if abs(least - target) <= allowed and (matched := _match(item, optima)) is not None:
            return _flat_result(search, item, matched)
    if least < target - slack:
        return _result(search, "not_optimal", optima[:0])
    if least > target + slack:
        astray = bool(flat) and not _nearly_feasible(search, flat[0])
        return _result(search, "infeasible_points" if astray else "not_attained", optima[:0])
    if _is_continuum(search):
        return _result(search, "continuum", optima[:8])
    return _result(search, "not_flat" if functional.complete else "sparse", optima)


def _answers(search: LocalSearch, points: np.ndarray) -> tuple[Answer, ...]:
    costs = search.system.values(points).tolist()
    return tuple(
        Answer(Solution(point, cost, search.system)) for point, cost in zip(points, costs, strict=True)
    )


def _order(points: np.ndarray) -> np.ndarray:
    return np.lexsort(np.round(points, 8).T[::-1]) if points.size else np.arange(len(points))


def _result(search: LocalSearch, status: Extraction, points: np.ndarray) -> Minimizers:
    return Minimizers(_answers(search, points[_order(points)]), status, _REASONS[status])


def _match(item: Extracted, optima: np.ndarray) -> np.ndarray | None:
    """The number of the optimum that each extracted point was polished to, if each has one of its own."""
    distances = np.array(
        [np.abs((optima - point) / item.scales).max(axis=1, initial=0) for point in item.points]
    )
    nearest = distances.argmin(axis=1)
    return nearest if distances.min(axis=1).max() <= _NEAR and len(set(nearest)) == len(nearest) else None


def _flat_result(search: LocalSearch, item: Extracted, matched: np.ndarray) -> Minimizers:
    points = search.optima
    weights = np.bincount(matched, item.weights / item.weights.sum(), len(points))
    reason = f"The moment matrix is flat at degree {2 * item.order}, with rank {len(matched)}."
    continuum = _is_continuum(search)
    if continuum:
        points, weights = points[matched], weights[matched]
        reason += " Its points appear to lie in a continuum of equally good ones."
    elif len(points) > len(matched):
        reason += " Local search found other points as good, listed with weight 0, so there may be more."
    order, complete = _order(points), not continuum and len(points) == len(matched)
    return Minimizers(
        _answers(search, points[order]), "flat", reason, complete, tuple(weights[order].tolist())
    )


def _nearly_feasible(search: LocalSearch, item: Extracted) -> bool:
    system = search.system
    snapped = system.snap(item.points)
    room = 1e-3 * (system.constraints.sizes(snapped) + system.constraints.heights)
    near = np.abs(snapped - item.points).max(initial=0) <= _NEAR
    return bool(near and (system.violations(system.constraints(snapped)) <= room).all())


def _is_continuum(search: LocalSearch) -> bool:
    """Whether small pushes from the best point lead to many different points that are just as good."""
    system, best = search.system, search.best
    if best is None or not system.free.any():
        return False
    size = np.abs(best.values).max() or 1.0
    probe = search.restarted()
    probe.offer(best.values[None])
    probe.improve(best.values + 0.1 * size * system.free * search.rng.standard_normal((24, system.count)))
    return (np.abs(probe.optima - best.values).max(axis=1) < 0.5 * size).sum() >= 6
