import math
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermeval

from sos import InputError, LimitError, parse
from sos import planted as pl


def moments_at(instance, texts, degree, instance_degree, **options):
    moments = pl.calibrated_moments(instance, degree, instance_degree, **options)
    return [str(moments[text]) for text in texts.split()]


@pytest.mark.parametrize(("keep", "expected"), [(1, "1 0 1/4 -1/4 -1/2"), (0.5, "1 0 1/64 -1/64 -1/16")])
def test_boolean_tensor_reference_moments(keep, expected):
    model = pl.BooleanTensorPca(4, bias=0.5, keep=keep)
    instance = pl.Instance(model, model.assemble([0, 1, 1, 1]))
    assert moments_at(instance, "1 x1 x1*x2 x3*x4 x1*x2*x3", 4, 2) == expected.split()


@pytest.mark.parametrize(("keep", "expected"), [(1, "35/27 35/36 5/9"), (0.5, "28/27 7/9 1/9")])
def test_boolean_sparse_reference_moments(keep, expected):
    model = pl.BooleanSparsePca(4, k=3, signal=2, keep=keep)
    assert moments_at(pl.Instance(model, model.assemble([1] * 6)), "1 x1^2 x1*x2", 2, 3) == expected.split()


def test_clique_reference_moments():
    model = pl.Clique(4, k=3)
    instance = pl.Instance(model, model.assemble([0, 1, 1, 1, 1, 1]))
    assert moments_at(instance, "1 x1 x3 x3*x4 x1*x2", 2, 2) == ["4", "9/4", "15/4", "7/2", "1/2"]


def test_truncation_by_vertices_is_the_sum_over_characters():
    instance, edges = pl.Clique(5, k=4).sample(2), list(combinations(range(5), 2))
    for text, value in pl.calibrated_moments(instance, 4, 3, by_vertices=True).items():
        points, total = {int(name[1:]) - 1 for name in parse(text).variables}, 0
        for size in range(4):
            for chosen in combinations(edges, size):
                u = len(points.union(*chosen))
                sign = math.prod(2 * int(instance.data[edge]) - 1 for edge in chosen)
                total += (u <= 3) * sign * Fraction(math.perm(4, u), math.perm(5, u))
        assert value == total


def projected_density(entries, means, size):
    """The Gaussian likelihood ratio of fixed means, cut to this total Hermite degree."""
    series = np.ones(1)
    for entry, mean in zip(np.ravel(entries), np.ravel(means), strict=True):
        factor = [mean**t * hermeval(entry, [0] * t + [1]) / math.factorial(t) for t in range(size + 1)]
        series = np.convolve(series, factor)[: size + 1]
    return series.sum()


def independent(n, share, height):
    for x in product((-1, 0, 1), repeat=n):
        yield math.prod(share / 2 if value else 1 - share for value in x), height * np.array(x)


def uniform(n, k):
    vectors = [np.array(x) for x in product((-1, 0, 1), repeat=n) if np.count_nonzero(x) == k]
    return [(1 / len(vectors), x) for x in vectors]


def assert_moments(instance, size, weighted, **options):
    weighted = list(weighted)
    moments = pl.calibrated_moments(instance, 4, size, **options)
    assert len(moments) == math.comb(instance.model.n + 4, 4)
    for text, value in moments.items():
        (factors,) = parse(text).terms
        places = [int(name[1:]) - 1 for name in factors]
        assert float(value) == pytest.approx(
            sum(weight * x[places].prod() for weight, x in weighted), abs=1e-10
        )


@pytest.mark.parametrize(("order", "slack"), [(3, None), (3, 0.4), (4, 0.7)])
def test_gaussian_tensor_moments_are_the_projection_of_the_joint_law(order, slack):
    instance, share = pl.TensorPca(3, order=order, signal=1.5).sample(0), slack or 1

    def density(x):
        return projected_density(
            instance.data, [1.5 * math.prod(cell) for cell in product(x, repeat=order)], 3
        )

    prior = independent(3, share, (3 * share) ** -0.5)
    assert_moments(instance, 3, ((p * density(x), x) for p, x in prior if p), slack=slack)


