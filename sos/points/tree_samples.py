"""Starting points from a sparse relaxation, which knows the correlations of only some pairs of variables."""

import numpy as np
from scipy import sparse

from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring, degrees

_DISCRETE_SAMPLES, _CONTINUOUS_SAMPLES = 8, 2  # a descent costs far more than flipping bits
_CERTAIN = 2e-2  # a variance this small, relative to the second moments, leaves only the mean


def tree_samples(ring: Ring, monomials: np.ndarray, moments: np.ndarray, seed: int) -> np.ndarray:
    """The mean, and Gaussian samples that keep the correlations along the most strongly correlated tree."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    count, levels = ring.count, degrees(monomials)
    mean = np.bincount(monomials[levels == 1, -1], moments[levels == 1], count + 1)
    (left, right), second = monomials[levels == 2, -2:].T.astype(np.int32), moments[levels == 2]
    squares = np.where(np.append(0, ring.domain.kinds) == Kind.BIT, mean, 1.0)  # as the rules have them
    squares[left[left == right]] = second[left == right]
    spread = np.sqrt(np.maximum(squares - mean**2, 1e-300))
    if not count or not np.isfinite(moments).all() or spread[1:] @ spread[1:] <= _CERTAIN * squares[1:].sum():
        return mean[None, 1:]
    values = ((second - mean[left] * mean[right]) / (spread[left] * spread[right])).clip(-1, 1)
    # Vertex 0 is joined to all others with no correlation, which makes the forest one tree.
    left, right = (
        np.append(left, np.zeros(count, np.int32)),
        np.append(right, np.arange(1, count + 1, dtype=np.int32)),
    )
    values, shape = np.append(values, np.zeros(count)), (count + 1, count + 1)
    tree = minimum_spanning_tree(sparse.csr_array((2 - np.abs(values), (left, right)), shape))
    order, parents = breadth_first_order(tree, 0, directed=False)
    ends = np.sort([order[1:], parents[order[1:]]], axis=0)
    correlations = sparse.csr_array((values, (left, right)), shape)[ends[0], ends[1]]
    wanted = _DISCRETE_SAMPLES if ring.domain.kinds.all() else _CONTINUOUS_SAMPLES
    samples = np.random.default_rng(seed).standard_normal((count + 1, wanted))
    samples[:, 0] = 1  # the first sample follows the likelier sign of every correlation
    for vertex, correlation in zip(order[1:].tolist(), correlations.tolist(), strict=True):
        inherited = samples[parents[vertex]]
        samples[vertex] = correlation * inherited + (1 - correlation**2) ** 0.5 * samples[vertex]
        samples[vertex, 0] = inherited[0] if correlation >= 0 else -inherited[0]
    return np.vstack([mean, mean + samples.T * spread])[:, 1:]
