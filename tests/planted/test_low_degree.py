import time
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from sos import InputError, LimitError
from sos import planted as pl

N = 10**6

SMALL = [
    (pl.Clique(5, k=3), 2, "11/5"),
    (pl.DensestSubgraph(4, k=3, p=0.25, q=0.75), 2, "13/3"),
    (pl.BlockModel(4, p_in=0.75, p_out=0.25), 3, "19/12"),
    (pl.Xor(2, density=2, noise=0.5), 2, "19/16"),
    (pl.Csp(2, density=2, noise=0.5, predicate="sat"), 2, "953/512"),
    (pl.Parity(3, arity=2, density=2 / 3), 2, "4/3"),
    (pl.TensorPca(2, signal=1), 4, "61/48"),
    (pl.SphericalTensorPca(2, signal=1), 4, "9549/8192"),
    (pl.BooleanTensorPca(5, bias=0.5), 4, "271/256"),
    (pl.WignerPca(4, k=2, signal=1), 3, "167/128"),
    (pl.HollowWignerPca(4, k=2, signal=1), 3, "193/192"),
    (pl.BooleanSparsePca(4, k=3, signal=2), 3, "745/729"),
    (pl.BooleanSparsePca(4, k=3, signal=2, keep=0.5), 3, "2917/2916"),
    (pl.SignedSpikePca(3, k=2, samples=2, signal=1), 4, "101/72"),
    (pl.WishartPca(3, k=2, samples=2, signal=1), 4, "37/24"),
]
LARGE = [
    (pl.Clique(N, k=1000), "1696.37679"),
    (pl.DensestSubgraph(N, k=1000, p=0.25, q=0.5), "1.4140055"),
    (pl.BlockModel(N, p_in=3 / N, p_out=1 / N), "1.03458983"),
    (pl.Xor(N, density=1000, noise=0.5), "1757.05606"),
    (pl.TensorPca(N, signal=10**4), "1.41517439"),
    (pl.SphericalTensorPca(N, signal=10**4), "1.41514015"),
    (pl.BooleanTensorPca(N, bias=1e-5), "1.00001077"),
    (pl.WignerPca(N, k=1000, signal=500), "1.37688789"),
    (pl.BooleanSparsePca(N, k=1000, signal=500), "1.00326418"),
    (pl.SignedSpikePca(N, k=1000, samples=500_000, signal=1), "1.56926849"),
    (pl.WishartPca(N, k=1000, samples=500_000, signal=1), "1.56927522"),
]


@pytest.mark.parametrize(("model", "degree", "expected"), SMALL, ids=repr)
def test_small_cases_equal_the_brute_force_sums(model, degree, expected):
    assert pl.low_degree_norm(model, degree) == Fraction(expected)


def test_clique_degree_counted_by_vertices():
    assert pl.low_degree_norm(pl.Clique(5, k=3), 3, by_vertices=True) == Fraction(23, 10)


@pytest.mark.parametrize(("model", "expected"), LARGE, ids=repr)
def test_a_million_points_take_under_a_second(model, expected):
    start = time.process_time()
    value = pl.low_degree_norm(model, 10)
    assert time.process_time() - start < 1
    assert f"{float(value):.9g}" == expected


@pytest.mark.parametrize(
    "model",
    [
        pl.BlockModel(5, p_in=0.7, p_out=0.2),
        pl.BooleanTensorPca(5, bias=0.8, keep=0.6),
        pl.BooleanTensorPca(4, order=2, bias=0.5),
        pl.BooleanSparsePca(4, k=4, signal=3, keep=0.7),
        pl.DensestSubgraph(5, k=4, p=0.3, q=0.6),
    ],
    ids=repr,
)
@pytest.mark.parametrize("degree", [0, 1, 4, 10])
def test_formulas_agree_with_listing_every_instance(model, degree):
    listed = pl.instance_space(model, 0, degree).enclosure()[0]
    assert float(pl.low_degree_norm(model, degree)) == pytest.approx(listed, rel=1e-12)


@pytest.mark.parametrize("predicate", ["TFFF", "FFTT", "TFTT"])
def test_any_predicate_agrees_with_listing_every_formula(predicate):
    """At full degree the norm is the sum of planted^2 / null. Each of the 4 tuples has 9 states."""
    table = dict(
        zip(product((-1, 1), repeat=2), (1 if mark == "T" else -1 for mark in predicate), strict=True)
    )
    p, noise = 0.25, 0.5
    null, planted = np.ones(1), 0
    for _ in range(4):
        null = np.kron(null, [1 - p] + [p / 8] * 8)
    for y in product((-1, 1), repeat=2):
        law = np.ones(1)
        for i, j in product(range(2), repeat=2):
            agree = [b * table[y[i] * s, y[j] * t] for s, t, b in product((-1, 1), repeat=3)]
            law = np.kron(law, [1 - p] + [p / 8 * (1 + (1 - noise) * sign) for sign in agree])
        planted = planted + law / 4
    model = pl.Csp(2, arity=2, density=0.5, noise=noise, predicate=predicate)
    assert float(pl.low_degree_norm(model, 4)) == pytest.approx((planted**2 / null).sum())


def test_crossings_match_closed_forms():
    # At degree 1 the Wigner norm is 1 + signal^2 / n when k = n, and the clique's 1 + C(k,2)^2 / C(n,2).
    assert pl.low_degree_threshold(pl.WignerPca(N, k=N), 1, level=5) == pytest.approx(2000, rel=1e-5)
    pairs = len(list(combinations(range(100), 2)))
    least = next(k for k in range(100) if (k * (k - 1) // 2) ** 2 >= pairs)
    assert pl.low_degree_threshold(pl.Clique(100), 1, level=2) == least
    # At degree 2 the Wishart norm is 1 + m signal^2 / (2 n).
    assert pl.low_degree_threshold(pl.WishartPca(1000, signal=0.5), 2, level=2, vary="samples") == 8000


@pytest.mark.parametrize("kind", pl.MODELS)
def test_every_model_crosses_the_level_where_it_says(kind):
    model = kind(N, k=10**4) if kind is pl.BooleanSparsePca else kind(N)
    if kind is pl.BlockModel:
        model = kind(N, p_out=1e-6)
    value = pl.low_degree_threshold(model, 6, level=3)
    below, above = (value - 1, value) if kind is pl.Clique else (value * (1 - 1e-5), value * (1 + 1e-5))
    norms = [pl.low_degree_norm(model.replace(**{model.strength: x}), 6) for x in (below, above)]
    assert norms[0] < 3 <= norms[1]


def test_a_level_out_of_reach_has_no_crossing():
    assert pl.low_degree_threshold(pl.BooleanSparsePca(N, k=10), 3) is None
    assert pl.low_degree_threshold(pl.WishartPca(N), 1) is None


def test_refusals_name_the_cause():
    with pytest.raises(LimitError, match="lower instance degree"):
        pl.low_degree_norm(pl.TensorPca(N), 10**9)
    with pytest.raises(InputError, match="at least 0"):
        pl.low_degree_norm(pl.Clique(9), -1)
    with pytest.raises(InputError, match="Only the clique"):
        pl.low_degree_norm(pl.Xor(9), 2, by_vertices=True)
    with pytest.raises(InputError, match="falls as noise grows"):
        pl.low_degree_threshold(pl.Xor(9), 2, vary="noise")
