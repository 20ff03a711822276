"""A problem as arrays, with the structure that every degree's relaxation shares."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from sos.algebra import Problem
from sos.memory import collector_paused
from sos.relaxation.group import generators
from sos.relaxation.ring import Ring, Terms
from sos.relaxation.signs import SignClasses


class System:
    """The cost, and the constraints that are not rewrite rules, in normal form."""

    @collector_paused()
    def __init__(self, problem: Problem, degrees: Sequence[int] = ()) -> None:
        """The first constraints count with at least these `degrees`, as they had them before a reduction."""
        self._least_degrees = degrees
        self.problem = problem
        self.group = generators(problem)
        self.ring = Ring(problem)
        self.cost = self.ring.terms(problem.cost)
        self.equalities = self._reduced(self.ring.domain.equalities)
        self.inequalities = self._reduced(self.ring.domain.inequalities)
        self.matrices = {  # the entries, row by row
            number: self.ring.terms_of_each(problem.system[number].entries)
            for number in self.inequalities
            if problem.system[number].matrix
        }

    def _reduced(self, numbers: tuple[int, ...]) -> dict[int, Terms]:
        polynomials = [self.problem.system[number].polynomial for number in numbers]
        reduced = dict(zip(numbers, self.ring.terms_of_each(polynomials), strict=True))
        return {number: terms for number, terms in reduced.items() if len(terms.exact)}

    def copies(self, constraint: int | None) -> int:
        """How many rows each monomial has in a block of this inequality."""
        return 1 if constraint not in self.matrices else math.isqrt(len(self.matrices[constraint or 0]))

    def spare_degree(self, constraint: int, degree: int) -> int:
        """The degree left for a constraint's multiplier. Degrees are measured before reduction."""
        spare = degree - self.degrees[constraint]
        return min(spare, 0) if self.problem.system[constraint].is_mean else spare

    def kernel_degree(self, equality: int, order: int) -> int:
        """Of its multiples that lie in the kernel of a block on rows of this degree. A mean has none."""
        return -1 if self.problem.system[equality].is_mean else self.spare_degree(equality, order)

    @cached_property
    def degrees(self) -> list[int]:
        least = chain(self._least_degrees, repeat(0))
        return [max(item.degree, next(least)) for item in self.problem.system]

    @cached_property
    def has_only_odd_inequalities(self) -> bool:
        return all(self.degrees[number] % 2 for number in self.inequalities)

    @cached_property
    def signs(self) -> SignClasses:
        invariant = [self.cost.monomials, *(terms.monomials for terms in self.inequalities.values())]
        return SignClasses(self.ring, invariant, [terms.monomials for terms in self.equalities.values()])

    @cached_property
    def spheres(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """(variables counted from 0, semi-axes) of each constraint sum (x_i / a_i)^2 == 1 or <= 1."""
        found = []
        for number, terms in (self.equalities | self.inequalities).items():
            monomials, values = terms.monomials, terms.floats
            if not self.problem.system[number].is_plain:
                continue
            if monomials.shape[1] != 2 or len(values) < 2 or (monomials[:, 0] != monomials[:, 1]).any():
                continue
            squares = monomials[:, 0] != 0
            constant = values[~squares].sum()
            if (values[squares] * constant < 0).all() and (constant > 0 or number in self.equalities):
                found.append((monomials[squares, 0] - 1, np.sqrt(-constant / values[squares])))
        return found

    @cached_property
    def is_bounded(self) -> bool:
        """Whether rules, spheres and balls confine every variable, and so every moment."""
        confined = self.ring.domain.kinds != 0
        for variables, _ in self.spheres:
            confined[variables] = True
        return bool(confined.all())
