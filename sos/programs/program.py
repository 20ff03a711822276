"""The modelling interface."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from sos.algebra import Polynomial, Problem, to_constraint, to_polynomial
from sos.algebra.conversion import to_constraints
from sos.algebra.names import require_name
from sos.algebra.numbers import ONE
from sos.budget import Budget
from sos.engine.options import Options
from sos.errors import InputError, LimitError
from sos.programs.infeasibility import combined_problem
from sos.programs.integrals import integral
from sos.programs.pi import PiPolynomial, map_parts, rational_multiple
from sos.programs.requirements import Requirement, sum_of_squares
from sos.programs.solution import ProgramResult
from sos.programs.solving import ProgramRun
from sos.programs.unknowns import affine_parts, filled_in, fresh_unknown, require_own
from sos.solvers.external import require_installed
from sos.solvers.threads import one_thread

MAX_COEFFICIENTS = 100_000  # of one unknown polynomial


class Program:
    """Find numbers and polynomials that make given expressions sums of squares.

    >>> import sos
    >>> x, program = sos.variables("x"), sos.Program()
    >>> t = program.scalar("t")
    >>> requirement = program.require(x**4 - x**2 >= t)
    >>> program.maximize(t)
    >>> program.solve()[t]
    Fraction(-1, 4)
    """

    integral = staticmethod(integral)

    def __init__(self) -> None:
        self.requirements: list[Requirement] = []
        self._unknowns: dict[str, None] = {}  # an ordered set
        self._objective: Polynomial | PiPolynomial | None = None
        self._sign = 1  # the objective times this is maximised

    def scalar(self, name: str = "c") -> Polynomial:
        """An unknown number. The name is used only in messages."""
        return self.polynomial(monomials=[1], name=name)

    def polynomial(
        self,
        variables: Any = None,
        degree: int | None = None,
        *,
        least_degree: int = 0,
        monomials: Iterable[Any] | None = None,
        name: str = "p",
    ) -> Polynomial:
        """An unknown polynomial, with all terms from `least_degree` to `degree` or with those listed."""
        require_name(name)
        if monomials is None:
            basis = _monomials(variables, least_degree, degree)
        elif variables is not None or degree is not None or least_degree:
            raise InputError("Give either variables and a degree, or monomials, but not both.")
        else:
            basis = [to_polynomial(item) for item in np.array(monomials, object).flat]
        total = Polynomial()
        for item in basis:
            self._unknowns[unknown := fresh_unknown(name)] = None
            total += Polynomial.monomial([unknown]) * item
        return total

    def sos_polynomial(
        self, variables: Any, degree: int, *, least_degree: int = 0, name: str = "s"
    ) -> Polynomial:
        """An unknown sum of squares. This adds a requirement, which gets a certificate like any other."""
        if isinstance(degree, numbers.Integral) and degree % 2:
            raise InputError(f"A sum of squares has an even degree. Use {degree - 1} or {degree + 1}.")
        unknown = self.polynomial(variables, degree, least_degree=least_degree, name=name)
        self.require_sos(unknown)
        return unknown

    def require_sos(self, expression: Any, on: Any = (), degree: int | None = None) -> Requirement:
        """Require a polynomial, or a symmetric matrix of them, to be a sum of squares.

        Args:
            on: inequalities g >= 0 and equalities h == 0. The expression may then also hold sums of
                squares times each g and multiples of each h, which proves it non-negative on their set.
            degree: the most that any of these terms may have; by default the least that covers them.
        """
        return self._add(sum_of_squares(len(self.requirements) + 1, expression, on, degree))

    def require(self, constraint: Any, on: Any = (), degree: int | None = None) -> Any:
        """`p >= q` requires p - q to be a sum of squares, and `p == q` that all coefficients agree.

        With no variables these are linear conditions on the unknowns. A list or array gives a list.
        """
        if isinstance(constraint, list | tuple | np.ndarray):
            region, before = Problem(constraints=[on]).constraints, len(self.requirements)
            try:
                return [self.require(item, region, degree) for item in to_constraints(constraint)]
            except ValueError:  # any refusal
                del self.requirements[before:]
                raise
        given = to_constraint(constraint)
        if given.is_mean:
            raise InputError("An SOS program has no moments. For a condition on a mean, use sos.Problem.")
        if given.matrix:
            return self.require_sos(given.matrix, on, degree)
        if not given.is_equality:
            return self.require_sos(given.polynomial, on, degree)
        if Problem(constraints=[on]).constraints or degree is not None:
            raise InputError(
                "An equality compares coefficients, so it takes no set or degree. For one that holds only "
                "on a set, require both >= and <=; for one point, use substitute."
            )
        affine_parts(given.polynomial)
        return self._add(Requirement(len(self.requirements) + 1, given.polynomial))

    def _add(self, requirement: Requirement) -> Requirement:
        require_own(requirement.polynomial, self._unknowns)
        self.requirements.append(requirement)
        return requirement

    def maximize(self, objective: Any) -> None:
        """Set the objective, which is linear in the unknowns. It replaces any earlier one."""
        self._aim(objective, 1)

    def minimize(self, objective: Any) -> None:
        self._aim(objective, -1)

    def _aim(self, objective: Any, sign: int) -> None:
        objective = map_parts(objective, lambda part: require_own(part, self._unknowns))
        polynomial = rational_multiple(objective)[0]
        if names := [name for part in affine_parts(polynomial).values() for name in part.variables]:
            raise InputError(
                f"The objective depends on the variable {names[0]}, but may hold only unknowns. Substitute a "
                "point for it, integrate over it with sos.integral, or use sos.solve to optimise over it."
            )
        self._objective, self._sign = objective, sign

    def solve(
        self,
        *,
        solver: str = "auto",
        gap: float = 1e-6,
        time_limit: float | None = None,
        memory_limit: float | None = None,
    ) -> ProgramResult:
        """Find rational values of the unknowns, or prove that there are none, with checked certificates.

        Args:
            solver: "auto", "native", "scs", "clarabel" or "mosek".
            gap: how much of the objective, relatively, may be given up for exact and short numbers.
            time_limit: seconds after which, as on Ctrl-C, the best solution so far is returned.
            memory_limit: GB for the whole process. A stage that would pass it is not started.
        """
        options, sign = Options(solver, gap=gap, time_limit=time_limit, memory_limit=memory_limit), self._sign
        require_installed(solver)
        budget, objective = Budget(time_limit, memory_limit), self._objective
        goal, factor = rational_multiple(objective or 0)
        run = ProgramRun(
            self.requirements,
            list(self._unknowns),
            None if objective is None else sign * goal,
            options,
            budget,
        )
        with one_thread(), np.errstate(all="ignore"), budget.running():
            run.solve()
        value, estimate = None, run.result.estimate
        if run.result and objective is not None:
            value = map_parts(objective, lambda part: filled_in(part, run.result.unknowns), is_constant=True)
        return replace(
            run.result,
            value=value,
            estimate=estimate and sign * factor * estimate,
            seconds=budget.seconds,
        )

    def combined_problem(self) -> tuple[Problem, int]:
        """A problem that has a bound at this degree if the requirements can be met.

        The certificate of an infeasible program shows that it has none.
        """
        if not self.requirements:
            raise InputError("This program has no requirement yet. Add one with require.")
        return combined_problem(self.requirements)

    def __repr__(self) -> str:
        goal = "feasibility" if self._objective is None else "maximize" if self._sign > 0 else "minimize"
        return f"<Program: {goal}; {len(self._unknowns)} unknowns, {len(self.requirements)} requirements>"


def _monomials(variables: Any, least: int, most: int | None) -> list[Polynomial]:
    if variables is None or not all(isinstance(degree, numbers.Integral) for degree in (least, most)):
        raise InputError("Give the variables and a whole degree, as in polynomial([x, y], 4), or monomials.")
    assert most is not None
    if not 0 <= least <= most:
        raise InputError(f"No monomial has a degree from {least} to {most}. Use 0 <= least_degree <= degree.")
    names = sorted(Problem(variables=variables).variables)
    if most > MAX_COEFFICIENTS or math.comb(len(names) + most, most) > MAX_COEFFICIENTS:
        raise LimitError(f"That passes the limit of {MAX_COEFFICIENTS:,} coefficients. Use a lower degree.")
    orders = range(least, most + 1)
    return [
        Polynomial({term: ONE}) for order in orders for term in combinations_with_replacement(names, order)
    ]
