"""Find moments in the relative interior of a relaxation.

If a PSD matrix S has <S, M(y)> = 0 for all moments y that meet the equations, its range lies in the
kernel of every PSD M(y), and is divided out. A wrong guess at that range only costs the pseudo-expectation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from sos.algebra import Polynomial
from sos.budget import afford
from sos.certificate import Certificate
from sos.certify.definite import Centre
from sos.certify.kernel import simple_echelon, spectral_splits
from sos.certify.margin import CLEAR_SHARE, POSITIVE, widest_moments
from sos.certify.moments import moment_certificate
from sos.conic.sdp import SDP, Iterate
from sos.relaxation.layout import Block, Equation, Layout
from sos.relaxation.relaxation import Relaxation
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.cone import is_definite
from sos.solvers.run import Proceed, Run

Watch = Callable[[Iterate, np.ndarray], bool]  # sees an iterate and its moments, and says whether to stop

_MAX_REDUCTIONS, _MAX_QR_WORK = 12, 2e10
_ZERO = 1e-6  # a margin
_SPECTRAL_GAP = 1e3  # between the eigenvalues that are kept and those that count as zero


@dataclass(frozen=True, eq=False)
class Interior:
    """A relaxation without its forced kernel, and a point inside it."""

    relaxation: Relaxation
    affine: Affine
    centre: Centre

    def adopt(self, relaxation: Relaxation, moments: np.ndarray) -> np.ndarray:
        """The moments here that meet the equations and are nearest to those of the full relaxation."""
        if relaxation is not self.relaxation:
            moments = moments[relaxation.tables.find(self.relaxation.tables.monomials)]
        if self.relaxation.sdp.equalities.shape[0] == 1 and moments[0] == 1:
            return moments
        return self.affine.onto_equations(moments)

    def certificate(self, moments: np.ndarray, share: float) -> Certificate | None:
        return moment_certificate(self.relaxation.tables, self.centre.mix(moments, share))


def least_moments(affine: Affine) -> np.ndarray | None:
    """Those of least norm that meet the equations, if any do."""
    sdp = affine.sdp
    moments = affine.nearest_moments(np.zeros(sdp.blocks.cell_count))
    return moments if np.abs(sdp.equalities @ moments - sdp.right_side).max() < 1e-7 else None


def interior_of(
    relaxation: Relaxation,
    affine: Affine,
    start: Callable[[SDP], Run],
    proceed: Proceed,
    backend: Backend | None = None,
    watch: Watch | None = None,
    share: float = CLEAR_SHARE,
) -> Interior | None:
    """Maximise the least eigenvalue until its sign is plain. At zero, reduce the relaxation and repeat.

    `watch` follows the first solve, whose Gram side may tend to a refutation. This `share` of the widest
    margin is enough.
    """
    for _ in range(_MAX_REDUCTIONS):
        sdp, best, reduced = relaxation.sdp, None, None
        if (moments := least_moments(affine)) is None:
            return None
        flat = sdp.operator @ moments
        flat[sdp.blocks.diagonal] -= 0.02 * flat[sdp.blocks.diagonal].mean()
        if is_definite(sdp.blocks, flat):
            return Interior(relaxation, affine, Centre(sdp, moments))
        for found in widest_moments(sdp, affine.onto_equations, start, proceed, backend, share):
            margin, most = found.margin, found.most
            if margin > POSITIVE:
                best = Interior(relaxation, affine, Centre(sdp, found.moments))
            if watch(found.iterate, found.moments) if watch else most < -_ZERO and margin > 2 * most:
                break
            is_zero = margin <= POSITIVE and max(abs(most), -margin) < _ZERO
            if is_zero and proceed() and (reduced := _without_forced_kernel(relaxation, found.iterate.gram)):
                break
        if reduced is None:
            return best
        relaxation, affine, watch = reduced, Affine(reduced.sdp), None
    return None


def _without_forced_kernel(relaxation: Relaxation, gram: np.ndarray) -> Relaxation | None:
    """The relaxation with the range of `gram` as further equations, if that range is plainly rational."""
    tables, blocks = relaxation.tables, relaxation.tables.blocks
    spectra = [np.linalg.eigh(matrix) for matrix in blocks.matrices(gram)]
    top = max(values[-1] for values, _ in spectra)
    if not (
        levels := spectral_splits(
            [*(values / top for values, _ in spectra), np.zeros(1)], _SPECTRAL_GAP, 1e-9
        )
    ):
        return None
    parts, equations = [], list(relaxation.layout.equations)
    for part, (values, vectors), weights in zip(
        tables.parts, spectra, blocks.split(relaxation.weights), strict=True
    ):
        if (found := simple_echelon(vectors[:, values > levels[0] * top].T * weights)) is None:
            return None
        for row in found[1]:
            equations += _in_kernel(relaxation, part, row)
        parts.append(part.on(np.delete(np.arange(len(part.basis)), found[0])))
    layout = Layout(parts, equations, relaxation.sparsity)
    return _with_independent_equations(Relaxation(relaxation.system, relaxation.degree, layout))


def _with_independent_equations(relaxation: Relaxation) -> Relaxation:
    """A kernel repeats each of its equations many times, which spoils the projection onto them."""
    matrix, layout, starts = relaxation.equalities[1:], relaxation.layout, relaxation.tables.equation_starts
    if not 0 < (work := matrix.shape[0] * matrix.shape[1] * min(matrix.shape)) <= _MAX_QR_WORK:
        return relaxation
    afford("choosing independent equations", 3e-10 * work, 24 * matrix.shape[0] * matrix.shape[1])
    favour = np.diff(matrix.indptr) ** -2.0  # short equations keep exact elimination sparse
    triangle, order = linalg.qr(matrix.T.toarray() * favour, mode="r", pivoting=True)
    pivots = order[: min(matrix.shape)]
    kept = np.zeros(starts[-1], bool)
    kept[relaxation.equation_rows[pivots[np.abs(triangle.diagonal()) > 1e-8 * favour[pivots]]]] = True
    masks = zip(layout.equations, np.split(kept, starts[1:-1]), strict=True)
    equations = [replace(each, multiples=each.multiples[mask]) for each, mask in masks if mask.any()]
    return Relaxation(relaxation.system, relaxation.degree, replace(layout, equations=equations))


def _in_kernel(relaxation: Relaxation, part: Block, vector: np.ndarray) -> Iterator[Equation]:
    """The equations by which a block has this vector in its kernel, one for each of its components."""
    ring, number = relaxation.ring, part.constraint
    components = np.zeros(len(vector), int) if part.components is None else part.components
    matrix = [[1]] if number is None else relaxation.problem.system[number].rows
    masks = {k: (components == k) & (vector != 0) for k in np.unique(components[vector != 0]).tolist()}
    roots = {k: ring.polynomial(part.basis[mask], vector[mask]) for k, mask in masks.items()}
    for own in np.unique(components).tolist():
        terms = ring.terms(sum((root * matrix[own][k] for k, root in roots.items()), Polynomial()))
        if len(terms.exact):
            yield Equation(terms, part.basis[components == own], None)
