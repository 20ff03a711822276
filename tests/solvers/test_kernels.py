"""The solvers' building blocks against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import null_space

import sos
from sos.solvers import affine
from sos.solvers.backend import backend_for
from sos.solvers.spectrum import NegativePart, absolute_value
from tests.families import instance


def negative_part(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.minimum(values, 0) @ vectors.T


def with_spectrum(rng, values):
    vectors = np.linalg.qr(rng.normal(size=(len(values),) * 2))[0]
    return vectors * values @ vectors.T


@pytest.mark.parametrize("sign", [1, -1])
def test_tracking_follows_a_drifting_matrix(backend, sign):
    rng = np.random.default_rng(0)
    matrix, tracker = sign * with_spectrum(rng, np.linspace(-0.1, 2, 200)), NegativePart(backend)
    for _ in range(12):
        noise = rng.normal(size=matrix.shape) / 3000
        matrix = matrix + noise + noise.T
        out = backend.array(np.empty_like(matrix), True)
        tracker(backend.array(matrix, True), 0.01, out)
        assert np.linalg.norm(backend.numpy(out) - negative_part(matrix)) < 0.02


@pytest.mark.parametrize("scale", [1, 1e6, 1e25, 1e-8, 1e-25, 0])
def test_the_product_filter_gives_the_absolute_value(backend, scale):
    matrix = with_spectrum(np.random.default_rng(1), np.linspace(-3, 5, 80))
    found = backend.numpy(absolute_value(backend.array(scale * matrix, True), backend))
    assert np.linalg.norm(found - scale * (matrix - 2 * negative_part(matrix)), 2) <= 0.03 * scale


def test_a_run_that_prefers_products_reaches_the_same_bound(monkeypatch):
    pytest.importorskip("torch")
    gpu_like = backend_for("torch-cpu")
    gpu_like.prefers_products = True
    monkeypatch.setattr("sos.engine.workspace.backend_for", lambda device: gpu_like)
    result = sos.solve(instance("tensor-4", 14, 3), 4, device="cuda")
    assert result.optimal


@pytest.mark.parametrize("sign", [1, -1])
def test_a_frozen_eigenbasis_errs_only_to_second_order(backend, sign):
    rng = np.random.default_rng(2)
    values = np.append(np.linspace(-2, -0.5, 40), np.linspace(0.5, 2, 60))
    matrix, noise = sign * with_spectrum(rng, values), with_spectrum(rng, rng.normal(size=100))
    errors = []
    for size in (1e-2, 1e-3):
        tracker, out = NegativePart(backend), backend.array(np.empty_like(matrix), False)
        for given in (matrix, matrix + size * noise):
            tracker(backend.array(given, False), 0.0, out)
        errors.append(np.linalg.norm(backend.numpy(out) - negative_part(given)))
    assert errors[0] < 1e-3
    assert errors[0] / errors[1] == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("way", ["factored", "iterated", "unformed"])
@pytest.mark.parametrize("claims", [1, 120])
@pytest.mark.parametrize("family", ["quadratic", "bisection", "sparse-pca", "tensor-3"])
def test_affine_projection_is_least_squares(monkeypatch, family, claims, way):
    if way != "factored":
        monkeypatch.setattr(affine, "factored", lambda *_: None)
    if way == "unformed":
        monkeypatch.setattr(affine, "_is_worth_forming", lambda *_: False)
    problem = instance(family, 7 if claims == 1 else 6, 0)
    x, y, z = problem.variables[:3]
    cuts = [f"{x} + {k % 7 + 2}*{y} - {k // 7}*{z} <= {k + 1}" for k in range(claims)]
    sdp = sos.relax(problem.replace(claims=cuts), 4).sdp
    target = sdp.blocks.symmetrised(np.random.default_rng(3).normal(size=sdp.blocks.cell_count))
    operator, equalities = sdp.operator.toarray(), sdp.equalities.toarray()
    particular, free = np.linalg.lstsq(equalities, sdp.right_side)[0], null_space(equalities)
    best = particular + free @ np.linalg.lstsq(operator @ free, target - operator @ particular)[0]
    projection = affine.Affine(sdp)
    assert np.allclose(operator @ projection.nearest_moments(target), operator @ best, atol=1e-7)
    gram, multipliers = projection.nearest_gram(target, sdp.cost, bound=-7.0)
    assert np.allclose(operator.T @ gram + equalities.T @ multipliers, sdp.cost, atol=1e-7)
    assert multipliers[0] == pytest.approx(-7)
