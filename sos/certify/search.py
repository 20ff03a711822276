"""Exact solutions of a conic program that are nearly optimal, or optimal where that value is rational."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import linalg

from sos.algebra.numbers import ONE, Rational, binary_value, to_float, to_floats
from sos.certify.definite import first_definite
from sos.certify.facial import pruned_face, reduce_face
from sos.certify.kernel import rational_complements, spectral_splits
from sos.certify.margin import Effort, InnerGram, inner_gram, short_grams
from sos.certify.precise import DenseForm, work_of
from sos.certify.rounding import ExactGram, Rounding, short_functionals
from sos.conic import integers
from sos.conic.program import ConicProgram
from sos.conic.sdp import SDP, Iterate
from sos.solvers.affine import Affine
from sos.solvers.cone import least_eigenvalue

FINEST_GAP = 1e-30
_FINE_GAP = 1e-9  # sought in high precision beyond the gap asked for, so that the optimal face shows
_RADII = (1e3, 1e12, 1e40)  # each start in high precision is tried if the last one stalls
_ROUNDS = 24  # of about six digits each
_GRIDS = 5  # on which a mixture is rounded: the coarsest can lose more of the bound than mixing did
_CONVERGED = 1e-3  # the relative error below which floats give an estimate
_OPTIMAL_GAP = 300  # between the eigenvalues of an optimal Gram matrix that count as positive and as zero
_ERRORS = (1e-3, 1e-5, 1e-8, 1e-11)  # tried in turn as the accuracy of its kernel


@dataclass(frozen=True, eq=False)
class Bracket:
    """An exact solution, and what the solver makes of the optimum. The latter is never a proof.

    Attributes:
        gram: the solver's own Gram matrix, flat and in the program's units.
        moments: rationals that are nearly optimal, with definite blocks if `is_inside`.
        gap: how far the optimum may lie above `exact.bound`, relatively.
        error: how far the moments' cost may be from the optimum.
    """

    exact: ExactGram
    gram: np.ndarray | None = None
    moments: np.ndarray | None = None
    gap: float = math.inf
    is_inside: bool = False
    error: float = 0.0


class GramSearch:
    """Reduces the program to its minimal face. If `hopeful`, it first looks whether there is any need."""

    def __init__(self, program: ConicProgram, effort: Effort, hopeful: bool = True) -> None:
        self.effort, self.face = effort, pruned_face(program)
        self.rounding = Rounding(self.face.program, effort.balance)
        if not self.face.ends_in_ray and not (hopeful and self.inner):
            before, self.face = self.face, reduce_face(self.face, effort)
            if self.face is not before:
                self.rounding = Rounding(self.face.program, effort.balance)
                vars(self).pop("inner", None)
        self.program = self.face.program

    @cached_property
    def inner(self) -> InnerGram | None:
        return None if self.face.ends_in_ray else inner_gram(self.rounding, self.effort)

    def solution(self) -> ExactGram | None:
        """Any one, from the middle of the face."""
        if self.inner:
            return self.inner.exact
        return next((bracket.exact for bracket in self.in_high_precision(math.inf, ONE)), None)

    def near(
        self, gram: np.ndarray, multipliers: np.ndarray, share: float, coarser: int = 0
    ) -> Iterator[ExactGram]:
        """Exact solutions near a nearly PSD point of the view, with at least this share of the inner one."""
        if (inner := self.inner) is None:
            return
        shares = (share * 6.0**k for k in range(math.ceil(-math.log(share, 6))))
        while found := first_definite(self.program.blocks, gram, inner.gram - gram, shares, clearly=False):
            mixed = multipliers + found[0] * (inner.multipliers - multipliers)
            exact = None
            for exact in islice(short_grams(self.rounding, found[1], mixed, coarser), _GRIDS):
                yield exact
            if exact:
                return

    def in_floats(self, gap: float, floor: Rational) -> Iterator[Bracket]:
        """Solve to a fraction of this gap, which is relative to at least `floor`, and step inside."""
        if (inner := self.inner) is None:
            return
        if not self.program.blocks.row_count:  # the equations alone fix the bound
            start = np.eye(1, self.program.moment_count)[0]
            for functional in islice(short_functionals(self.program, start, self.rounding.scales, 0), 1):
                yield Bracket(
                    inner.exact, None, functional.astype(object) * Rational(1, int(functional[0])), 0.0, True
                )
            return
        view, unit = self.rounding.view, 1 / self.rounding.scales[0]
        error, best, size = math.inf, None, to_float(floor)
        for iterate in self.effort.iterates(view.sdp):
            if (latest := unit * _uncertainty(view.sdp, iterate)) < error:
                error, best, estimate = latest, iterate, unit * float(view.sdp.cost @ iterate.moments)
                size = max(abs(estimate), to_float(floor))
            if error <= _CONVERGED * gap * size:
                break
        yield Bracket(inner.exact)
        if best is None:
            return
        slack = unit * best.bound - to_float(inner.exact.bound)
        share = float(np.clip(0.3 * max(gap * size, error) / slack, 1e-13, 0.5)) if slack > 0 else 0.5
        gram = best.gram * self.program.blocks.outer(view.weights)
        moments = np.append(ONE, integers.exactly(view.columns @ best.moments * unit)[1:])
        for exact in self.near(best.gram, best.multipliers, share, coarser=2):
            if error > _CONVERGED * max(size, unit):
                yield Bracket(exact)
                continue
            is_inside = least_eigenvalue(view.sdp.blocks, view.sdp.operator @ best.moments) > 0
            yield Bracket(
                exact, gram, moments, (abs(estimate - to_float(exact.bound)) + error) / size, is_inside, error
            )

    def in_high_precision(self, gap: float, floor: Rational) -> Iterator[Bracket]:
        """The same where the cost fits, from ever wider starts. With an infinite gap, any solution does."""
        program, proceed = self.program, self.effort.proceed
        if self.face.ends_in_ray or not program.blocks.row_count or work_of(program) > self.effort.max_work:
            return
        if not proceed() or (form := DenseForm(program)).offset is None:
            return
        target = gap if gap == math.inf else max(min(gap / 2, _FINE_GAP), FINEST_GAP)
        for radius in _RADII:
            run, best, relative = form.start(radius), None, math.inf
            for _ in form.rounds(run, proceed, _ROUNDS):
                if run.has_gram:
                    gram, room = run.gram(), run.gap() / form.scale
                    bound, best = form.bound(gram), (run.point(), run.has_moments)
                    if (relative := to_float(room / max(floor, abs(bound)))) <= target:
                        break
            if best is not None:
                unit = (
                    max(gram) if gap == math.inf or not room else room * binary_value(self.rounding.scales[0])
                )
                for exact in self.rounding.short(
                    gram[program.blocks.upper], None, integers.magnitude(unit) + 1
                ):
                    if gap == math.inf or exact.bound >= bound - room / 2:
                        reached = 1.5 * relative if best[1] or relative <= _FINE_GAP else math.inf
                        yield Bracket(
                            exact, to_floats(gram), form.moments(best[0]), reached, best[1], to_float(room)
                        )
                        break
            if (best is not None and relative <= target) or not proceed():
                return


def _uncertainty(sdp: SDP, iterate: Iterate) -> float:
    """About how far the iterate's two values can be from the optimum: their gap, and each side's faults."""
    moments, gram, multipliers = iterate.moments, iterate.gram, iterate.multipliers
    flat, excess = sdp.operator @ moments, np.abs(sdp.equalities @ moments - sdp.right_side)
    sides = (flat, gram), (gram, flat)
    deficits = (
        max(0, -least_eigenvalue(sdp.blocks, a)) * np.abs(b[sdp.blocks.diagonal]).sum() for a, b in sides
    )
    residual = sdp.operator.T @ gram + sdp.equalities.T @ multipliers - sdp.cost
    faults = np.abs(multipliers) @ excess + excess.max() + np.abs(moments) @ np.abs(residual) + sum(deficits)
    return float(abs(sdp.cost @ moments - iterate.bound) + faults)


def nearest_on_face(
    rounding: Rounding, matrices: Mapping[int, np.ndarray] | list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The point of the view that meets the equations and is nearest to these blocks of the whole program."""
    view, inverses = (
        rounding.view,
        ((k, np.linalg.pinv(basis.astype(float))) for k, basis in rounding.program.bases),
    )
    flat = np.concatenate(
        [np.zeros(0), *((inverse.T @ matrices[k] @ inverse).ravel() for k, inverse in inverses)]
    )
    return Affine(view.sdp).nearest_gram(flat / view.sdp.blocks.outer(view.weights), view.sdp.cost)


