"""Both certificates of degree 2 on signs, from a factor of the moments and the Gram matrix's diagonal."""

import math

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate, Identity, SparseMatrix, Square, Vectors
from sos.certify.identity import bound_claim
from sos.certify.moments import pseudo_claim
from sos.relaxation.factored import Factored


def _constant(relaxation: Factored) -> Rational:
    return sum(relaxation.system.cost.exact[~relaxation.is_linking], ZERO)


def sparse_bound(relaxation: Factored, rows: np.ndarray, diagonal: np.ndarray, slack: float) -> Certificate:
    """The Gram matrix has the cost off its diagonal, which is rounded up by less than `slack`."""
    digits, names = math.floor(math.log10(slack)), [(), *zip(relaxation.ring.names)]
    whole = np.fromiter(map(int, np.ceil(diagonal / 10.0**digits).tolist()), object)
    unit, places = Rational(10) ** digits, np.arange(len(rows))
    i, j = (np.append(places, np.searchsorted(rows, side)) for side in relaxation.cells)
    values = np.append(whole * unit, relaxation.system.cost.exact[relaxation.is_linking] * (ONE / 2))
    square = Square(
        [Polynomial({names[row]: ONE}) for row in rows.tolist()], SparseMatrix(len(rows), i, j, values)
    )
    claim = bound_claim(relaxation.problem, _constant(relaxation) - whole.sum() * unit)
    return Certificate(relaxation.problem, 2, claim, Identity([square], reduced=True))


def vector_moments(relaxation: Factored, factor: np.ndarray, loss: float) -> Certificate:
    """Rows of length at most 1 are cut to integers, which changes each moment by about `loss` at most."""
    length = factor.shape[1]
    bits = min(46, math.ceil(math.log2(2 * length**0.5 / max(loss, 1e-16))))
    integers = np.trunc(factor * (2.0**bits * (1 - 1e-15 * length))).astype(np.int64)
    columns = np.ascontiguousarray(integers.T, np.int64 if bits < 31 else object)
    products = sum(column[relaxation.cells[0]] * column[relaxation.cells[1]] for column in columns)
    total = relaxation.system.cost.exact[relaxation.is_linking] @ np.asarray(products, object)
    claim = pseudo_claim(relaxation.problem, _constant(relaxation) + total / 4**bits)
    return Certificate(relaxation.problem, 2, claim, Vectors(integers, 4**bits))
