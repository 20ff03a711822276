"""How nearly some moments form a pseudo-expectation, in floating point. This never proves anything."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.numbers import with_nulls
from sos.algebra.polynomial import shorten
from sos.moments.maps import MAX_MOMENTS, MAX_ROWS, MomentMap, Weighted, limited_basis


@dataclass(frozen=True)
class Report:
    """A pseudo-expectation has no negative eigenvalue and no violation."""

    least_eigenvalue: float  # over the moment matrix and the localising matrices
    least_matrix: str
    worst_violation: float  # of E[1] = 1, or of E[equality * monomial] = 0
    worst_constraint: str
    objective: float | None

    def to_dict(self) -> dict[str, Any]:
        return with_nulls(asdict(self))

    def __str__(self) -> str:
        lines = [
            "Floating-point report, which proves nothing:",
            f"  least eigenvalue  {self.least_eigenvalue:.3g}  ({self.least_matrix})",
            f"  worst violation   {self.worst_violation:.3g}  ({self.worst_constraint})",
        ]
        return "\n".join(
            lines + ([] if self.objective is None else [f"  objective         {self.objective:.10g}"])
        )

    __repr__ = __str__


def localised(functional: MomentMap, item: Constraint, rows: np.ndarray) -> np.ndarray:
    """The matrix of E[g * row_i * row_j] for each entry g, with each distinct product weighted once."""
    ring = functional.ring
    products, alive = ring.multiply(np.repeat(rows, len(rows), axis=0), np.tile(rows, (len(rows), 1)))
    _, first, inverse = np.unique(
        ring.keys(products, products.shape[1]), return_index=True, return_inverse=True
    )

    def block(entry: Polynomial) -> np.ndarray:
        values = Weighted(functional, ring.terms(entry)).normal(products[first], strict=True)[inverse]
        return np.where(alive, values, functional.zeros(1)).reshape(len(rows), len(rows))

    return np.block([list(map(block, row)) for row in item.rows])


def make_report(problem: Problem, degree: int, functional: MomentMap, disagreement: float) -> Report:
    """Constraints above the degree, as a conditioned pseudo-expectation may have, impose nothing."""
    ring = functional.ring
    rows = limited_basis(ring, degree // 2, MAX_ROWS)
    matrix = functional.table(rows, rows)
    eigenvalues = [(np.linalg.eigvalsh(matrix)[0], "the moment matrix")]
    violations = [(abs(matrix[0, 0] - 1), "E[1] == 1"), (disagreement, "entries that must be equal")]
    bases: dict[int, np.ndarray] = {}
    for number, item in enumerate(problem.system):
        spare, terms = degree - item.degree, ring.terms(item.polynomial)
        if spare < 0 or not len(terms.exact):
            continue
        spare *= not item.is_mean
        name, half = f"constraint {number}: {shorten(repr(item))}", spare if item.is_equality else spare // 2
        if half not in bases:
            bases[half] = limited_basis(ring, half, MAX_MOMENTS)
        if item.is_equality:
            violations.append(
                (np.abs(Weighted(functional, terms).normal(bases[half], strict=True)).max(), name)
            )
        else:
            least = np.linalg.eigvalsh(localised(functional, item, bases[half]))[0]
            eigenvalues.append((least, f"the localising matrix of {name}"))
    least, where = min(eigenvalues, key=lambda pair: pair[0])
    worst, which = max(violations, key=lambda pair: pair[0])
    value = None
    if problem.objective is not None and problem.objective.degree <= degree:
        value = functional.mean(ring.terms(problem.cost)) * (1 if problem.sense == "minimize" else -1)
        value /= functional.mean(ring.terms(problem.denominator)) if problem.denominator else 1
    return Report(float(least), where, float(worst), which, value)