def optimal_grams(
    program: ConicProgram, gram: np.ndarray, kernels: list[np.ndarray] | None = None
) -> Iterator[ExactGram]:
    """Solutions with no gap, from a nearly optimal float Gram matrix whose range is rational.

    Its kernel holds the optimal points, so on that face only one bound is possible. `kernels` may hold
    more accurate columns for it.
    """
    size = to_float(max(map(abs, program.cost[program.cost_moments > 0]), default=ONE))
    if not np.isfinite(gram / size).all():
        return
    matrices = list(program.blocks.matrices(gram))
    spectra = [np.linalg.eigh(matrix / size) for matrix in matrices]
    whole = {
        k: basis.T.astype(float) @ matrix @ basis.astype(float)
        for (k, basis), matrix in zip(program.bases, matrices, strict=True)
    }
    for level in spectral_splits([values for values, _ in spectra], _OPTIMAL_GAP)[:2]:
        spaces = [vectors[:, values < level] for values, vectors in spectra]
        for k, columns in enumerate(kernels or ()):
            if (better := linalg.orth(columns, 1e-9)).shape == spaces[k].shape:
                spaces[k] = better
        for bases in rational_complements(spaces, _ERRORS):
            rounding = Rounding(program.on_face(bases))
            if not rounding.program.blocks.row_count:
                found = rounding.short(np.zeros(0, object), None, 0)
            else:
                found = short_grams(rounding, *nearest_on_face(rounding, whole))
            yield from filter(None, [next(found, None)])
