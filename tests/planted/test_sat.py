import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

import sos
from sos import planted as pl


def satisfied(formula, x):
    return (np.asarray(x)[formula.scopes] == formula.signs).any(axis=1)


@pytest.mark.parametrize("planted", [False, True])
def test_clauses_are_uniform_among_all_or_among_the_satisfied(planted):
    instance = pl.make("sat", 5, density=1600).sample(0, planted)
    seen = Counter(map(tuple, instance.data.literals.tolist()))
    assert sum(seen.values()) == 8000
    assert all(len(set(map(abs, clause))) == 3 for clause in seen)
    assert len(seen) == math.comb(5, 3) * (8 - planted)
    assert stats.chisquare(list(seen.values())).pvalue > 1e-4
    assert not planted or satisfied(instance.data, instance.solution).all()


@pytest.mark.parametrize(("arity", "degree"), [(2, 4), (3, 6)])
def test_the_verdict_is_that_of_enumeration(arity, degree):
    verdicts = set()
    for seed in range(6):
        instance = pl.Sat(6, arity, density=0.75 * 2**arity).sample(seed)
        decision = pl.distinguish(instance, degree=degree)
        assert decision.planted == any(satisfied(instance.data, x).all() for x in product((-1, 1), repeat=6))
        assert decision.planted or sos.verify(decision.result.certificate, problem=instance.problem).valid
        verdicts.add(decision.planted)
    assert verdicts == {False, True}


def test_the_low_degree_norm_is_the_sum_over_all_formulas():
    """The likelihood ratio of three clauses, split into its parts that depend on 0, 1, 2 and 3 of them."""
    points = np.array(list(product((-1, 1), repeat=3)))
    clauses = list(product(combinations(range(3), 2), product((-1, 1), repeat=2)))
    f = np.array([(points[:, scope] == signs).any(axis=1) * Fraction(4, 3) - 1 for scope, signs in clauses])
    total = Fraction(0)
    for size in range(4):
        means = [
            sum(f[list(chosen)].prod(axis=0)) / Fraction(8) for chosen in product(range(12), repeat=size)
        ]
        total += math.comb(3, size) * sum(mean**2 for mean in means) / 12**size
        assert pl.low_degree_norm(pl.Sat(3, arity=2, density=1), size) == total


def test_the_vote_has_the_predicted_strength_and_recovers_a_dense_formula():
    model, rng = pl.Sat(200, density=8), np.random.default_rng(0)
    null, planted = (
        [pl.run_baseline(model.sample(rng, law), "majority").statistic for _ in range(300)]
        for law in (False, True)
    )
    assert abs(np.mean(null)) < 0.25 * np.std(null)
    assert np.mean(planted) / np.std(null) == pytest.approx(model.margins()["majority"], rel=0.15)
    decision = pl.distinguish(pl.Sat(200, density=200).sample(0, planted=True), "majority")
    assert decision.planted
    assert decision.overlap > 0.95


def test_the_first_moment_bound_of_3_sat():
    assert pl.Sat(100, density=5.191).margins()["brute force"] == pytest.approx(1, abs=1e-4)
