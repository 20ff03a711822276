"""Find an exact point inside a Gram system's feasible set, then a nearly optimal one."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from sos.algebra import Rational
from sos.algebra.numbers import ZERO, to_float
from sos.budget import Budget
from sos.conic.echelon import Echelon
from sos.conic.sdp import SDP, Iterate
from sos.engine.options import Options
from sos.programs.faces import smaller_systems
from sos.programs.gram_system import GramSystem, UnmatchedError
from sos.programs.numeric import DIGITS, Numeric, Weights, floats, simple_fraction
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.cone import least_eigenvalue
from sos.solvers.external import External
from sos.solvers.interior import InteriorPoint
from sos.solvers.run import Run
from sos.solvers.splitting import Splitting

_INTERIOR_POINT_UNKNOWNS = 4000
_MAX_FACES = 24
_SIMPLE_DENOMINATOR = 100  # of an optimum that is worth trying to attain exactly

_SEEMS_INFEASIBLE = (
    "The solver's floating-point evidence is that no unknowns meet the requirements at these degrees, "
    "but that is not proved. Raise a degree or weaken a requirement."
)
_NO_FACE = (
    "The requirements leave no room for rounding, or none was found: they are infeasible or only just "
    "feasible. Raise a degree, weaken a requirement, or move any common zero to the origin."
)


class StuckError(Exception):
    """No exact point was found, for the reason given."""


@dataclass(frozen=True, eq=False)
class Found:
    """An exact solution of `numeric.system`, whose blocks are PSD."""

    numeric: Numeric
    exact: np.ndarray
    centre: np.ndarray  # floats, with definite blocks

    def value(self, weights: Weights) -> Rational:
        values = self.numeric.system.free_values(self.exact)
        return sum((weight * values[key] for key, weight in weights.items()), ZERO)

    def towards(self, point: np.ndarray, share: float, digits: tuple[int, ...] = DIGITS) -> Iterator["Found"]:
        """Exact solutions near a point that is nearly feasible, by mixing in ever more of the centre."""
        while share < 1:
            mixed = point + share * (self.centre - point)
            if least_eigenvalue(self.numeric.shape, self.numeric.scaled_gram(mixed)) > 0:
                for exact in self.numeric.roundings(mixed, digits):
                    yield Found(self.numeric, exact, self.centre)
            share *= 6


@dataclass(frozen=True, eq=False)
class Optimum:
    found: Found
    estimate: float | None = None  # of the supremum, if the solver converged
    is_within_gap: bool = False
    has_ray: bool = False  # the objective can grow while no Gram matrix changes


class Search:
    def __init__(self, options: Options, budget: Budget) -> None:
        self.options, self.budget = options, budget

    def _iterates(self, sdp: SDP) -> Iterator[Iterate]:
        run: Run
        if not self.options.is_native:
            run = External(sdp, self.options.solver, self.budget.seconds_left)
        elif len(sdp.cost) + sdp.equalities.shape[0] <= _INTERIOR_POINT_UNKNOWNS:
            run = InteriorPoint(sdp)
        else:
            run = Splitting(Affine(sdp), sdp.cost, Backend())
        while not self.budget.expired and (iterate := run.advance(0.05, self.budget.proceed)) is not None:
            parts = iterate.moments, iterate.gram, iterate.multipliers
            if not all(np.isfinite(part).all() for part in parts):
                return
            yield iterate

    def interior(self, system: GramSystem) -> Found:
        """A solution in the relative interior. Raises UnmatchedError, which is exact, or StuckError."""
        system, reason = system.pruned(), _NO_FACE
        for balance in (True, False):
            try:
                return self._reduce(Numeric(system, balance))
            except StuckError as error:
                reason = str(error)
        raise StuckError("The search was stopped early; allow more time." if self.budget.expired else reason)

    def _reduce(self, numeric: Numeric) -> Found:
        """Facial reduction, depth first, so that a wrong guess at a face is taken back."""
        branches: list[Iterator[Numeric]] = [iter([numeric])]
        for attempt in range(_MAX_FACES):
            untried = None if self.budget.expired else next(chain(*reversed(branches)), None)
            if untried is None:
                break
            outcome = self._widest_margin(untried)
            if isinstance(outcome, Found):
                return outcome
            if outcome[-2] <= 1e-5 * np.abs(outcome).max():
                branches.append(
                    map(partial(Numeric, balance=numeric.is_balanced), smaller_systems(untried, outcome))
                )
            elif not attempt:  # the target's factor is forced to be 0
                raise StuckError(_SEEMS_INFEASIBLE)
        raise StuckError(_NO_FACE)

    def _widest_margin(self, numeric: Numeric) -> Found | np.ndarray:
        """A solution with definite blocks, or else a PSD matrix nearly orthogonal to all solutions."""
        sdp = numeric.margin_program()
        exposing = np.zeros(sdp.blocks.cell_count)
        for iterate in self._iterates(sdp):
            exposing = sdp.operator @ iterate.moments
            if iterate.multipliers[1] > max(1e-12, 0.3 * sdp.cost @ iterate.moments):
                centre = numeric.margin_point(iterate)
                for exact in numeric.roundings(centre):
                    return Found(numeric, exact, centre)
        return exposing

    def maximise(self, start: Found, weights: Weights, offset: float) -> Optimum:
        """`offset` is the objective's constant term, which matters for a relative gap."""
        numeric, gap = start.numeric, self.options.gap
        if _has_ray(numeric.system, weights):
            return Optimum(start, has_ray=True)
        (sdp, unit), slopes = numeric.program(weights), numeric.slopes(weights)
        error, point, estimate, tolerance = math.inf, start.centre, 0.0, 0.0
        for iterate in self._iterates(sdp):
            if (latest := unit * _uncertainty(sdp, iterate)) < error:
                error, point = latest, numeric.point(iterate.gram, iterate.multipliers[1:])
                estimate = unit * float(sdp.cost @ iterate.moments)
                tolerance = gap * max(abs(estimate + offset), min(1, unit))
            if error <= 1e-3 * tolerance:
                break
        converged = error <= 1e-3 * max(abs(estimate), unit)

        def is_good(found: Found) -> bool:
            return converged and abs(estimate - to_float(found.value(weights))) + error <= tolerance

        slack = float(slopes @ (point - start.centre))
        share = float(np.clip(0.3 * max(tolerance, error) / slack, 1e-13, 0.5)) if slack > 0 else 0.5
        best = start
        for found in start.towards(point, share):
            best = max(best, found, key=lambda each: each.value(weights))
            if is_good(best) or np.allclose(numeric.scaled_gram(floats(found.exact) - point), 0, atol=1e-12):
                break
        simple = simple_fraction(estimate, _SIMPLE_DENOMINATOR)
        is_near = abs(to_float(simple) - estimate) <= max(10 * error, 1e-9 * unit)
        if converged and is_near and simple > best.value(weights):
            best = self._attain(start, point, weights, simple) or best
        return Optimum(best, estimate if converged else None, is_good(best))

    def _attain(self, start: Found, point: np.ndarray, weights: Weights, value: Rational) -> Found | None:
        """A solution with exactly this objective, which seems to be the optimum."""
        for exact in start.numeric.simple_roundings(point):
            if (found := Found(start.numeric, exact, start.centre)).value(weights) >= value:
                return found
        with suppress(StuckError, UnmatchedError):
            return self._reduce(Numeric(start.numeric.system.with_equation(weights, value).pruned(), True))
        return None


