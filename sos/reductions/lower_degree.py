"""A proof of a lower degree is a proof of this one, and far cheaper to find."""

from dataclasses import replace

from sos.algebra import Polynomial
from sos.certificate import Certificate, Identity, Square
from sos.reductions.task import Reduction, Task
from sos.relaxation.scaling import Bound, linear_bounds
from sos.relaxation.system import System


class LowerDegree(Reduction):
    """At an even degree, l <= x <= u may also serve as the one constraint (x - l)(u - x) >= 0.

    That product is ((x - l)^2 (u - x) + (u - x)^2 (x - l)) / (u - l), of degree 3. It bounds every moment
    of the lower degree, which the linear constraints do not, so on a box there is always a bound.
    """

    keeps_degree = False

    @classmethod
    def apply(cls, outer: Task, degree: int) -> "LowerDegree | None":
        """Constraints of a higher degree are left out."""
        system = outer.system
        degrees = [system.degrees[number] for number in (*system.equalities, *system.inequalities)]
        is_empty = not outer.problem.sense and degree < min(degrees, default=degree + 1)
        if is_empty or outer.size.basis or not max(2, outer.problem.cost.degree) <= degree < outer.degree:
            return None
        return None if (lower := cls(outer, degree)).task.is_too_large else lower

    def __init__(self, outer: Task, degree: int) -> None:
        self.name, problem, system = f"degree {degree}", outer.problem, outer.system
        self.ranges = list(linear_bounds(system).values()) if degree % 2 == 0 else []
        # With inequalities of odd degree alone, nothing can cancel the squares of the highest degree.
        is_bare = not (system.equalities or system.ring.domain.has_rules)
        self.keeps_value = system.has_only_odd_inequalities and is_bare and degree == outer.even_degree - 1
        self.name += " with quadratic bounds" if self.ranges else ""
        if self.ranges or max(system.degrees, default=0) > degree:
            kept = [
                item if system.degrees[k] <= degree else Polynomial() >= 0
                for k, item in enumerate(problem.system)
            ]
            kept += [self._side(low) * self._side(high) >= 0 for low, high in self.ranges]
            system = System(problem.replace(constraints=kept, claims=(), symmetry=()), system.degrees)
        sparsity = (
            None if outer.size or outer.is_too_large else outer.relaxation.sparsity
        )  # or it would not be cheaper
        super().__init__(
            outer,
            replace(outer, system=system, degree=degree, sparsity=sparsity or outer.sparsity, given=None),
        )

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
