"""Building only the cells that a short list of moments can reach loses none that is not 0."""

import numpy as np
import pytest

from sos import Problem
from sos.certificate import Moments
from sos.check.kernel import multiplied
from sos.check.linear_map import LinearMap
from sos.check.moments import Conditions
from sos.check.support import Support

RULES = ["s^2 == 1", "r^2 == 1", "t^3 == t", "b^2 == b", "z^2 == z", "x*z == x", "b*y == 0", "t*y == 0"]
OTHERS = ["1 - x*s >= 0", "b + 2*t*z - y^2 >= 0", "0 >= 0", "s*r - 3*z*y + x == 0"]


def conditions_of(conditions, moments):
    """The full matrices, and the multiples of the last equality that do not have the mean 0."""
    functional, found = LinearMap(conditions.rules, conditions.degree, moments), []
    for _, rows, matrix in conditions.matrices(functional):
        found.append({(rows[i], rows[j]): matrix[i, j] for i, j in np.argwhere(matrix != 0)})
    equality = conditions.problem.system[-1].polynomial
    cofactors = functional.support.cofactors(equality, conditions.degree - 2)
    return found, sorted(cofactors[:, functional.shifted(equality, cofactors) != 0].T.tolist())


@pytest.mark.parametrize("seed", range(30))
def test_the_sparse_and_the_dense_way_agree(seed, monkeypatch):
    rng, degree = np.random.default_rng(seed), 4 + 2 * (seed % 2)
    conditions = Conditions(Problem(constraints=RULES + OTHERS), degree, True)
    basis = conditions.rules.basis(degree).T
    chosen = basis[rng.choice(len(basis) if seed % 3 else 30, 1 + seed % 7, replace=False)]
    values = rng.choice([-128, -1, 1, 127, 128, 2**62], len(chosen))
    answers = []
    for sparse in (True, False):
        monkeypatch.setattr(Support, "is_sparse", lambda *_, sparse=sparse: sparse)
        answers.append(conditions_of(conditions, Moments(chosen, values, 1, True)))
    assert answers[0] == answers[1] and answers[0][0][0]


@pytest.mark.parametrize("seed", range(20))
def test_a_product_of_sparse_matrices_is_exact(seed):
    rng, kind = np.random.default_rng(seed), (np.int8, np.int64, object)[seed % 3]
    left, right = (
        (rng.integers(-128, 128, shape) * (rng.random(shape) < seed / 100)).astype(kind)
        for shape in ((20, 30), (30, 10))
    )
    assert (multiplied(left, right) == left.astype(object) @ right.astype(object)).all()
