"""Multifrontal factorisation of a quasi-definite matrix that is a sum of small dense elements.

The order, the fronts and every index map are found once; a factorisation is then dense LAPACK calls only.
The first `positive` unknowns have positive pivots and the others negative ones.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from sos.budget import checkpoint

_CALL_CELLS = 2500  # storing this many more cells costs as much as the calls for one more front
_MERGED_PIVOTS = 100
_STAGE = "factoring the Newton system"


@dataclass(eq=False)
class _Node:
    pivots: list[int]
    rest: set[int]
    children: list["_Node"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Front:
    unknowns: np.ndarray  # the pivots, then the rest
    pivots: int
    sign: float
    parent: int  # -1 for a root
    place: np.ndarray  # of the rest, among the parent's unknowns


class Frontal:
    """`elements` has a row for each element. A negative unknown shares one with all its neighbours."""

    def __init__(self, elements: sparse.csr_array, positive: int) -> None:
        count = elements.shape[1]
        order = _elimination_order(elements, positive)
        nodes = _postorder(_merged(_tree(elements, order)))
        # Merging moves a child's pivots later, and within a front the positive ones go first.
        groups = [np.sort(order[node.pivots]) for node in nodes]
        self.order = np.concatenate(groups)
        self.rank = np.argsort(self.order)
        steps: list[tuple[np.ndarray, int, float]] = []
        for node, group in zip(nodes, groups, strict=True):
            checkpoint(_STAGE)
            unknowns = np.concatenate([self.rank[group], np.sort(self.rank[order[list(node.rest)]])])
            split = int(np.searchsorted(group, positive))
            steps += [(unknowns, split, 1.0)] if split else []
            steps += [(unknowns[split:], len(group) - split, -1.0)] if split < len(group) else []
        self._owner = np.repeat(np.arange(len(steps)), [pivots for _, pivots, _ in steps])
        self.fronts = []
        for unknowns, pivots, sign in steps:
            parent = int(self._owner[unknowns[pivots]]) if pivots < len(unknowns) else -1
            place = np.searchsorted(steps[parent][0], unknowns[pivots:])
            self.fronts.append(_Front(unknowns, pivots, sign, parent, place))
        self._sizes = np.array([len(front.unknowns) for front in self.fronts])
        self._starts = np.concatenate([[0], np.cumsum(self._sizes**2)])
        self._codes = np.concatenate([k * count + front.unknowns for k, front in enumerate(self.fronts)])
        self._code_starts = np.cumsum(self._sizes) - self._sizes
        self.storage = int(self._starts[-1])
        sizes, own = self._sizes.astype(float), np.array([front.pivots for front in self.fronts], float)
        operations = float((own**3 / 3 + own**2 * (sizes - own) + 2 * own * (sizes - own) ** 2).sum())
        self.seconds = 3e-11 * operations + 1e-8 * float(((sizes - own) ** 2).sum()) + 2e-5 * len(sizes)
        self.bytes = 8 * self.storage + 16 * float(own @ sizes) + 16 * sizes.max() ** 2  # with two factors

    def places(self, members: np.ndarray) -> np.ndarray:
        """Where in the storage to add the (K, m, m) values of elements with these (K, m) unknowns."""
        ranks = self.rank[members]
        front = self._owner[ranks.min(axis=1)][:, None]
        local = np.searchsorted(self._codes, front * len(self.rank) + ranks) - self._code_starts[front]
        kind = np.int32 if self.storage < 2**31 else np.int64
        rows = (self._starts[front] + local * self._sizes[front]).astype(kind)
        return (rows[:, :, None] + local.astype(kind)[:, None, :]).ravel()

    def factor(self, storage: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A solver for the assembled matrix, whose storage is overwritten."""
        matrices = [
            storage[start : start + size * size].reshape(size, size)
            for start, size in zip(self._starts.tolist(), self._sizes.tolist(), strict=False)
        ]
        factors = []
        for front, matrix in zip(self.fronts, matrices, strict=True):
            checkpoint(_STAGE)
            count = front.pivots
            root, side = _cholesky(matrix[:count, :count], front.sign), None
            if front.parent >= 0:
                side = blas.dtrsm(front.sign, root, matrix[count:, :count].T, lower=1)
                update = blas.dgemm(-front.sign, side, side, 1.0, matrix[count:, count:].T, trans_a=1)
                matrices[front.parent][front.place[:, None], front.place] += update
            start = int(front.unknowns[0])
            factors.append((slice(start, start + count), front.unknowns[count:], front.sign, root, side))

        def solve(right: np.ndarray) -> np.ndarray:
            values = right[self.order]
            for own, rest, _, root, side in factors:
                values[own] = part = blas.dtrsv(root, values[own], lower=1)
                if side is not None:
                    values[rest] -= part @ side
            for own, rest, sign, root, side in reversed(factors):
                part = values[own] if sign > 0 else -values[own]
                if side is not None:
                    part = part - side @ values[rest]
                values[own] = blas.dtrsv(root, part, lower=1, trans=1)
            return values[self.rank]

        return solve


