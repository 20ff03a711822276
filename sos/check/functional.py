"""Proofs that no identity of this degree bounds the cost (facial reduction).

Suppose cost - c = sum_k <Q_k, block k> + multiples of equalities, with each Q_k = U_k W_k U_k' and W_k
positive semidefinite. At first U_k is the identity matrix. A functional L with L[1] = 0 that kills the
multiples gives L[cost] = sum_k <W_k, U_k' M_k U_k>, where M_k is L's moment or localising matrix. If every
U_k' M_k U_k is positive semidefinite, then

  - L[cost] < 0 is a contradiction, and
  - L[cost] = 0 puts the range of each W_k in the kernel of U_k' M_k U_k, so U_k shrinks to that kernel.
"""

from collections import defaultdict

import numpy as np

from sos.algebra import Polynomial
from sos.certificate import Certificate, Functional
from sos.certificate.limits import MAX_ELIMINATION, MAX_WORDS, require_within, spend
from sos.check.kernel import bit_length, from_flint, multiplied, narrowed, to_flint
from sos.check.linear_map import LinearMap
from sos.check.moments import Conditions, matrix_name
from sos.check.psd import integers_are_psd
from sos.check.verdict import Rejected, number_text


def check_functional(certificate: Certificate, proof: Functional) -> None:
    if certificate.problem.denominator:
        raise Rejected("claim", "functionals say nothing of a quotient")
    conditions = Conditions(certificate.problem, certificate.degree, proof.steps[0].reduced)
    conditions.require_affordable(len(proof.steps))
    faces: dict[int | None, _Face] = defaultdict(_Face)
    for step, moments in enumerate(proof.steps):
        functional = LinearMap(conditions.rules, certificate.degree, moments)
        if functional(Polynomial.constant(1)) != 0:
            raise Rejected("normalisation", f"step {step} does not have L[1] = 0")
        is_last, cost = step == len(proof.steps) - 1, functional(certificate.problem.cost)
        if is_last and cost >= 0:
            raise Rejected("ray", f"the last step has L[cost] = {number_text(cost)}, which is not negative")
        if not is_last and cost != 0:
            raise Rejected("ray", f"step {step} is not the last, but has L[cost] = {number_text(cost)}")
        conditions.check_equalities(functional, functional.support.cofactors)
        for number, rows, matrix in conditions.matrices(functional):
            if not len(rows):
                continue
            face = faces[number]
            touched, restricted = _restrict(matrix, face.on(rows))
            if not integers_are_psd(restricted):
                raise Rejected(
                    "positivity",
                    f"at step {step}, {matrix_name(number)} is not semidefinite on the rows left",
                )
            if not is_last and restricted.any():
                face.basis = _shrink(face.basis, touched, restricted)


class _Face:
    """U on the rows that steps have reached so far. On the others it is still the identity matrix."""

    def __init__(self) -> None:
        self.places: dict[int, int] = {}
        self.basis = np.zeros((0, 0), np.int8)

    def on(self, rows: np.ndarray) -> np.ndarray:
        places = [self.places.setdefault(row, len(self.places)) for row in rows.tolist()]
        (known, width), count = self.basis.shape, len(self.places)
        room = self.basis.itemsize * count * (width + count - known)
        spend(200_000 + 4 * room, 4 * room)
        grown = np.zeros((count, width + count - known), self.basis.dtype)
        grown[:known, :width] = self.basis
        np.fill_diagonal(grown[known:, width:], 1)
        self.basis = grown
        return grown[places]


def _restrict(matrix: np.ndarray, face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the columns of U that meet M's non-zero rows, and U' M U on them; it is 0 elsewhere.

    Where a row of U is 0, that row and column of M take no part.
    """
    left = (face != 0).any(axis=1)
    rows = left & ((matrix != 0) & left).any(axis=1)
    touched = (face[rows] != 0).any(axis=0)
    size = int(max(rows.sum(), touched.sum()))
    require_within(size**3 // 100, MAX_ELIMINATION, "steps of exact elimination")
    block, columns = matrix[np.ix_(rows, rows)], face[np.ix_(rows, touched)]
    bits = bit_length(block) + 2 * bit_length(columns)
    require_within(4 * size**2 * (1 + bits // 256), MAX_WORDS, "words of exact numbers")
    return touched, multiplied(multiplied(columns.T, block), columns)


def _shrink(face: np.ndarray, touched: np.ndarray, restricted: np.ndarray) -> np.ndarray:
    """U times a basis of the whole kernel of U' M U.

    Its zero rows are in the kernel as they stand. A row that has only its diagonal entry takes no part.
    """
    entries = np.count_nonzero(restricted, axis=1)
    kept = np.delete(face, np.flatnonzero(touched)[entries > 0], axis=1)
    active = entries > (restricted.diagonal() != 0)
    columns, size = np.flatnonzero(touched)[active], int(active.sum())
    work = size**3 * (1 + size * bit_length(restricted) // 256)
    require_within(work // 100, MAX_ELIMINATION, "steps of exact elimination")
    spend(5 * work + 5 * face.nbytes, 3 * face.nbytes)
    kernel, nullity = to_flint(restricted[np.ix_(active, active)]).nullspace()
    if not nullity:
        return kept
    combined = multiplied(face[:, columns], from_flint(kernel)[:, :nullity])
    spend(20 * combined.size)
    combined = narrowed(combined // np.gcd.reduce(combined, axis=0))
    spend(5 * face.size * combined.itemsize, 3 * face.size * combined.itemsize)
    return np.hstack([kept, combined])
