"""What is to be solved, and what every reduction of it provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sos.algebra import Polynomial, Problem, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate
from sos.relaxation.build import choose, fitting
from sos.relaxation.factored import factored
from sos.relaxation.partial import PARTIAL
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.size import Size
from sos.relaxation.system import System


@dataclass(frozen=True, eq=False)
class Task:
    """A problem at a degree. At an odd degree, proofs leave out the highest rows of the next even one."""

    system: System
    degree: int
    sparsity: str = "auto"
    given: Relaxation | None = None  # if a reduction has chosen the blocks
    is_native: bool = True  # whether the solver can keep the moment matrix as a product
    size: Size = field(default_factory=Size)

    @property
    def problem(self) -> Problem:
        return self.system.problem

    @property
    def even_degree(self) -> int:
        return self.degree + self.degree % 2

    @cached_property
    def _fitting(self) -> Relaxation | None:
        if self.given:
            return self.given
        may_factor = self.is_native and self.sparsity in ("auto", "none")
        product = factored(self.system, self.degree) if may_factor else None
        if product and self.size.allows(product):
            return product
        if self.size:
            return self.size.relaxation(self.system, self.degree)
        return fitting(self.system, self.degree, self.sparsity)

    @property
    def is_too_large(self) -> bool:
        return self._fitting is None

    def require_fit(self) -> Relaxation:
        """Raises a LimitError that says what would fit."""
        if self.size and self.is_too_large:
            raise self.size.refusal()
        return self._fitting or choose(self.system, self.degree, self.sparsity)

    @property
    def relaxation(self) -> Relaxation:
        return self.require_fit()

    @property
    def is_partial(self) -> bool:
        return bool(self.size) and self.relaxation.sparsity == PARTIAL

    def about(self, problem: Problem) -> "Task":
        """The same task for a problem whose constraints take the places of these, as far as both go."""
        return replace(self, system=System(problem, self.system.degrees), given=None)


class Reduction:
    """A class method `apply` makes one from the `outer` task, or gives None where it has nothing to offer.

    Nothing that it lifts is trusted: the checker sees it again, as a certificate of the outer problem.
    """

    name = "chosen rows"
    keeps_solutions = True  # the two problems' solutions correspond, by `point`
    keeps_value = True  # and so do the two relaxations' values and moments
    is_root = False  # the plan treats the inner problem as it would a user's
    seeks_sign = False  # all that matters inside is whether the cost is positive
    completes_moments = False  # those of a sparse relaxation inside give a pseudo-expectation outside
    keeps_degree = True  # if not, the variables stay, and inner moments are too few for the outer task
    level, unit = ZERO, ONE  # the outer cost is level + unit * the inner cost

    def __init__(self, outer: Task, task: Task) -> None:
        self.outer, self.task = outer, task

    def lift(self, certificate: Certificate) -> Certificate | None:
        """What an inner certificate shows of the outer task, if anything."""
        return replace(certificate, problem=self.outer.problem, degree=self.outer.even_degree)

    def point(self, values: Sequence[Rational]) -> tuple[Rational, ...]:
        return tuple(values)

    def inward(self, polynomial: Polynomial) -> Polynomial:
        """The same polynomial in the inner variables."""
        return polynomial

    def moments_inward(
        self, monomials: np.ndarray, moments: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The exact moments of inner monomials, among which are their divisors, from those of outer ones."""
        return moments(monomials)

    def moments(
        self, monomials: np.ndarray, values: np.ndarray, complete: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Outer moments from exact inner ones. If they are `complete`, those not listed are 0."""
        return monomials, values
