"""Find a PSD functional of the greatest rank, in a conic program with no cost and with y[0] = 0.

Its matrices expose a face of the cone. It is sought in floating point, and in high precision where that
cannot decide. A guess at its kernels is confirmed by an exact functional that has them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from sos.algebra.numbers import Rational
from sos.certify.kernel import rational_complements, rational_part, spectral_splits
from sos.certify.margin import Effort, InnerGram, widest_margin
from sos.certify.precise import DenseForm, work_on
from sos.certify.rounding import Rounding, psd_rank, short_functionals
from sos.conic import integers
from sos.conic.program import Bases, ConicProgram
from sos.solvers.affine import Affine
from sos.solvers.cone import least_eigenvalue
from sos.solvers.precise import Precise

Exposed = tuple[np.ndarray | None, Bases]  # a functional, if a rational one was found, and its kernels

_ROUNDS = 20  # of high precision
_NEGLIGIBLE = 1e-12  # an eigenvalue, relative to the largest entry
_SPECTRAL_GAP = 100  # between eigenvalues that count as positive and as zero
_SMALL_MARGIN = 1e-7  # from which floats may show the kernel
_PROGRESS = 1e-3  # in the margin, between guesses
_DEFINITE = 1e-9  # the least eigenvalue from which the kernel may be empty
_SETTLED_REST, _SETTLED_DIGITS = 1e-14, 25  # of the negligible eigenvalues and of the margin
_ROUGH_ERRORS = (1e-3, 1e-5, 1e-7)  # of a kernel in floats, where it is taken on trust
_GRIDS = 8  # on which a functional is sought


class WidestFunctional:
    def __init__(self, cone: ConicProgram, effort: Effort) -> None:
        self.cone, self.blocks, self.effort = cone, cone.blocks, effort
        self.rounding = Rounding(cone, effort.balance)
        self.view, self.has_used_precision = self.rounding.view, False

    def find(self) -> Exposed | None:
        """None if a Gram matrix is definite, so that the only such functional is zero, or on failure."""
        flat, due = np.zeros(0), _SMALL_MARGIN
        for item in widest_margin(self.rounding, self.effort):
            if isinstance(item, InnerGram):
                return None
            flat, margin = self.view.sdp.operator @ item[0], item[1]
            if margin < due or least_eigenvalue(self.blocks, flat) > _SMALL_MARGIN:
                if found := self._confirmed(flat):
                    return found
                due = min(due, margin) * _PROGRESS
        if not self.effort.proceed():
            return None
        if found := self._confirmed(flat):
            return found
        if work_on(self.rounding) < self.effort.max_work:
            self.has_used_precision = True
            return self._in_high_precision()
        if due == _SMALL_MARGIN or (ranges := next(self._ranges(flat), None)) is None:
            return None
        kernels = next(rational_complements(ranges, _ROUGH_ERRORS[:-1]), None)
        return None, kernels or [rational_part(space, _ROUGH_ERRORS[-1]) for space in ranges]

    def _ranges(self, flat: np.ndarray) -> Iterator[list[np.ndarray]]:
        """Guesses at the range of a matrix of the view, in the program's own units."""
        spectra = [np.linalg.eigh(matrix) for matrix in self.blocks.matrices(flat / np.abs(flat).max())]
        levels = spectral_splits([values for values, _ in spectra], _SPECTRAL_GAP)
        is_definite = min(values[0] for values, _ in spectra) > _DEFINITE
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
        stacks = self.blocks.stacks(np.nan_to_num(sdp.operator @ moments))
        spectrum = np.sort(np.concatenate([np.linalg.eigvalsh(stack) for stack in stacks], axis=None))
        if not rank or spectrum[-rank] < max(_NEGLIGIBLE, -spectrum[0]):
            return None
        first = min(0, int(np.frexp(spectrum[-rank])[1]) + 1)
        rounded = short_functionals(program, view.columns @ moments, self.rounding.scales, first)
        return next((each for each in islice(rounded, _GRIDS) if psd_rank(self.cone, each) == rank), None)

    def _in_high_precision(self) -> Exposed | None:
        """Maximise t with X - t I PSD, over the functionals' matrices X of one trace."""
        form, blocks = DenseForm(self.rounding), self.blocks
        flats, units = form.flats, np.eye(len(form.flats), dtype=np.int64)
        traces = flats[:, blocks.diagonal].astype(object).sum(axis=1)
        if not traces.any():
            return None
        first = int(np.argmax(np.abs(traces) / np.abs(flats).max(axis=1)))
        weights = np.vstack(
            [units[first] * (1 if traces[first] > 0 else -1), integers.combinations(units, traces[:, None])]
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
            if not settled and rest < _SETTLED_REST and abs(margin) < unit / 10**_SETTLED_DIGITS:
                settled = count
            if settled and count == min(3 * settled, _ROUNDS):
                # The kernel is irrational, or its numbers are long. The digits grow with the rounds.
                digits = 11 * count // settled
                ranks = (int((values > _NEGLIGIBLE).sum()) for values in spectra)
                pairs = zip(blocks.matrices(flat), ranks, strict=True)
                kernels = [integers.kernel_relations(block, rank, digits) for block, rank in pairs]
                return self._with_kernels(scaled, kernels), kernels
        return None
