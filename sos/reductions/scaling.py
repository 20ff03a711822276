"""Shift and scale the variables, the cost and the constraints, so that floating point does well."""

from collections.abc import Callable, Sequence

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import ZERO, to_float
from sos.certificate import Certificate
from sos.points import Solution
from sos.reductions.task import Reduction, Task
from sos.relaxation.domain import Kind
from sos.relaxation.frame import Frame
from sos.relaxation.scaling import round_size
from sos.relaxation.system import System

_FLOAT_RANGE = 1e30  # of coefficients that need no scaling
_NEGLIGIBLE_GAIN = 1e-5  # of the size of the cost's terms
_WIDENING = 1.8, 1e6  # the sizes of a best point that the variables are scaled to


def fits_floats(system: System) -> bool:
    polynomials = [system.cost, *system.inequalities.values(), *system.equalities.values()]
    sizes = np.abs(np.concatenate([terms.floats for terms in polynomials]))
    costs = sizes[: len(system.cost.exact)]
    return bool(sizes.max(initial=1) < _FLOAT_RANGE and (not len(costs) or costs.max() > 1 / _FLOAT_RANGE))


class Scaling(Reduction):
    name = "scaling"

    @classmethod
    def apply(cls, outer: Task, centre: Solution | None = None) -> "Scaling | None":
        """From the coefficients alone, or about a solution."""
        if centre is not None and not np.isfinite(centre.values).all():
            return None
        frame = Frame.guess(outer.system, None if centre is None else centre.values)
        return None if frame is None else cls(outer, frame)

    @classmethod
    def widened(cls, outer: Task, first: "Scaling | None", best: Solution) -> "Scaling | None":
        """To hold a solution that was found in the first frame. Splitting needs moments of size about 1."""
        # A far point that gains nothing, as on a curve of minimisers, says nothing about the scale.
        gain = to_float(best.system.problem.cost.terms.get((), ZERO)) - best.cost
        size = float(np.sqrt(np.mean(best.values[outer.system.ring.domain.kinds == Kind.FREE] ** 2)))
        if gain <= _NEGLIGIBLE_GAIN * best.system.cost.sizes(best.values[None])[0, 0]:
            return None
        frame = first.frame if first else Frame(outer.system, {}, {})
        return (
            cls(outer, frame.widened(round_size(np.log(size))))
            if _WIDENING[0] < size < _WIDENING[1]
            else None
        )

    def __init__(self, outer: Task, frame: Frame) -> None:
        super().__init__(outer, outer.about(frame.problem))
        self.frame, self.level, self.unit = frame, frame.level, frame.unit

    def lift(self, certificate: Certificate) -> Certificate:
        return self.frame.certificate(certificate)

    def point(self, values: Sequence[Rational]) -> tuple[Rational, ...]:
        return self.frame.point(values)

    def inward(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.substitute(self.frame.forward)

    def moments_inward(
        self, monomials: np.ndarray, moments: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        return self.frame.inverse().moments(monomials, moments(monomials), self.task.even_degree, False)[1]

    def moments(
        self, monomials: np.ndarray, values: np.ndarray, complete: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.frame.moments(monomials, values, self.task.even_degree, complete)
