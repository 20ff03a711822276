"""Facial reduction in exact arithmetic: find where Gram matrices, or moments, are forced to be singular.

A functional L with L[1] = 0, L[cost] = 0 and PSD blocks is orthogonal to the Gram matrices of every bound,
which confines them to its kernel. With L[cost] < 0 there is no bound at all. Such functionals come from
real zeros of the leading form, among other things, and pruning finds those that are diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sos.algebra import Rational
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.sdp import Blocks
from sos.relaxation.exact import Bases, ExactProgram
from sos.solvers.precise import Precise
from sos.solvers.run import Proceed

_ROUNDS = 18  # of about six digits each
_NEGLIGIBLE = 1e-12  # an eigenvalue, relative to the largest entry
_ERRORS = (1e-2, 1e-4, 1e-6, 1e-9, 1e-12)  # tried in turn as the accuracy of a kernel


@dataclass(frozen=True, eq=False)
class Step:
    """A functional that is PSD on `program`'s face. It is None if it seems to be irrational."""

    program: ExactProgram
    functional: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Reduction:
    program: ExactProgram  # what is left
    steps: list[Step]
    ends_in_ray: bool


def reduce_face(program: ExactProgram, proceed: Proceed, bound_is_free: bool = True) -> Reduction:
    """Shrink the face until a Gram matrix can be definite on it, or none can exist.

    Unless `bound_is_free`, the bound is to be 0, and the functionals may have any L[1].
    """
    maps, steps = program.maps, []
    functionals = maps.functionals
    if bound_is_free:
        functionals = integers.combinations(functionals, functionals[:, :1])
    # One more block holds -L[cost], scaled like the others.
    gains = -maps.cost_of(functionals).astype(object) * (maps.scale * 4)
    unit = integers.height(maps.cost) or 1
    while proceed():
        blocks = Blocks(np.append(program.blocks.sizes, 1))
        flats = np.column_stack([program.flats(functionals).astype(object) * unit, gains])
        flats = integers.compact(flats // (np.gcd.reduce(flats, axis=None) or 1)) if flats.size else flats
        chosen = integers.independent(flats)
        flats, functionals, gains = flats[chosen], functionals[chosen], gains[chosen]
        if (found := widest_element(blocks, np.hstack([flats, functionals]), proceed)) is None:
            break
        functional, kernels = found
        steps.append(Step(program, functional))
        if not len(kernels[-1]):
            return Reduction(program, steps, True)
        program = program.narrowed(kernels[:-1])
    return Reduction(program, steps, False)


def inner_moments(program: ExactProgram, proceed: Proceed) -> np.ndarray | None:
    """A positive multiple of a pseudo-expectation, however singular, if a rational one is found."""
    functionals = program.maps.functionals
    found = widest_element(program.blocks, np.hstack([program.flats(functionals), functionals]), proceed)
    return found[0] if found and found[0] is not None and found[0][0] > 0 else None


def widest_element(
    blocks: Blocks, table: np.ndarray, proceed: Proceed
) -> tuple[np.ndarray | None, Bases] | None:
    """A combination of the rows whose leading flat matrix is PSD, with as great a rank as can be found.

    Gives the rest of that row, or None for an irrational one, and the rational vectors of the kernel.
    """
    cells, kept = blocks.cell_count, np.ones(blocks.row_count, bool)
    while (zero := kept & ~table[:, blocks.diagonal].any(axis=0)).any():
        kept &= ~zero
        table = integers.combinations(table, table[:, np.flatnonzero(blocks.outer(kept) == 0)])
    if not kept.any():
        return None
    masks = np.split(kept, blocks.row_starts[1:-1])
    inner = Blocks(np.array([mask.sum() for mask in masks if mask.any()]))
    flats = table[:, np.flatnonzero(blocks.outer(kept))]
    chosen = integers.independent(flats)
    if (found := _Margin(inner, flats[chosen]).solve(proceed)) is None:
        return None
    weights, kernels = found[0], with_dropped_rows(masks, found[1])
    if weights is None:
        return None, kernels
    rest = integers.product(weights[None], table[chosen, cells:])[0]
    return rest // (np.gcd.reduce(rest) or 1), kernels


def with_dropped_rows(masks: list[np.ndarray], kernels: Bases) -> Bases:
    """Whole blocks' kernels, from those on the rows that the masks keep. The other rows are zero."""
    parts, whole = iter(kernels), []
    for mask in masks:
        units = np.eye(len(mask), dtype=np.int64)
        kept = integers.product(next(parts), units[mask]) if mask.any() else units[:0]
        whole.append(np.vstack([units[~mask], kept]))
    return whole


def spectral_splits(spectra: list[np.ndarray], least_ratio: float) -> list[float]:
    """Levels inside the clear gaps of a spectrum whose scale is 1, the widest gap first."""
    ordered = np.sort(np.abs(np.concatenate([[1.0], *spectra])))[::-1].clip(min=1e-15)
    ratios = ordered[:-1] / ordered[1:]
    return [
        float(np.sqrt(ordered[k] * ordered[k + 1]))
        for k in np.argsort(-ratios)[:3]
        if ratios[k] > least_ratio
    ]


def rational_complements(spaces: list[np.ndarray], errors: tuple[float, ...]) -> Iterator[Bases]:
    """Guesses at short integer bases of the spaces' orthogonal complements, if those are rational."""
    seen = None
    for error in errors:
        bases = []
        for space in spaces:
            bases.append(integers.relations(space, error))
            if len(bases[-1]) + space.shape[1] < len(space):
                break
        else:
            if seen is None or any(
                integers.product(basis, other).any() for basis, other in zip(bases, seen, strict=True)
            ):
                seen = [integers.combinations(np.eye(b.shape[1], dtype=np.int64), b.T).T for b in bases]
                yield bases


class _Margin:
    """Maximise t with X - t I PSD, over the X of fixed trace that independent flat matrices span."""

    def __init__(self, blocks: Blocks, flats: np.ndarray) -> None:
        self.blocks, self.flats = blocks, flats
        self.units = np.eye(len(flats), dtype=np.int64)

    def solve(self, proceed: Proceed) -> tuple[np.ndarray | None, Bases] | None:
        blocks, flats = self.blocks, self.flats
        traces = flats[:, blocks.diagonal].astype(object).sum(axis=1)
        if not traces.any():
            return None
        first = int(np.argmax(np.abs(traces) / np.abs(flats).max(axis=1)))
        weights = np.vstack(
            [
                self.units[first] * (1 if traces[first] > 0 else -1),
                integers.combinations(self.units, traces[:, None]),
            ]
        )
        rows = np.vstack([integers.product(weights, flats), -blocks.identity().astype(np.int64)])
        run = Precise(blocks, rows, -np.eye(len(flats), dtype=np.int64)[-1].astype(object), radius=10)
        settled, unit = 0, Rational(integers.height(rows[0]))
        for count in range(1, _ROUNDS + 1):
            if not (proceed() and run.advance(1e-7, proceed)):
                break
            *point, margin = run.point()
            if run.has_gram and margin + run.gap() < 0:
                break
            exact = integers.product(integers.cleared(np.array(point))[0][None], weights)
            matrix = integers.normalised(flat := integers.product(exact, flats)[0])
            if run.has_moments and margin > 0:
                full = [np.zeros((0, size), np.int64) for size in blocks.sizes]
                rounded = self._on_face(matrix, full)
                return exact[0] if rounded is None else rounded, full
            spectra = [np.linalg.eigh(block) for block in blocks.matrices(matrix)]
            if found := self._guess(matrix, spectra):
                return found
            ranks = [int((values > _NEGLIGIBLE).sum()) for values, _ in spectra]
            rest = sum(np.abs(values[values <= _NEGLIGIBLE]).sum() for values, _ in spectra)
            settled = settled or (count if rest < 1e-14 and abs(margin) < unit / 10**25 else 0)
            if settled and count == min(3 * settled, _ROUNDS):
                # The kernel is irrational, or its numbers are long. The digits grow with the rounds.
                digits = 11 * count // settled
                pairs = zip(blocks.matrices(flat), ranks, strict=True)
                kernels = [integers.kernel_relations(block, rank, digits) for block, rank in pairs]
                return self._on_face(matrix, kernels), kernels
        return None

    def _guess(self, matrix: np.ndarray, spectra: list[Any]) -> tuple[np.ndarray, Bases] | None:
        for level in spectral_splits([values for values, _ in spectra], 100):
            ranges = [vectors[:, values > level] for values, vectors in spectra]
            for kernels in rational_complements(ranges, _ERRORS):
                if (weights := self._on_face(matrix, kernels)) is not None:
                    return weights, kernels
        return None

    def _on_face(self, matrix: np.ndarray, kernels: Bases) -> np.ndarray | None:
        """The weights of a PSD element near `matrix` that has exactly these kernels."""
        blocks, count = self.blocks, len(self.flats)
        stacks = np.split(self.flats, blocks.cell_starts[1:-1], axis=1)
        images = [
            integers.product(stack.reshape(-1, kernel.shape[1]), kernel.T).reshape(count, -1)
            for stack, kernel in zip(stacks, kernels, strict=True)
        ]
        weights = integers.combinations(self.units, np.hstack(images))
        if not len(weights):
            return None
        flats = integers.product(weights, self.flats)
        sizes = np.abs(flats).max(axis=1).astype(object)
        shares = np.linalg.lstsq((flats / sizes[:, None]).astype(float).T, matrix, rcond=1e-15)[0]
        rank = blocks.row_count - sum(map(len, kernels))
        for bits in (3, 8, 20, 50):
            steps = np.array([Rational(2) ** (int(size).bit_length() + bits) / size for size in sizes])
            rounded = integers.nearest(integers.exactly(shares) * steps)
            scaled = rounded * np.array(
                [2 ** (max(sizes).bit_length() - size.bit_length()) for size in sizes], object
            )
            parts = list(blocks.matrices(integers.product(scaled[None], flats)[0]))
            if (
                all(map(integers_are_psd, parts))
                and sum(len(integers.independent(part)) for part in parts) == rank
            ):
                return integers.product(scaled[None], weights)[0]
        return None
