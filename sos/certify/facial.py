"""Facial reduction: find where a conic program's Gram matrices are forced to be singular.

A functional L with L[1] = 0, L[cost] = 0 and PSD blocks is orthogonal to every solution, which confines
them to its kernel. With L[cost] < 0 there is no solution at all. Pruning finds the functionals that are
diagonal. Others are sought in floating point, and in high precision where that cannot decide. A guess at
the kernel is confirmed by an exact functional that has it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from flint import nmod

from sos.algebra.numbers import Rational
from sos.certify.kernel import rational_complements, rational_part, spectral_splits
from sos.certify.margin import Effort, InnerGram, widest_margin
from sos.certify.precise import DenseForm, work_on
from sos.certify.rounding import Rounding, short_functionals
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.echelon import Echelon, gather_rows
from sos.conic.program import Bases, ConicProgram
from sos.relaxation.pruning import RowPruning, Step
from sos.solvers.affine import Affine
from sos.solvers.cone import least_eigenvalue
from sos.solvers.precise import Precise

Exposed = tuple[np.ndarray | None, Bases]  # a functional, if a rational one was found, and its kernels

_PRIME = 2**61 - 1
_ROUNDS = 20  # of high precision
_NEGLIGIBLE = 1e-12  # an eigenvalue, relative to the largest entry
_SPECTRAL_GAP = 100  # between eigenvalues that count as positive and as zero
_SMALL_MARGIN = 1e-7  # from which floats may show the kernel
_ROUGH_ERROR = 1e-7  # of a kernel in floats, where it is taken on trust
_GRIDS = 8  # on which a functional is sought


@dataclass(frozen=True, eq=False)
class MinimalFace:
    """What `steps` leave of a program. If they end in a ray, it has no solution."""

    program: ConicProgram
    steps: list[Step]
    ends_in_ray: bool


def pruned_face(program: ConicProgram) -> MinimalFace:
    pruning = RowPruning(program)
    return MinimalFace(program.on_rows(pruning.rows), pruning.steps(), bool(len(pruning.unreachable)))


def reduce_face(face: MinimalFace, effort: Effort) -> MinimalFace:
    """Shrink the face until a Gram matrix can be definite on it, or none can exist."""
    while (
        not face.ends_in_ray and effort.proceed() and (found := _expose(face.program.homogenised(), effort))
    ):
        functional, (*kernels, gain) = found
        steps = [*face.steps, Step(face.program, functional)]
        face = MinimalFace(face.program.on_face(kernels) if len(gain) else face.program, steps, not len(gain))
    return face


def _expose(cone: ConicProgram, effort: Effort) -> Exposed | None:
    """A PSD functional with L[1] = 0 and as great a rank as can be found, unless the only one is zero."""
    inner, kept = _support(cone)
    if not kept.any() or (found := (search := _WidestFunctional(inner, effort)).find()) is None:
        return None
    kernels = [np.eye(len(mask), dtype=np.int64)[~mask] for mask in cone.blocks.split(kept)]
    for (block, basis), kernel in zip(inner.bases, found[1], strict=True):
        kernels[block] = np.vstack([kernels[block], integers.product(kernel, basis)])
    is_rough = found[0] is None and not search.has_used_precision
    if is_rough and not (len(kernels[-1]) and any(map(len, found[1]))):
        return None  # floats alone are not believed when they leave nothing
    return (found[0], kernels) if sum(map(len, kernels)) < cone.blocks.row_count else None


def _support(cone: ConicProgram) -> tuple[ConicProgram, np.ndarray]:
    """The program on the rows and moments that can be non-zero, and the mask of those rows.

    A zero on the diagonal makes its row zero. What vanishes at a random solution, modulo a large prime,
    vanishes at all.
    """
    (left, right), kept = cone.blocks.sides(), np.ones(cone.blocks.row_count, bool)
    modular = np.array([nmod(int(value), _PRIME) for value in cone.cleared[0]], object)
    random = np.random.default_rng(0).integers(1, _PRIME, cone.moment_count).astype(object) * nmod(1, _PRIME)
    echelon, entries, equations = Echelon(), cone.equations, []
    echelon.add({0: nmod(1, _PRIME)})
    while True:
        exact, rows = cone.rows(entries), gather_rows(entries.row, entries.moment, modular[entries.term])
        equations += [
            exact[k] for k in sorted(rows, key=lambda k: len(rows[k])) if echelon.add(rows[k]) is not None
        ]
        echelon.complete(sample := random.copy())
        cells, diagonal = cone.cells.select((left == right)[cone.cells.row]), np.zeros(len(kept), object)
        np.add.at(diagonal, left[cells.row], modular[cells.term] * sample[cells.moment])
        if not (zero := kept & (diagonal == 0)).any():
            break
        entries = cone.cells.select((kept[left] & kept[right] & (zero[left] | zero[right]))[cone.cells.row])
        kept = kept & ~zero
    live = sample.astype(bool)
    equations = [{moment: value for moment, value in row.items() if live[moment]} for row in equations]
    bare = replace(cone, cells=cone.cells.select(live[cone.cells.moment]), free_count=0)
    bare = replace(bare, equations=cone.equations.select(np.zeros(0, int)))
    return bare.with_equations(list(filter(None, equations))).on_rows(kept), kept


class _WidestFunctional:
    def __init__(self, cone: ConicProgram, effort: Effort) -> None:
        self.cone, self.blocks, self.effort = cone, cone.blocks, effort
        self.rounding = Rounding(cone, effort.balance)
        self.view, self.has_used_precision = self.rounding.view, False

    def find(self) -> Exposed | None:
        flat, tried, found = None, None, None
        for item in widest_margin(self.rounding, self.effort):
            if isinstance(item, InnerGram):
                return None
            flat = self.view.sdp.operator @ item[0]
            is_due = item[1] < (_SMALL_MARGIN if tried is None else 1e-3 * tried)
            if is_due or least_eigenvalue(self.blocks, flat) > _SMALL_MARGIN:
                if found := self._confirmed(flat):
                    return found
                tried = item[1]
        if not self.effort.proceed() or (flat is not None and (found := self._confirmed(flat))):
            return found
        if work_on(self.rounding) < self.effort.max_work:
            self.has_used_precision = True
            return self._in_high_precision()
        for ranges in self._ranges(flat) if flat is not None and tried is not None else ():
            rational = next(rational_complements(ranges, (1e-3, 1e-5)), None)
            return None, rational or [rational_part(space, _ROUGH_ERROR) for space in ranges]
        return None

    def _ranges(self, flat: np.ndarray) -> Iterator[list[np.ndarray]]:
        """Guesses at the range of a matrix of the view, in the program's own units."""
        spectra = [np.linalg.eigh(matrix) for matrix in self.blocks.matrices(flat / np.abs(flat).max())]
        levels = spectral_splits([values for values, _ in spectra], _SPECTRAL_GAP)
        is_definite = min(values[0] for values, _ in spectra) > _NEGLIGIBLE**0.75
        for level in [0.0] * bool(is_definite) + levels:
            pairs = zip(spectra, self.blocks.split(self.view.weights), strict=True)
            yield [vectors[:, values > level] / weights[:, None] for (values, vectors), weights in pairs]

    def _confirmed(self, flat: np.ndarray) -> Exposed | None:
        if not (np.isfinite(flat).all() and flat.any()):
            return None
        for ranges in self._ranges(flat):
            for kernels in rational_complements(ranges):
                if (functional := self._with_kernels(flat, kernels)) is not None:
                    return functional, kernels
        return None

    def _with_kernels(self, flat: np.ndarray, kernels: Bases) -> np.ndarray | None:
        """An exact PSD functional near this matrix of the view that has just these kernels."""
        program, view = self.cone.with_kernels(kernels), self.view
        sdp, flat = replace(view, program=program, free=None).sdp, flat / np.abs(flat).max()
        moments = Affine(sdp).solve(sdp.operator.T @ flat, level=0.0)[0]
        rank = self.blocks.row_count - sum(map(len, kernels))
        spectra = [
            np.linalg.eigvalsh(stack) for stack in self.blocks.stacks(np.nan_to_num(sdp.operator @ moments))
        ]
        if not rank or (least := np.sort(np.concatenate(spectra, axis=None))[-rank]) < _NEGLIGIBLE:
            return None
        if min(values.min() for values in spectra) < -least:
            return None
        first = min(0, int(np.frexp(least)[1]) + 1)
        for functional in islice(
            short_functionals(program, view.columns @ moments, self.rounding.scales, first), _GRIDS
        ):
            parts = list(self.cone.matrices(functional))
            if (
                all(map(integers_are_psd, parts))
                and sum(len(integers.independent(part)) for part in parts) == rank
            ):
                return functional
        return None

    def _in_high_precision(self) -> Exposed | None:
        """Maximise t with X - t I PSD, over the functionals' matrices X of one trace."""
        form, blocks = DenseForm(self.rounding), self.blocks
        flats, units = form.flats, np.eye(len(form.flats), dtype=np.int64)
        traces = flats[:, blocks.diagonal].astype(object).sum(axis=1)
        if not traces.any():
            return None
        first = int(np.argmax(np.abs(traces) / np.abs(flats).max(axis=1)))
        weights = np.vstack(
            [units[first] * np.sign(traces[first]), integers.combinations(units, traces[:, None])]
        )
        rows = np.vstack([integers.product(weights, flats), -blocks.identity().astype(np.int64)])
        run = Precise(blocks, rows, -units[-1].astype(object), radius=10)
        settled, unit = 0, Rational(integers.height(rows[0]))
        for count in form.rounds(run, self.effort.proceed, _ROUNDS):
            *point, margin = run.point()
            if run.has_gram and margin + run.gap() < 0:
                break
            exact = integers.product(integers.cleared(np.array(point))[0][None], weights)
            matrix = integers.normalised(flat := integers.product(exact, flats)[0])
            scaled = matrix * blocks.outer(self.view.weights)
            if run.has_moments and margin > 0:
                full = [np.zeros((0, size), np.int64) for size in blocks.sizes]
                short = self._with_kernels(scaled, full)
                return integers.product(exact, form.functionals)[0] if short is None else short, full
            if found := self._confirmed(scaled):
                return found
            spectra = [np.linalg.eigvalsh(block) for block in blocks.matrices(matrix)]
            rest = sum(np.abs(values[values <= _NEGLIGIBLE]).sum() for values in spectra)
            settled = settled or (count if rest < 1e-14 and abs(margin) < unit / 10**25 else 0)
            if settled and count == min(3 * settled, _ROUNDS):
                # The kernel is irrational, or its numbers are long. The digits grow with the rounds.
                digits, ranks = (
                    11 * count // settled,
                    (int((values > _NEGLIGIBLE).sum()) for values in spectra),
                )
                pairs = zip(blocks.matrices(flat), ranks, strict=True)
                kernels = [integers.kernel_relations(block, rank, digits) for block, rank in pairs]
                return self._with_kernels(scaled, kernels), kernels
        return None
