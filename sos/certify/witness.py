"""What the steps of a reduction show: that there is no bound, or how to complete a pseudo-expectation."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sos.algebra.numbers import ZERO
from sos.certificate import Certificate, Claim, Functional, Moments
from sos.certify.facial import Step
from sos.certify.moments import pseudo_claim
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.conic.echelon import Row, gather_rows
from sos.relaxation.exact import ExactProgram, IntegerMaps
from sos.relaxation.pruning import Pruning
from sos.relaxation.tables import Tables

_MAX_EXTENDED_CELLS = 60_000
_MAX_EXPONENT = 4096  # of the power of 2 by which a step may be multiplied


class PruningArgument:
    """A pruning's rounds as functionals of the unpruned relaxation."""

    def __init__(self, pruning: Pruning) -> None:
        self.pruning, self.tables = pruning, pruning.original.tables

    @cached_property
    def _equations(self) -> dict[int, Row]:
        entries = self.tables.equations
        return gather_rows(entries.row, entries.moment, self.tables.coefficients[entries.term])

    def completed(self, values: np.ndarray, rounds: int | None = None) -> np.ndarray:
        """Set the moments that only a dropped equation read so that it holds, and clear the denominators."""
        values = values.astype(object)
        for past in reversed(self.pruning.rounds[:rounds]):
            for moment, number in zip(past.loose.tolist(), past.equations.tolist(), strict=True):
                if slope := (row := self._equations.get(number, {})).get(moment):
                    values[moment] -= sum((value * values[k] for k, value in row.items()), ZERO) / slope
        return integers.cleared(values)[0]

    def _picking(self, moments: np.ndarray, signs: np.ndarray, rounds: int | None = None) -> np.ndarray:
        values = np.zeros(self.tables.moment_count, np.int64)
        values[moments] = signs
        return self.completed(values, rounds)

    def steps(self, maps: IntegerMaps) -> list[Step]:
        kept, steps = np.ones(len(self.pruning.rows), bool), []
        for number, past in enumerate(self.pruning.rounds):
            if len(past.moments):
                steps.append(
                    Step(ExactProgram.on_rows(maps, kept), self._picking(past.moments, past.signs, number))
                )
                kept[past.rows] = False
        return steps

    def extend(self, proof: Moments) -> Certificate | None:
        """A pseudo-expectation of the same cost as these moments, which are definite on the rows left."""
        if self.tables.blocks.cell_count > _MAX_EXTENDED_CELLS:
            return None
        values = np.zeros(self.tables.moment_count, object)
        values[self.tables.find(proof.monomials)] = proof.numerators
        maps = IntegerMaps(self.tables)
        whole = extended(self.completed(values), self.steps(maps))
        return None if whole is None else pseudo_certificate(ExactProgram.on_rows(maps), whole)

    def no_bound(self) -> Certificate | None:
        """The witness, if a term of the cost is out of reach."""
        tables, moments = self.tables, self.pruning.unreachable[:1]
        if not len(moments):
            return None
        rounds = [(number, past) for number, past in enumerate(self.pruning.rounds) if len(past.moments)]
        steps = [self._picking(past.moments, past.signs, number) for number, past in rounds]
        positive = tables.system.cost.exact[tables.cost_moments == moments[0]] > 0
        return no_bound_certificate(tables, [*steps, self._picking(moments, np.where(positive, -1, 1))])


def no_bound_certificate(tables: Tables, functionals: Sequence[np.ndarray | None]) -> Certificate | None:
    steps = [_moments(tables, values, 1) for values in functionals if values is not None]
    if len(steps) < len(functionals):
        return None
    return Certificate(tables.system.problem, tables.degree, Claim("no_bound"), Functional(steps))


def pseudo_certificate(program: ExactProgram, functional: np.ndarray) -> Certificate:
    """Of a functional scaled to E[1] = 1."""
    tables = program.maps.tables
    claim = pseudo_claim(tables.system.problem, program.cost_value(functional))
    return Certificate(
        tables.system.problem, tables.degree, claim, _moments(tables, functional, int(functional[0]))
    )


def extended(functional: np.ndarray, steps: Sequence[Step]) -> np.ndarray | None:
    """From a functional that is definite on the last face, one that is PSD on the first.

    Each step is definite on what it removed, and changes neither E[1] nor E[cost], so adding enough of it
    restores those rows.
    """
    functional = functional.astype(object)
    for step in reversed(steps):
        if step.functional is None or (amount := _enough(step, functional)) is None:
            return None
        functional = functional + step.functional.astype(object) * amount
    return functional


def _enough(step: Step, functional: np.ndarray) -> int | None:
    """Twice the least power of 2 that makes the sum PSD, counted from the ratio of the two's sizes."""
    assert step.functional is not None
    pairs = list(zip(step.program.matrices(functional), step.program.matrices(step.functional), strict=True))
    first = max(0, int(functional[0]).bit_length() - integers.height(step.functional).bit_length())

    def suffices(exponent: int) -> bool:
        return all(
            integers_are_psd(a.astype(object) + (b.astype(object) << first + exponent)) for a, b in pairs
        )

    low, high = 0, 4
    while not suffices(high):
        low, high = high, 2 * high
        if high > _MAX_EXPONENT:
            return None
    while high - low > 2:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return 2 ** (first + high + 1)


def _moments(tables: Tables, values: np.ndarray, denominator: int) -> Moments:
    listed = values != 0
    return Moments(tables.monomials[listed], integers.compact(values[listed]), denominator, reduced=True)
