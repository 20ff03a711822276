"""One step of facial reduction in floating point, for programs too large to take it in high precision."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sos.certify.facial import rational_complements, spectral_splits, with_dropped_rows
from sos.conic.sdp import SDP, Blocks
from sos.relaxation.exact import Bases
from sos.relaxation.relaxation import Relaxation
from sos.solvers.cone import least_eigenvalue
from sos.solvers.interior import InteriorPoint
from sos.solvers.run import Proceed


@dataclass(frozen=True, eq=False)
class RoughStep:
    """Either an improving ray, in floats, or a guess at the face on which the Gram matrices lie."""

    ray: np.ndarray | None = None
    bases: Bases | None = None


def rough_step(relaxation: Relaxation, proceed: Proceed) -> RoughStep:
    """Maximise the least eigenvalue of a functional with L[1] = 0, L[cost] <= 0 and trace 1."""
    sdp, blocks = relaxation.sdp, relaxation.sdp.blocks
    live, kept = _support(sdp)
    masks = np.split(kept, blocks.row_starts[1:-1])
    if not kept.any() or not live.any():
        return RoughStep()
    inner = Blocks(np.array([*(mask.sum() for mask in masks if mask.any()), 1]))
    gain = -sdp.cost[live] / (np.abs(sdp.cost[live]).max() or 1)
    operator = sparse.vstack([sdp.operator[blocks.outer(kept) > 0][:, live], [gain]], format="csr")
    equations = sdp.equalities[1:][:, live]
    equations = sparse.vstack([[inner.identity() @ operator], equations[np.diff(equations.indptr) > 0]])
    count = equations.shape[0]
    equalities = sparse.block_array(
        [[[[1]], None], [-inner.row_count * sparse.eye_array(count, 1), equations]]
    )
    operator = sparse.hstack([sparse.csr_array((inner.cell_count, 1)), operator], format="csr")
    run = InteriorPoint(
        SDP(np.zeros(operator.shape[1]), inner, operator, equalities.tocsr()).margin_program()
    )
    while proceed() and (found := run.advance(1e-2, proceed)) is not None and found.bound < 1e-6:
        flat = operator @ found.moments[:-1]
        if least_eigenvalue(inner, flat) > 1e-9:
            ray = np.zeros(len(live))
            ray[live] = found.moments[1:-1]
            return RoughStep(ray=ray)
        if run.centrality < 1e-8 and (kernels := _kernels(inner, flat / np.abs(flat).max())):
            return RoughStep(bases=with_dropped_rows(masks, kernels))
    return RoughStep()


def _support(sdp: SDP) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the moments and rows that can be non-zero once L[1] is 0: a zero diagonal has a zero row."""
    reads, blocks = (sdp.operator != 0).astype(float), sdp.blocks
    live, kept = np.arange(len(sdp.cost)) > 0, np.ones(blocks.row_count, bool)
    while True:
        counts = reads @ live
        kept &= counts[blocks.diagonal] > 0
        forced = live & (((blocks.outer(kept) == 0) & (counts == 1)) @ reads > 0)
        if not forced.any():
            return live, kept
        live &= ~forced


def _kernels(blocks: Blocks, flat: np.ndarray) -> Bases | None:
    spectra = [np.linalg.eigh(matrix) for matrix in blocks.matrices(flat)]
    for level in spectral_splits([values for values, _ in spectra], 1e3)[:1]:
        ranges = [vectors[:, values > level] for values, vectors in spectra]
        return next(rational_complements(ranges, (1e-3, 1e-5)), None)
    return None
