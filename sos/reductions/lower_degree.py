"""A proof of a lower degree is a proof of this one, and far cheaper to find."""

from dataclasses import replace

from sos.algebra import Polynomial, Rational
from sos.certificate import Certificate, Identity, Square
from sos.reductions.task import Reduction, Task
from sos.relaxation.system import System

Bound = tuple[Rational, Rational, int, str]  # its end, its slope, the constraint's number, the variable


class LowerDegree(Reduction):
    """Two degrees lower, l <= x <= u may also serve as the one constraint (x - l)(u - x) >= 0.

    That product is ((x - l)^2 (u - x) + (u - x)^2 (x - l)) / (u - l), of degree 3. It bounds every moment
    of the lower degree, which the linear constraints do not, so on a box there is always a bound.
    """

    keeps_solutions = keeps_value = False

    @classmethod
    def apply(cls, outer: Task, degree: int) -> "LowerDegree | None":
        """Constraints of a higher degree are left out."""
        system = outer.system
        degrees = [system.degrees[number] for number in (*system.equalities, *system.inequalities)]
        is_empty = not outer.problem.sense and degree < min(degrees, default=degree + 1)
        return (
            None if is_empty or not outer.problem.cost.degree <= degree < outer.degree else cls(outer, degree)
        )

    def __init__(self, outer: Task, degree: int) -> None:
        self.name, problem, system = f"degree {degree}", outer.problem, outer.system
        self.ranges = list(linear_bounds(system).values()) if degree <= outer.degree - 2 else []
        self.name += " with quadratic bounds" if self.ranges else ""
        if self.ranges or max(system.degrees, default=0) > degree:
            kept = [
                item if system.degrees[k] <= degree else Polynomial() >= 0
                for k, item in enumerate(problem.system)
            ]
            kept += [self._side(low) * self._side(high) >= 0 for low, high in self.ranges]
            system = System(problem.replace(constraints=kept, claims=(), symmetry=()), system.degrees)
        super().__init__(outer, Task(system, degree, outer.sparsity))

    def _side(self, bound: Bound) -> Polynomial:
        end, slope, _, name = bound
        return (Polynomial.monomial([name]) - end) * (1 if slope > 0 else -1)

    def lift(self, certificate: Certificate) -> Certificate | None:
        proof, count = certificate.proof, len(self.outer.problem.system)
        if not isinstance(proof, Identity):
            return None
        squares = []
        for square in proof.squares:
            if square.constraint is None or square.constraint < count:
                squares.append(square)
                continue
            ends = self.ranges[square.constraint - count]
            for (_, slope, number, _), other in (ends, ends[::-1]):
                gram = square.gram.times(1 / abs(slope) / (ends[1][0] - ends[0][0]))
                squares.append(Square([part * self._side(other) for part in square.basis], gram, number))
        return super().lift(replace(certificate, proof=replace(proof, squares=squares)))


def linear_bounds(system: System) -> dict[str, tuple[Bound, Bound]]:
    """The tightest lower and upper bound of each continuous variable that has both, and room between."""
    sides: dict[tuple[str, bool], Bound] = {}
    free = {
        name
        for name, kind in zip(system.problem.variables, system.ring.domain.kinds, strict=True)
        if not kind
    }
    for number in system.inequalities:
        polynomial = system.problem.system[number].polynomial
        if polynomial.degree == 1 and len(names := polynomial.names()) == 1 and names <= free:
            (name,) = names
            slope = polynomial.terms[(name,)]
            end, known = -polynomial.terms.get((), 0) / slope, sides.get((name, slope > 0))
            if known is None or (end - known[0]) * slope > 0:
                sides[name, slope > 0] = end, slope, number, name
    pairs = {name: (low, sides.get((name, False))) for (name, is_low), low in sides.items() if is_low}
    return {name: (low, high) for name, (low, high) in pairs.items() if high and low[0] < high[0]}
