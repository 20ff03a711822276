"""Exact solutions of a conic program that are nearly optimal, or optimal where that value is rational."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import linalg

from sos.algebra.numbers import ONE, Rational, binary_value, to_float, to_floats
from sos.certify.definite import first_definite
from sos.certify.facial import pruned_face, reduce_face
from sos.certify.kernel import rational_complements, spectral_splits
from sos.certify.margin import QUICK_WORK, Effort, InnerGram, inner_gram, short_grams
from sos.certify.precise import DenseForm, work_on
from sos.certify.rounding import ExactGram, Rounding, short_functionals
from sos.conic import integers
from sos.conic.program import ConicProgram
from sos.conic.sdp import SDP, Iterate
from sos.solvers.affine import Affine
from sos.solvers.cone import least_eigenvalue
from sos.solvers.precise import Precise

FINEST_GAP = 1e-30
_FINE_GAP = 1e-9  # sought in high precision beyond the gap asked for, so that the optimal face shows
_RADII: tuple[float, ...] = (1e3, 1e12, 1e40)  # of high precision, each tried if the last one stalls
_ROUNDS = 24  # of about six digits each
_GRIDS = 5  # on which a mixture is rounded: the coarsest can lose more of the bound than mixing did
_LOST = 1e-6  # of the gap sought
_MIXING = 0.3  # of the gap, which mixing in the inner solution may cost
_UNBOUNDED = 1e10  # growth of the bound over that of the inner solution
_DENSE_WORK = 1e6  # up to which dense least squares is quicker than setting up a sparse projection
_FREELY = 1e6  # the weight there of a free number, whose change is to cost nothing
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
        self.program, self.seems_unbounded, self._radii = self.face.program, False, _RADII

    @cached_property
    def inner(self) -> InnerGram | None:
        return None if self.face.ends_in_ray else inner_gram(self.rounding, self.effort)

    def solution(self) -> ExactGram | None:
        """Any one, from the middle of the face."""
        if self.inner:
            return self.inner.exact
        return next((bracket.exact for bracket in self.in_high_precision(math.inf, ONE)), None)

    def at_bound(self, bound: Rational) -> ExactGram | None:
        """A solution with exactly this bound, which may be the optimum, if one is quick to find."""
        effort = replace(self.effort, max_work=QUICK_WORK)
        return GramSearch(self.program.at_bound(bound), effort, hopeful=False).solution()

    def near(self, gram: np.ndarray, multipliers: np.ndarray, share: float, coarser: int) -> ExactGram | None:
        """An exact solution near a point of the view, with at least this share of the inner one."""
        assert self.inner is not None
        step, unit = self.inner.gram - gram, 1 / self.rounding.scales[0]
        shares = (share * 6.0**k for k in range(math.ceil(-math.log(share, 6))))
        while found := first_definite(self.program.blocks, gram, step, shares, clearly=False):
            mixed, exact = multipliers + found[0] * (self.inner.multipliers - multipliers), None
            least = unit * (mixed[0] - abs(mixed[0] - multipliers[0]))  # rounding may lose as much as mixing
            for exact in islice(short_grams(self.rounding, found[1], mixed, coarser), _GRIDS):
                if to_float(exact.bound) >= least:
                    break
            if exact:
                return exact
        return None

    def in_floats(self, gap: float, floor: Rational) -> Iterator[Bracket]:
        """Solve to a fraction of this gap, which is relative to at least `floor`, and step inside."""
        if (inner := self.inner) is None:
            return
        if not self.program.blocks.row_count:  # the equations alone fix the bound
            start = np.eye(1, self.program.moment_count)[0]
            for functional in islice(short_functionals(self.program, start, self.rounding.scales, 0), 1):
                moments = functional.astype(object) * Rational(1, int(functional[0]))
                yield Bracket(inner.exact, moments=moments, gap=0.0, is_inside=True)
            return
        yield Bracket(inner.exact)
        view, unit = self.rounding.view, 1 / self.rounding.scales[0]
        error, best, size = math.inf, None, to_float(floor)
        for iterate in self.effort.iterates(view.sdp, may_widen=True):
            if (latest := unit * _uncertainty(view.sdp, iterate)) < error:
                error, best, estimate = latest, iterate, unit * float(view.sdp.cost @ iterate.moments)
                size = max(abs(estimate), to_float(floor))
            self.seems_unbounded = iterate.bound - inner.multipliers[0] > _UNBOUNDED * max(
                1, abs(inner.multipliers[0])
            )
            if error <= _CONVERGED * gap * size:
                break
        if best is None:
            return
        slack, self._radii = unit * (best.bound - inner.multipliers[0]), _RADII[1:]
        share = float(np.clip(_MIXING * max(gap * size, error) / slack, 1e-13, 0.5)) if slack > 0 else 0.5
        exact = self.near(best.gram, best.multipliers, share, coarser=2) or inner.exact
        if error > _CONVERGED * max(size, unit):
            yield Bracket(exact)
            return
        yield Bracket(
            exact,
            best.gram * self.program.blocks.outer(view.weights),
            np.append(ONE, integers.exactly(view.columns @ best.moments * unit)[1:]),
            (abs(estimate - to_float(exact.bound)) + error) / size,
            least_eigenvalue(view.sdp.blocks, view.sdp.operator @ best.moments) > 0,
            error,
        )

    def in_high_precision(self, gap: float, floor: Rational) -> Iterator[Bracket]:
        """The same where the cost fits, from ever wider starts. With an infinite gap, any solution does."""
        if self.face.ends_in_ray or self.seems_unbounded or not self.program.blocks.row_count:
            return
        if not self.effort.proceed() or not work_on(self.rounding) < self.effort.max_work:
            return
        form = DenseForm(self.rounding)
        target = gap if gap == math.inf else max(min(gap / 2, _FINE_GAP), FINEST_GAP)
        for radius in self._radii if form.offset is not None else ():
            bracket = self._descend(form, form.start(radius), target, floor)
            yield from filter(None, [bracket])
            if (bracket and bracket.gap <= 2 * target) or not self.effort.proceed():
                return

    def _descend(self, form: DenseForm, run: Precise, target: float, floor: Rational) -> Bracket | None:
        gram = None
        for _ in form.rounds(run, self.effort.proceed, _ROUNDS):
            latest = run.gap() / form.scale
            if run.has_gram:
                gram, room, point, is_inside = run.gram(), latest, run.point(), run.has_moments
                size = max(floor, abs(bound := form.bound(gram)))
            # A run that has lost its Gram matrix by now started too near, and a wider start is quicker.
            if gram is not None and to_float(latest / size) <= target * (1 if run.has_gram else _LOST):
                break
        if gram is None:
            return None
        is_any, gap = target == math.inf, to_float(room / size)
        unit = max(gram) if is_any or not room else room * binary_value(self.rounding.scales[0])
        for exact in self.rounding.short(gram[self.program.blocks.upper], None, integers.magnitude(unit) + 1):
            if is_any or exact.bound >= bound - room / 2:
                gap = 1.5 * gap if is_inside or gap <= _FINE_GAP else math.inf
                return Bracket(exact, to_floats(gram), form.moments(point), gap, is_inside, to_float(room))
        return None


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
    sdp, flat = view.sdp, flat / view.sdp.blocks.outer(view.weights)
    if len(sdp.cost) ** 2 * len(flat) > _DENSE_WORK:
        return Affine(sdp).nearest_gram(flat, sdp.cost)
    matrix = np.vstack([sdp.operator.toarray(), _FREELY * sdp.equalities.toarray()]).T
    step = np.linalg.lstsq(matrix, sdp.cost - flat @ sdp.operator, rcond=None)[0]
    return flat + step[: len(flat)], _FREELY * step[len(flat) :]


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
                found = short_grams(rounding, *nearest_on_face(rounding, whole), coarser=-3)
            yield from filter(None, [next(found, None)])
