"""Telling planted instances from null ones, and recovering the solution, by SoS or by a baseline."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import sos
from sos.algebra import Polynomial, Problem, to_fraction, to_rational
from sos.algebra.numbers import to_float
from sos.errors import InputError
from sos.planted.model import Guess, Instance, Model, generator
from sos.planted.parameters import require_degree, require_share

_MAX_OVERLAP_VARIABLES = 1000  # for `pseudo_overlap`, which reads every second moment


@dataclass(frozen=True, eq=False)
class Decision:
    """What a method says of one instance.

    For SoS the statistic is the proved bound. Unless the test is `empirical`, `planted` is false only if the
    checker accepted a proof that the objective cannot reach the threshold. It is None if there is no bound
    or verdict at all.
    """

    planted: bool | None
    statistic: float | None
    threshold: float
    overlap: float | None  # of the estimate with the hidden solution
    estimate: np.ndarray | None = field(repr=False)
    result: Any = field(default=None, repr=False)  # of `sos.solve`
    empirical: bool = False  # whether `planted` only compares the statistic with a cutoff, and proves nothing


def distinguish(
    instance: Instance,
    method: str = "sos",
    degree: int | None = None,
    threshold: Any = None,
    *,
    empirical_cutoff: bool = False,
    **options: Any,
) -> Decision:
    """Decide whether an instance is planted, and guess its solution. `options` go to `sos.solve`.

    By default SoS compares its bound with the model's threshold, and a baseline its statistic with `cutoff`.
    With `empirical_cutoff`, SoS takes the baselines' test. A `threshold` then saves the null draws.
    """
    if not require_switch(empirical_cutoff, "empirical_cutoff") and method == "sos":
        return _by_proof(instance, degree, threshold, options)
    if not (threshold is None or threshold in (math.inf, -math.inf)):
        threshold = to_rational(threshold)
    found, sign = _measured(instance, method, degree, options)
    level = cutoff(instance.model, method, degree, **options) if threshold is None else float(threshold)
    planted = None if found.statistic is None else sign * found.statistic > sign * level
    return replace(found, planted=planted, threshold=level, empirical=True)


def _by_proof(instance: Instance, degree: int | None, threshold: Any, options: dict[str, Any]) -> Decision:
    problem, target = (
        instance.problem_at(degree),
        to_fraction(to_rational(instance.threshold if threshold is None else threshold)),
    )
    result = sos.solve(problem, degree, **{"sparsity": "none"} | options)  # sparsity would weaken the degree
    planted = {"infeasible": False, "not_refuted": True, "no_bound": True}.get(result.status)
    if result.status == "bounded":
        planted = result.bound >= target if problem.sense == "maximize" else result.bound <= target
    estimate = _vector(instance.model, problem, result.best_point)
    bound = None if result.bound is None else result.to_dict()["bound"]
    return Decision(planted, bound, float(target), instance.overlap(estimate), estimate, result)


def _measured(
    instance: Instance, method: str, degree: int | None, options: dict[str, Any]
) -> tuple[Decision, int]:
    """A method's statistic and guess, still to be judged, and the sign that makes planted ones larger."""
    if method == "sos":
        found, sign = _by_proof(instance, degree, None, options), direction(instance.problem)
        return replace(found, statistic=sos_statistic(found.statistic, found.planted, sign)), sign
    if options:
        raise InputError(f"The option {min(options)!r} is for the method 'sos' only. Leave it out.")
    statistic, estimate = run_baseline(instance, method, degree)
    return Decision(None, statistic, math.nan, instance.overlap(estimate), estimate), 1


def direction(problem: Problem) -> int:
    """-1 if planted instances have the lower bounds, and else 1."""
    return -1 if problem.sense == "minimize" else 1


def sos_statistic(bound: float | None, unrefuted: bool | None, sign: int) -> float | None:
    """The bound, extended to systems: a refutation is the strongest bound, and its absence the weakest."""
    if bound is not None or unrefuted is None:
        return bound
    return sign * (math.inf if unrefuted else -math.inf)


def _vector(model: Model, problem: Problem, point: Any) -> np.ndarray | None:
    if point is None:
        return None
    values = {name: to_rational(point[problem.label(name)]) for name in problem.variables}
    return np.array([to_float(entry.evaluate(values)) for entry in model.coordinates(problem)])


def run_baseline(instance: Instance, method: str, degree: int | None = None) -> Guess:
    """A baseline's statistic and its guess at the solution."""
    model = instance.model
    if degree is not None and not model.has_degree(method):
        raise InputError(f"The method {method!r} has no degree. Leave it out.")
    options = {} if degree is None else {"degree": require_degree(degree)}
    statistic, estimate = Guess(*model.baseline(method)(model, instance.data, **options))
    return Guess(float(statistic), estimate)


def cutoff(
    model: Model, method: str, degree: int | None = None, risk: float = 0.05, seed: int = 0, **options: Any
) -> float:
    """The largest statistic of 1 / risk - 1 null draws. A new one exceeds it with probability at most `risk`.

    For SoS on a program that minimises it is the least bound. `options` go to `sos.solve`.
    """
    (rng,) = generator(seed).spawn(1)  # a stream that no instance drawn with an integer seed shares
    largest = -math.inf
    for _ in range(math.ceil(1 / require_share(risk, "risk")) - 1):
        found, sign = _measured(model.sample(rng), method, degree, options)
        # A draw with no bound might have had any, and leaving it out would raise the risk.
        largest = max(largest, math.inf if found.statistic is None else sign * found.statistic)
    return sign * largest


def require_switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}, but must be True or False.")
    return bool(value)


def pseudo_overlap(instance: Instance, expectation: Any) -> float | None:
    """The root of E[<x, v>^2] / (E[|x|^2] |v|^2) for the hidden v.

    Rounding ends in local search, which on a small instance finds v by itself. This measures what the
    relaxation alone knows.
    """
    if expectation is None or instance.solution is None or len(instance.solution) > _MAX_OVERLAP_VARIABLES:
        return None
    x, hidden = instance.model.coordinates(expectation.problem), np.asarray(instance.solution, float)
    along = sum((entry * value for entry, value in zip(x, hidden.tolist(), strict=True)), Polynomial())
    try:
        length = float(expectation(sum(entry * entry for entry in x)) * (hidden @ hidden))
        square = expectation(along * along)
    except InputError:  # a partial basis may lack some of these moments
        return None
    return math.sqrt(min(1, max(0, float(square) / length))) if length > 0 else 0.0