def _cholesky(matrix: np.ndarray, sign: float) -> np.ndarray:
    """The factor of sign * matrix. A pivot spoilt by rounding is made huge, which zeroes its unknown."""
    matrix = matrix if sign > 0 else -matrix
    for _ in range(len(matrix) + 1):
        root, failed = lapack.dpotrf(matrix.T, lower=1, clean=0)
        if not failed:
            return root
        checkpoint(_STAGE)
        matrix[failed - 1, failed - 1] = 1e100
    raise np.linalg.LinAlgError("the Newton system is not finite")


def _elimination_order(elements: sparse.csr_array, positive: int) -> np.ndarray:
    """Approximate minimum degree, with each negative unknown right after its last positive neighbour."""
    from scipy.sparse.linalg import splu

    # SuperLU's column ordering suits the product E'E, and this triangular matrix costs it nothing to factor.
    pattern = elements[np.diff(elements.indptr) > 1][:, :positive]
    uses = np.bincount(pattern.indices, minlength=positive)
    is_everywhere = uses > max(100, pattern.shape[0] // 20)
    is_everywhere[0] = True
    pattern = sparse.csr_array(pattern @ sparse.diags_array(1.0 - is_everywhere))
    pattern.eliminate_zeros()
    padded = sparse.block_array(
        [[sparse.eye_array(positive), None], [pattern, sparse.eye_array(pattern.shape[0])]], format="csc"
    )
    keys = splu(padded, permc_spec="COLAMD", diag_pivot_thresh=0, relax=1, panel_size=1).perm_c[:positive]
    keys = keys + is_everywhere * padded.shape[0]
    # Unknown 0, the constant, is in equations all over. Only the one that pins it need wait for it.
    latest = (elements[:, :positive] * np.append(0, keys[1:] + 1.0)).max(axis=1).toarray().ravel()
    after = (elements[:, positive:].T * latest).max(axis=1).toarray().ravel()
    return np.argsort(np.concatenate([keys, np.where(after > 0, after - 0.5, np.inf)]), kind="stable")


def _tree(elements: sparse.csr_array, order: np.ndarray) -> list[_Node]:
    """The elimination tree's roots, on unknowns numbered by `order`. A chain without fill is one node."""
    renumbered = elements[np.diff(elements.indptr) > 1][:, order]
    renumbered.sort_indices()
    indices, starts = renumbered.indices.tolist(), renumbered.indptr.tolist()
    fresh: dict[int, list[int]] = {}
    for start, stop in pairwise(starts):
        fresh.setdefault(indices[start], []).extend(indices[start:stop])
    waiting: dict[int, list[_Node]] = {}
    for unknown in range(len(order)):
        if unknown % 16 == 0:
            checkpoint(_STAGE)
        children, own = waiting.pop(unknown, []), fresh.get(unknown, [unknown])
        node = max(children, key=lambda child: len(child.rest), default=None)
        others = [child for child in children if child is not node]
        if node and node.rest.issuperset(own) and all(child.rest <= node.rest for child in others):
            node.pivots.append(unknown)
            node.children += others
        else:
            node = _Node([unknown], set(own).union(*(child.rest for child in children)), children)
        node.rest.discard(unknown)
        following = unknown + 1 if unknown + 1 in node.rest else min(node.rest, default=-1)
        waiting.setdefault(following, []).append(node)
    return waiting[-1]


def _postorder(roots: list[_Node]) -> list[_Node]:
    listed, stack = [], list(roots)
    while stack:
        listed.append(stack.pop())
        stack += listed[-1].children
    return listed[::-1]


def _merged(roots: list[_Node]) -> list[_Node]:
    """Merge each child into its parent or a sibling where the zeros stored cost less than a front."""
    top = _Node([], set(), roots)
    for node in _postorder([top]):
        children, node.children = sorted(node.children, key=lambda child: -len(child.rest)), []
        sibling = None
        checkpoint(_STAGE)
        for child in children:
            size, count = len(node.pivots) + len(node.rest), len(child.pivots)
            zeros = count * (size - len(child.rest))
            is_small = len(node.pivots) + count <= _MERGED_PIVOTS
            if 2 * zeros <= len(child.rest) ** 2 + (_CALL_CELLS if is_small else _CALL_CELLS / 4):
                node.pivots += child.pivots
                node.children += child.children
            elif sibling and len(sibling.pivots) + count + len(sibling.rest | child.rest) <= _MERGED_PIVOTS:
                sibling.pivots += child.pivots
                sibling.rest |= child.rest
                sibling.children += child.children
            else:
                sibling = child
                node.children.append(child)
    return [top] if top.pivots else top.children
