"""Solve a program's conic form, and check what the search returns against the user's own expressions."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from sos.algebra import Polynomial
from sos.algebra.numbers import ONE, binary_value, to_float
from sos.budget import Budget, OverBudget, afford
from sos.certificate import Certificate, Claim
from sos.certify.identity import free_ray
from sos.certify.margin import MAX_WORK, QUICK_WORK, Effort
from sos.certify.rounding import ExactGram
from sos.certify.search import GramSearch
from sos.check import verify
from sos.conic.integers import simple_fraction
from sos.engine.options import Options
from sos.errors import LimitError
from sos.programs.assembly import Assembly
from sos.programs.infeasibility import infeasibility_certificate
from sos.programs.requirements import Requirement
from sos.programs.solution import ProgramResult
from sos.programs.unknowns import filled_in

# Whether to shift the variables, whether to fit the units, and the work allowed in high precision.
_ATTEMPTS = ((False, True, 0), (True, True, QUICK_WORK), (False, False, 0), (False, True, MAX_WORK))
_SECONDS_PER_CELL = 1e-5
_SIMPLE_DENOMINATOR = 100  # of an optimum that is worth trying to attain exactly

_AT_LEAST_0 = Claim("lower_bound", Fraction(0))
_ADVICE = "Raise a degree, add unknowns or weaken a requirement."
_NO_ROOM = (
    "The requirements leave no room for rounding, or none was found: they are infeasible or only just "
    "feasible. Raise a degree, weaken a requirement, or move any common zero to the origin."
)
_WITHIN = "The value is within the gap of the solver's estimate."
_FELL_SHORT = "The solver's accuracy fell short of the gap. Rescale the program, or loosen the gap."
_NO_ESTIMATE = "The solver did not converge. The objective may be unbounded; try limiting the unknowns."
_STOPPED = "The search was stopped early, so a better answer may exist; allow more time."


class ProgramRun:
    """Maximises `objective`, if any. `result` is at all times the best that the checker has accepted."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        unknowns: list[str],
        objective: Polynomial | None,
        options: Options,
        budget: Budget,
    ) -> None:
        self.requirements, self.unknowns, self.objective = requirements, unknowns, objective
        self.options, self.budget = options, budget
        self.result = ProgramResult(status="unknown", reason=_NO_ROOM)

    def solve(self) -> None:
        """Try the user's variables and shifted ones, and only then long runs in high precision."""
        try:
            for shift, balance, work in _ATTEMPTS:
                if self.budget.expired or (shift and not any(each.frame for each in self.requirements)):
                    continue
                if self._attempt(shift, Effort(self.budget.proceed, self.options.solver, balance, work)):
                    return
            if self.budget.expired:
                self._explain(_STOPPED)
        except OverBudget as error:
            self._explain(str(error))

    def _explain(self, reason: str) -> None:
        self.result = replace(self.result, reason=reason)

    def _attempt(self, shift: bool, effort: Effort) -> bool:
        """Returns whether nothing is left to do."""
        assembly = Assembly(self.requirements, self.unknowns, self.objective or Polynomial(), shift)
        try:
            search = GramSearch(assembly.program, effort)
            if search.face.ends_in_ray:
                return not self.result and self._refute(assembly, search)
            if (exact := search.solution()) is None or not self._offer(assembly, exact):
                return False
            return self.objective is None or self._maximise(assembly, search)
        except LimitError as error:
            self._explain(str(error))
            return True
        except np.linalg.LinAlgError:
            if not self.result:
                self._explain("The numbers left the range of floating point; rescale the program.")
            return False

    def _refute(self, assembly: Assembly, search: GramSearch) -> bool:
        coefficient = assembly.coefficient(search.face.steps[-1].functional)
        cause = f"{coefficient} cannot be matched" if coefficient else "No unknowns meet the requirements"
        self._explain(
            f"{cause} at these degrees, as far as the search can tell, but that is not proved. {_ADVICE}"
        )
        if not search.face.is_confirmed:
            return False
        if certificate := infeasibility_certificate(
            self.requirements, replace(search.effort, max_work=QUICK_WORK)
        ):
            reason = f"{cause} at these degrees. {_ADVICE}"
            self.result = ProgramResult(status="infeasible", reason=reason, certificate=certificate)
        return not self.budget.expired or certificate is not None

    def _maximise(self, assembly: Assembly, search: GramSearch) -> bool:
        if free_ray(search.program) is not None:
            self._explain("The objective is unbounded: no requirement limits it. Add one that does.")
            return True
        gap, best = self.options.gap, None
        floor = min(ONE, binary_value(1 / search.rounding.scales[0]))
        for bracket in chain(search.in_floats(gap, floor), search.in_high_precision(gap, floor)):
            best = bracket if best is None or bracket.exact.bound >= best.exact.bound else best
            if best.gap <= gap:
                break
        if best is None or not self._offer(assembly, best.exact):
            return False
        if best.moments is None:
            self._explain(_NO_ESTIMATE if self.result.estimate is None else _FELL_SHORT)
            return search.seems_unbounded
        estimate = to_float(search.program.value(best.moments))
        simple, error = (
            simple_fraction(estimate, _SIMPLE_DENOMINATOR),
            max(best.error, 1e-10 * to_float(floor)),
        )
        is_simple = simple > best.exact.bound and abs(to_float(simple) - estimate) <= 10 * error
        if is_simple and (exact := search.at_bound(simple)):
            self._offer(assembly, exact)
        if (
            self.result.estimate is None
            or estimate > self.result.estimate - error
            or search.face.is_confirmed
        ):
            self.result = replace(
                self.result, estimate=estimate, reason=_WITHIN if best.gap <= gap else _FELL_SHORT
            )
        return best.gap <= gap and search.face.is_confirmed  # a face that is only guessed may be too small

    def _offer(self, assembly: Assembly, exact: ExactGram) -> bool:
        """Each problem is made afresh from the user's expression, so the assembly is not trusted."""
        values, proofs, certificates = assembly.values(exact), assembly.proofs(exact), {}
        value = None if self.objective is None else filled_in(self.objective, values).coefficient()
        if value is not None and self.result.value is not None and value <= self.result.value:
            return True
        afford("checking the proofs", _SECONDS_PER_CELL * len(exact.cells))
        for each in self.requirements:
            if each.domain is not None:
                certificates[each] = Certificate(each.problem(values), each.degree, _AT_LEAST_0, proofs[each])
            holds = (
                verify(certificates[each]).valid if each.domain else not filled_in(each.polynomial, values)
            )
            if not holds:
                self._explain(f"The checker rejected a proof of requirement {each.number}.")
                return False
        reason = self.result.reason if self.result else "These unknowns meet every requirement."
        self.result = replace(
            self.result,
            status="feasible",
            reason=reason,
            value=value,
            certificates=certificates,
            unknowns=values,
        )
        return True
