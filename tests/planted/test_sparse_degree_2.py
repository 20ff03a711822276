from itertools import product

import cvxpy as cp
import numpy as np
import pytest

import sos
from sos import planted as pl
from sos.planted.decisions import pseudo_overlap

SPARSE = [kind for kind in pl.MODELS if kind.name == "sparse-pca"]


@pytest.mark.parametrize("kind", SPARSE)
def test_the_bound_lies_between_the_optimum_and_the_eigenvalue(kind):
    instance = kind(7, k=3).sample(0)
    S, decision = instance.model.matrix(instance.data), pl.distinguish(instance, degree=2)
    points = np.array([x for x in product((-1, 0, 1), repeat=7) if np.count_nonzero(x) == 3])
    assert np.einsum("ai,ij,aj->a", points, S, points).max() - 1e-9 <= decision.statistic
    assert decision.statistic < 3 * np.linalg.eigvalsh(S)[-1]
    assert decision.estimate @ S @ decision.estimate == pytest.approx(decision.result.best_value)
    assert decision.result.degree == 2
    assert sos.verify(decision.result.certificate, problem=instance.problem_at(2)).valid
    assert instance.problem_at(4) is instance.problem_at(None) is instance.problem


def test_the_bound_is_at_least_as_strong_as_the_l1_relaxation():
    instance, X = pl.WignerPca(14, k=5).sample(0), cp.Variable((14, 14), PSD=True)
    limits = [cp.trace(X) == 5, cp.sum(cp.abs(X), axis=1) <= 5 * cp.diag(X), cp.diag(X) <= 1]
    value = cp.Problem(cp.Maximize(cp.trace(instance.data @ X)), limits).solve("CLARABEL")
    assert pl.distinguish(instance, degree=2).statistic <= value * (1 + 2e-4)


def test_degree_2_refutes_a_signal_that_the_eigenvalue_cannot_and_recovers_it():
    model = pl.WignerPca(20, k=2, signal=9.5)
    null, planted = model.sample(0), model.sample(0, planted=True)
    assert null.threshold < 2 * np.linalg.eigvalsh(null.data)[-1]
    assert pl.distinguish(null, degree=2).planted is False
    decision = pl.distinguish(planted, degree=2)
    assert decision.planted
    assert decision.overlap == pytest.approx(1)
    assert pseudo_overlap(planted, decision.result.pseudo_expectation) > 0.95


def test_one_sweep_has_both_degrees():
    rows = sos.sweep("sparse-pca", 6, [2, 4], variant="wigner", planted=False, trials=1, jobs=1).rows
    assert [(row["degree"], row["status"]) for row in rows] == [(2, "bounded"), (4, "bounded")]


def test_a_program_past_the_limit_is_refused():
    with pytest.raises(sos.LimitError, match="degree-2 form"):
        pl.distinguish(pl.WignerPca(1200).sample(), degree=2)