def _uncertainty(sdp: SDP, iterate: Iterate) -> float:
    """About how far the iterate's two values can be from the optimum: their gap, and each side's faults."""
    moments, gram, multipliers = iterate.moments, iterate.gram, iterate.multipliers
    flat = sdp.operator @ moments
    sides = (flat, gram), (gram, flat)
    deficits = (
        max(0, -least_eigenvalue(sdp.blocks, a)) * np.abs(b[sdp.blocks.diagonal]).sum() for a, b in sides
    )
    return float(
        abs(sdp.cost @ moments - iterate.bound)
        + np.abs(multipliers) @ np.abs(sdp.equalities @ moments - sdp.right_side)
        + np.abs(moments) @ np.abs(sdp.operator.T @ gram + sdp.equalities.T @ multipliers - sdp.cost)
        + np.abs(sdp.equalities @ moments - sdp.right_side).max()
        + sum(deficits)
    )


def _has_ray(system: GramSystem, weights: Weights) -> bool:
    """Whether a change of the free numbers alone can move the objective and keep the equations."""
    echelon, last = Echelon(), 1 + max((max(row, default=0) for row in system.free.values()), default=0)
    return any(
        echelon.add(column | ({last: weights[key]} if key in weights else {})) == last
        for key, column in system.free.items()
    )
