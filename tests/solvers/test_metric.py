"""The metric and the projection in it, against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import block_diag, null_space

import sos
from sos.conic.sdp import Blocks
from sos.solvers.affine import Affine
from sos.solvers.metric import Metric, Shrinking
from sos.solvers.projection import Projection
from sos.solvers.spectrum import leading_eigenvectors
from tests.families import instance

RULE = Shrinking(least_factor=0.1, of_mean=0.3)


def spiked(blocks, rng, spike=30):
    """A PSD matrix with uneven rows and three large eigenvalues in each block."""
    parts = []
    for size in blocks.sizes:
        factor = rng.normal(size=(size, size + 3)) * rng.uniform(0.5, 2, (size, 1))
        factor[:, :3] *= spike**0.5 * size**0.5 / 3
        parts.append(factor @ factor.T / size)
    return np.concatenate(parts, axis=None)


def dense(blocks, flat):
    return block_diag(*blocks.matrices(flat))


def test_leading_eigenvectors_avoid_the_kernel_and_stop_at_the_rank(backend):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(90, 6)))[0]
    matrix = axes * [-50, 40, 9, 4, 2, 1] @ axes.T
    given = (backend.array(part, True) for part in (matrix, rng.normal(size=(90, 20)), axes[:, :2]))
    values, vectors = leading_eigenvectors(*given, backend)
    assert values == pytest.approx([9, 4, 2, 1], rel=1e-4)
    assert np.abs(backend.numpy(vectors).T @ axes[:, 2:]) == pytest.approx(np.eye(4), abs=1e-3)


def test_a_renewal_keeps_inner_products_and_flattens_the_spectrum(backend):
    rng, blocks = np.random.default_rng(1), Blocks(np.array([80, 80, 5, 5]))
    given = spiked(blocks, rng), spiked(blocks, rng, spike=0)
    metric, spare = Metric(blocks, backend, np.ones(170, bool)), backend.array(given[0], True)
    moments, gram = (backend.array(part, True) for part in given)
    for _ in range(2):
        metric.renew(moments, gram, spare, RULE)
    assert float(moments @ gram) == pytest.approx(given[0] @ given[1], rel=1e-4)
    before, after = (
        np.linalg.eigvalsh(flat[:6400].reshape(80, 80)) for flat in (given[0], backend.numpy(moments))
    )
    assert after[0] > 0 and after[-1] / np.median(after) < before[-1] / np.median(before) / 10
    metric.gram_out(gram, spare)
    assert backend.numpy(gram) == pytest.approx(given[1], abs=1e-3)


@pytest.mark.parametrize(("family", "n"), [("quadratic", 11), ("tensor-4", 13)])
def test_the_projection_is_least_squares_in_the_metric(backend, family, n):
    rng, sdp = np.random.default_rng(2), sos.relax(instance(family, n, 0), 4).sdp
    blocks, affine = sdp.blocks, Affine(sdp)
    assert blocks.sizes[0] >= 64
    metric = Metric(blocks, backend, affine.weighable_rows)
    projection = Projection(affine, sdp.cost, backend, metric, None)
    metric.renew(*(backend.array(spiked(blocks, rng), True) for _ in range(2)), projection.spare, RULE)
    metric.to_double()
    projection.set_precision(single=False)
    projection.follow_metric()
    images = (projection.image(backend.array(unit, False)) for unit in np.eye(len(sdp.cost)))
    operator, free = (
        np.array([backend.numpy(image) for image in images]).T,
        null_space(sdp.equalities.toarray()),
    )
    for _ in range(3):  # the later ones reuse the earlier corrections
        target, moments = blocks.symmetrised(rng.normal(size=blocks.cell_count)), 0 * sdp.cost
        reduced = operator @ free
        expected = free @ np.linalg.solve(reduced.T @ reduced, free.T @ (sdp.cost - target @ operator))
        found = backend.array(moments, False)
        for _ in range(4):
            projection.correct(backend.array(target, False) + projection.image(found), found, 1e-9)
        assert operator @ backend.numpy(found) == pytest.approx(operator @ expected, abs=1e-5)
        left = (target + operator @ expected) @ operator + projection.multipliers @ sdp.equalities
        assert left == pytest.approx(sdp.cost, abs=1e-4)


def test_every_gram_matrix_vanishes_on_the_kernel(backend):
    rng, blocks = np.random.default_rng(3), Blocks(np.array([70, 4, 4]))
    kernel = [np.linalg.qr(rng.normal(size=shape))[0] for shape in ((1, 70, 2), (2, 4, 1))]
    metric = Metric(blocks, backend, np.ones(78, bool), kernel)
    moments, gram, spare = (backend.array(spiked(blocks, rng), True) for _ in range(3))
    metric.renew(moments, gram, spare, RULE)
    metric.gram_out(gram, spare)
    matrix = dense(blocks, backend.numpy(gram))
    assert np.abs(matrix @ block_diag(*kernel[0], *kernel[1])).max() < 1e-5 * np.abs(matrix).max()
    assert np.linalg.matrix_rank(matrix, 1e-6 * np.abs(matrix).max()) > 60