def test_wigner_moments_are_the_projection_of_the_joint_law():
    instance, upper = pl.WignerPca(4, k=3, signal=1.5).sample(0), np.triu_indices(4)
    weighted = [
        (p * projected_density(instance.data[upper], 0.5 * np.outer(x, x)[upper], 3), x)
        for p, x in uniform(4, 3)
    ]
    assert_moments(instance, 3, weighted)


@pytest.mark.parametrize(
    ("kind", "slack", "multipliers"),
    [
        (pl.SignedSpikePca, None, {-1: 0.5, 1: 0.5}),
        (pl.WishartPca, None, {-(3**0.5): 1 / 6, 0: 2 / 3, 3**0.5: 1 / 6}),  # Gaussian up to degree 5
        (pl.WishartPca, 0.4, {-1: 0.2, 0: 0.6, 1: 0.2}),
    ],
)
def test_sample_moments_are_the_projection_of_the_joint_law(kind, slack, multipliers):
    instance = kind(3, k=2, samples=2, signal=0.5).sample(0)

    def density(x):
        return sum(
            multipliers[s] * multipliers[t] * projected_density(instance.data, 0.5 * np.outer([s, t], x), 4)
            for s, t in product(multipliers, repeat=2)
        )

    prior = uniform(3, 2) if slack is None else independent(3, 2 / 3, 1)
    assert_moments(instance, 4, ((p * density(x), x) for p, x in prior), slack=slack)


def test_the_checker_accepts_a_weak_signal_and_rejects_a_strong_one():
    null = pl.BooleanTensorPca(7, bias=0.05).sample(0)
    weak = pl.pseudo_calibrate(null, 4, 2)
    assert weak.verify().valid
    assert weak(weak.problem.objective) > 0
    strong = pl.pseudo_calibrate(pl.Instance(null.model.replace(bias=1), null.data), 4, 2)
    assert not strong.verify().valid


def test_non_edges_hold_only_when_truncating_by_vertices():
    instance = pl.Clique(12, k=2).sample(0)
    assert not pl.pseudo_calibrate(instance, 2, 0).verify().valid
    assert pl.pseudo_calibrate(instance, 2, 2, by_vertices=True).verify().valid  # the law of a random edge


def test_the_norm_holds_for_the_models_prior_but_not_for_independent_coordinates():
    instance = pl.WishartPca(6, k=3, samples=3, signal=0.05).sample(0)
    assert pl.pseudo_calibrate(instance, 4, 2).verify().valid
    assert not pl.pseudo_calibrate(instance, 4, 2, slack=0.5).verify().valid
    assert pl.pseudo_calibrate(instance, 4, 2, slack=0.5, norm=False).verify().valid


def test_the_transfer_scales_the_value_by_the_mean_of_a_half_normal():
    """At instance degree 1 the Boolean value is bias * C(n, k). Here a coefficient has variance 2."""
    model, boolean = pl.TensorPca(6, order=2), pl.BooleanTensorPca(6, order=2, bias=0.1)
    candidates = [pl.transfer(model.sample(seed), boolean, 2, 1) for seed in range(100)]
    values = [
        float(E(E.problem.objective)) - np.trace(model.sample(seed).data) for seed, E in enumerate(candidates)
    ]
    assert np.mean(values) == pytest.approx(math.sqrt(2 / math.pi) * math.sqrt(2) * 0.1 * 15, rel=0.08)
    assert candidates[0].verify().valid


def test_the_transfer_of_a_wigner_matrix_keeps_the_constraints():
    instance = pl.WignerPca(6, k=3).sample(0)
    assert pl.transfer(instance, pl.BooleanSparsePca(6, k=3, signal=0.1), 4, 2).verify().valid
    with pytest.raises(InputError, match="Use 4"):
        pl.transfer(instance, pl.BooleanSparsePca(6, k=3), 2, 2)
    with pytest.raises(InputError, match="same n and k"):
        pl.transfer(instance, pl.BooleanSparsePca(6, k=2), 2, 2)


def test_refusals_name_the_cause():
    with pytest.raises(LimitError, match="instance degree"):
        pl.calibrated_moments(pl.Clique(100).sample(), 2, 6)
    with pytest.raises(InputError, match="no pseudo-calibration for sat"):
        pl.calibrated_moments(pl.Sat(5).sample(), 4, 1)
    with pytest.raises(InputError, match="Use 4"):
        pl.calibrated_moments(pl.Clique(5).sample(), 3, 1)
