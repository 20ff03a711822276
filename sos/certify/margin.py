"""Maximise the least eigenvalue on either side, in floating point.

A positive optimum gives a solution well inside the cone. At zero, the other side tends to a PSD matrix
that is orthogonal to every solution.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sos.algebra.numbers import to_float, to_floats
from sos.budget import bytes_left
from sos.certify.rounding import ExactGram, Rounding
from sos.conic.sdp import SDP, Iterate
from sos.solvers.backend import Backend
from sos.solvers.cone import least_eigenvalue
from sos.solvers.interior import InteriorPoint
from sos.solvers.registry import INTERIOR_POINT, SOLVERS, SPLITTING
from sos.solvers.run import Proceed, Run, Shape, Stop, follow, is_finite
from sos.solvers.schur import is_cheap

QUICK_WORK, MAX_WORK = 2e7, 2.5e8  # for which high precision takes about a second, and half a minute
POSITIVE = 1e-9  # the least margin of moments that counts
_INTERIOR_POINT_UNKNOWNS = 4000
_PACE = 0.05  # of the error, from one iterate to the next
CLEAR_SHARE = 0.3  # of the widest margin that there may be, at which an iterate is wide enough
_WIDER, _WIDEST = 30, 1e10  # a second start over the last iterate, and the size past which none helps
_PATIENCE, _NEAR_END = 20, 1e-3  # steps, within which a start that is wide enough reaches this centrality
_DEFINITE = 1e-13  # the least eigenvalue of a rounded solution, relative to its largest entry
_COARSER = 6  # bits above the least eigenvalue, at which rounding is first tried


@dataclass(frozen=True)
class Effort:
    """How a search may go about its work. `max_work` limits high precision."""

    proceed: Proceed
    solver: str = "auto"
    balance: bool = False
    max_work: float = MAX_WORK

    def start(self, sdp: SDP) -> Run:
        if self.solver not in ("auto", "native"):
            return SOLVERS[self.solver].start(sdp)
        shape = Shape.of(sdp)
        is_chain = shape.widths.max(initial=0) < _INTERIOR_POINT_UNKNOWNS and is_cheap(sdp, int(bytes_left()))
        return (
            INTERIOR_POINT if is_chain or shape.unknowns <= _INTERIOR_POINT_UNKNOWNS else SPLITTING
        ).start(sdp)

    def iterates(self, sdp: SDP, may_widen: bool = False) -> Iterator[Iterate]:
        """The interior-point method stalls on solutions far larger than its start, so that may be widened."""
        if not (is_finite(sdp.cost, sdp.operator.data, sdp.equalities.data) and self.proceed()):
            return
        run = self.start(sdp)
        if not (may_widen and isinstance(run, InteriorPoint)):
            yield from follow(run, _PACE, self.proceed)
            return

        def size() -> float:
            return max(np.abs(run.slack).max(), np.abs(run.gram).max())

        def is_hopeful() -> bool:
            return run.count < _PATIENCE or run.centrality < _NEAR_END or not _WIDER < size() < _WIDEST

        yield from follow(run, _PACE, lambda: self.proceed() and is_hopeful())
        if run.stop is not Stop.CONVERGED and _WIDER < size() < _WIDEST:
            wider = InteriorPoint(
                sdp.with_cost(sdp.cost / run.scale), np.full(sdp.blocks.row_count, _WIDER * size())
            )
            for found in follow(wider, _PACE, self.proceed):
                yield Iterate(found.moments, found.gram * run.scale, found.multipliers * run.scale)


@dataclass(frozen=True, eq=False)
class InnerGram:
    """An exact solution, and beside it a definite one in the floats of `rounding.view`."""

    exact: ExactGram
    gram: np.ndarray
    multipliers: np.ndarray


def short_grams(
    rounding: Rounding, gram: np.ndarray, multipliers: np.ndarray, coarser: int = 0
) -> Iterator[ExactGram]:
    """Exact solutions beside a definite float one, starting at a grid as fine as its least eigenvalue."""
    if (least := min(1.0, least_eigenvalue(rounding.program.blocks, gram))) > 0:
        yield from rounding.short(
            *rounding.view.unscaled(gram, multipliers), min(0, np.frexp(least)[1] + coarser)
        )


def widest_margin(rounding: Rounding, effort: Effort) -> Iterator[InnerGram | tuple[np.ndarray, float]]:
    """Ever better functionals of the view, each with the margin that it leaves. Last comes any solution."""
    sdp, view = rounding.view.sdp, rounding.view
    cells, identity = sdp.blocks.cell_count, sdp.blocks.identity()
    for iterate in effort.iterates(sdp.gram_margin_program()):
        margin, most = iterate.multipliers[1], iterate.moments[-1]
        if margin > max(1e-12, CLEAR_SHARE * most):
            factor = iterate.gram[cells] + margin if view.sdp.cost[1:].any() else 1.0
            gram, multipliers = (
                (iterate.gram[:cells] + margin * identity) / factor,
                iterate.multipliers[1:] / factor,
            )
            for exact in short_grams(rounding, gram, multipliers, _COARSER):
                # A coarse grid can land on the boundary, which would not show that there is an interior.
                flat = sdp.blocks.mirrored(to_floats(exact.cells)) / sdp.blocks.outer(view.weights)
                if least_eigenvalue(sdp.blocks, flat) > _DEFINITE * np.abs(flat).max():
                    multipliers[0] = to_float(exact.bound) * rounding.scales[0]
                    yield InnerGram(exact, gram, multipliers)
                    return
        yield np.append(0, iterate.moments[1:-1]), abs(most)


@dataclass(frozen=True, eq=False)
class InnerMoments:
    """`moments` meet the equations and have the least eigenvalue `margin`. None has more than `most`."""

    iterate: Iterate
    moments: np.ndarray
    margin: float
    most: float


def widest_moments(
    sdp: SDP,
    nearest: Callable[[np.ndarray], np.ndarray],
    start: Callable[[SDP], Run],
    proceed: Proceed,
    backend: Backend | None = None,
    share: float = CLEAR_SHARE,
) -> Iterator[InnerMoments]:
    """Ever wider margins, up to one that is clearly positive. `nearest` moves moments onto the equations."""
    for found in follow(start(sdp.margin_program()), 0.1, proceed):
        iterate, most = found.without_margin(), -found.bound
        moments = nearest(iterate.moments)
        margin = least_eigenvalue(sdp.blocks, sdp.operator @ moments, backend)
        yield InnerMoments(iterate, moments, margin, most)
        if margin > max(POSITIVE, share * most):
            return


def inner_gram(rounding: Rounding, effort: Effort) -> InnerGram | None:
    """A solution that is definite, if floating point can find one."""
    if not rounding.program.blocks.row_count:
        exact = next(rounding.short(np.zeros(0, object), None, 0), None)
        return InnerGram(exact, np.zeros(0), np.zeros(0)) if exact else None
    return next((found for found in widest_margin(rounding, effort) if isinstance(found, InnerGram)), None)
