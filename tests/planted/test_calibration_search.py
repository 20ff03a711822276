"""Calibration on signs and on the vertices of a clique, and the search for the strongest signal."""

import math
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

import sos
from sos import InputError, LimitError
from sos import planted as pl


def assert_projection(instance, size, prior, ratios):
    """Each moment is the prior's mean of x^a times the product of 1 + ratios(x), cut to this degree."""
    weights = []
    for x in prior:
        series = np.array([Fraction(1)])
        for ratio in ratios(x):
            series = np.convolve(series, np.array([1, ratio], object))[: size + 1]
        weights.append(series.sum() / len(prior))
    for text, value in pl.calibrated_moments(instance, 4, size).items():
        places = [int(name[1:]) - 1 for name in next(iter(sos.parse(text).terms))]
        assert value == np.array(weights) @ np.array(prior)[:, places].prod(axis=1).astype(object)


@pytest.mark.parametrize("size", [0, 1, 3, 30])
@pytest.mark.parametrize(
    ("model", "holds"),
    [
        (pl.Xor(6, density=1.5, noise=0.25), lambda z: z.prod(1)),
        (pl.Csp(5, density=1, noise=0.25, predicate="sat"), lambda z: z.max(1)),
        (pl.Xor(4, density=0), lambda z: z.prod(1)),
    ],
)
def test_formulas_are_the_projection_of_the_joint_law(model, holds, size):
    instance = model.sample(1)
    scopes, signs, targets = instance.data
    prior = [np.array(x) for x in product((-1, 1), repeat=model.n)]
    assert_projection(instance, size, prior, lambda x: Fraction(3, 4) * (targets * holds(x[scopes] * signs)))


@pytest.mark.parametrize(("n", "size"), [(3, 2), (4, 6), (5, 3), (6, 1), (7, 2)])
def test_the_block_model_is_the_projection_of_the_joint_law(n, size):
    instance = pl.BlockModel(n, p_in=0.5, p_out=0.1).sample(0)

    def ratios(x):
        for i, j in combinations(range(n), 2):
            rate, p = Fraction(1, 2 if x[i] == x[j] else 10), Fraction(3, 10)
            yield (rate / p if instance.data[i, j] else (1 - rate) / (1 - p)) - 1

    prior = [np.array(x) for x in product((-1, 1), repeat=n) if sum(x) == n % 2]
    assert_projection(instance, size, prior, ratios)


def test_parities_with_disjoint_consequences_get_a_valid_candidate():
    model = pl.Parity(6, density=1 / 3)
    system = type(model.sample().data)(np.array([[0, 1, 2], [2, 3, 4]]), np.array([1, -1]))
    E = pl.pseudo_calibrate(pl.Instance(model, system), 4, 2)
    assert E("x1*x2*x4*x5") == -1
    assert E.verify().valid
    assert not pl.pseudo_calibrate(pl.Instance(model, system), 4, 1).verify().valid


@pytest.mark.parametrize(("local", "vertices"), [(False, 4), (False, 2), (True, 3), (True, 0)])
def test_independent_vertices_give_the_sum_over_characters(local, vertices):
    instance, edges = pl.Clique(5, k=2).sample(2), list(combinations(range(5), 2))
    characters = [
        (set().union(*chosen), math.prod(2 * int(instance.data[edge]) - 1 for edge in chosen))
        for size in range(7)
        for chosen in combinations(edges, size)
    ]
    for text, value in pl.calibrated_moments(instance, 4, vertices, independent=True, local=local).items():
        points = {int(name[1:]) - 1 for name in sos.parse(text).variables}
        most = min(vertices, len(points)) if local else vertices
        sizes = ((len(points | touched), sign) for touched, sign in characters)
        assert value == sum(sign * Fraction(2, 5) ** u for u, sign in sizes if u <= most)


def test_the_strongest_local_clique_is_where_the_least_eigenvalue_says():
    """The covariance is r (1 - r) I + r^2 G for r = k / n and the graph's matrix of signs G."""
    instance = pl.Clique(300).sample(0)
    least = np.linalg.eigvalsh(2.0 * instance.data - 1 + np.eye(300))[0]
    found = pl.strongest_calibration(instance, 2, 2, local=True)
    assert found.value == found.model.k == math.floor(300 / (1 - least))
    assert sos.verify(found.expectation.certificate, problem=instance.problem).valid


def test_the_strongest_2_xor_is_where_the_least_eigenvalue_says():
    instance = pl.Xor(20, arity=2, density=5).sample(0)
    scopes, signs, targets = instance.data
    weights = np.zeros((20, 20))
    np.add.at(weights, tuple(scopes.T), targets * signs.prod(axis=1))
    # E[1] is 1 + signal * trace, since a tuple may repeat its variable.
    weights = weights + weights.T - 2 * np.diag(weights.diagonal()) + np.trace(weights) * np.eye(20)
    limit = -1 / np.linalg.eigvalsh(weights)[0]
    assert 0.99 * limit < 1 - pl.strongest_calibration(instance, 2, 1).model.noise <= limit


@pytest.mark.parametrize(
    ("model", "degree", "size"),
    [
        (pl.BlockModel(21), 2, 1),
        (pl.BlockModel(8), 4, 2),
        (pl.Xor(8), 4, 2),
        (pl.DensestSubgraph(8, k=4), 2, 1),
        (pl.BooleanTensorPca(6), 4, 2),
        (pl.WignerPca(5, k=3), 4, 1),
    ],
    ids=repr,
)
def test_the_search_returns_a_checked_value_that_sos_cannot_beat(model, degree, size):
    instance = model.sample(0)
    found = pl.strongest_calibration(instance, degree, size)
    E = pl.pseudo_calibrate(pl.Instance(found.model, instance.data), degree, size)
    assert E.verify().valid
    assert E(E.problem.objective) == found.value
    assert np.linalg.matrix_rank(E.moment_matrix(), 0.05) < np.linalg.matrix_rank(E.moment_matrix(), 1e-9)
    bound = sos.solve(E.problem, degree, gap=1e-2).bound
    assert found.value <= bound if E.problem.sense == "maximize" else found.value >= bound
    assert pl.Instance(found.model, instance.data).problem == instance.problem


def test_no_signal_passes_when_the_constraints_fail():
    assert pl.strongest_calibration(pl.WishartPca(4, k=2, samples=2).sample(), 4, 1, slack=0.5) is None


@pytest.mark.parametrize(
    ("model", "arguments", "options", "error", "message"),
    [
        (pl.Parity(6), (4, 1), {}, InputError, "no signal"),
        (pl.Sat(6), (4, 1), {}, InputError, "no pseudo-calibration for sat"),
        (pl.Xor(6), (2, 1), {}, InputError, "Use 4"),
        (pl.Xor(6), (4, 1), {"local": True}, InputError, "Only the clique"),
        (pl.Xor(6), (4, 1), {"norm": False}, InputError, "no norm"),
        (pl.Clique(6), (2, 2), {"locale": True}, InputError, "no option 'locale'"),
        (pl.Xor(400), (4, 2), {}, LimitError, "instance degree"),
        (pl.BlockModel(200), (2, 2), {}, LimitError, "instance degree"),
        (pl.Clique(1200), (2, 4), {"independent": True}, LimitError, "instance degree"),
        (pl.Clique(6), (10**6, 2), {"local": True}, LimitError, "the degree"),
    ],
)
def test_refusals_name_the_cause(model, arguments, options, error, message):
    with pytest.raises(error, match=message):
        pl.strongest_calibration(model.sample(), *arguments, **options)
