"""What the steps of a reduction show: that there is no bound, or how to complete a pseudo-expectation."""

from collections.abc import Sequence

import numpy as np

from sos.budget import checkpoint
from sos.certificate import Certificate, Claim, Functional, Moments
from sos.certify.moments import pseudo_claim
from sos.check.psd import integers_are_psd
from sos.conic import integers
from sos.relaxation.pruning import FacialStep, Pruning
from sos.relaxation.tables import Tables

_MAX_EXTENDED_CELLS = 60_000
_MAX_EXPONENT = 4096  # of the power of 2 by which a step may be multiplied


class PruningArgument:
    """Carries findings from a pruned relaxation back to the unpruned one."""

    def __init__(self, pruning: Pruning) -> None:
        self.pruning, self.tables = pruning, pruning.original.tables

    def extend(self, proof: Moments) -> Certificate | None:
        """A pseudo-expectation of the same cost as these moments, which are definite on the rows left."""
        if self.tables.blocks.cell_count > _MAX_EXTENDED_CELLS or len(self.pruning.unreachable):
            return None
        values = np.zeros(self.tables.moment_count, object)
        values[self.tables.find(proof.monomials)] = proof.numerators
        return pseudo_certificate(self.tables, extended(self.pruning.completed(values), self.pruning.steps()))

    def no_bound(self) -> Certificate | None:
        """The witness, if a term of the cost is out of reach."""
        return (
            no_bound_certificate(self.tables, self.pruning.steps()) if len(self.pruning.unreachable) else None
        )


def no_bound_certificate(tables: Tables, steps: Sequence[FacialStep]) -> Certificate | None:
    """Of steps that end in a ray."""
    functionals = [_moments(tables, step.functional, 1) for step in steps if step.functional is not None]
    if len(functionals) < len(steps):
        return None
    return Certificate(tables.system.problem, tables.degree, Claim("no_bound"), Functional(functionals))


def pseudo_certificate(tables: Tables, functional: np.ndarray | None) -> Certificate | None:
    """Of an integer functional, scaled to E[1] = 1."""
    if functional is None:
        return None
    problem, proof = tables.system.problem, _moments(tables, functional, int(functional[0]))
    return Certificate(problem, tables.degree, pseudo_claim(problem, tables.program.value(functional)), proof)


def extended(functional: np.ndarray | None, steps: Sequence[FacialStep]) -> np.ndarray | None:
    """From a functional that is definite on the last face, one that is PSD on the first.

    Each step is definite on what it removed, and changes neither E[1] nor E[cost], so adding enough of it
    restores those rows.
    """
    for step in reversed(steps):
        if functional is None or step.functional is None or (amount := _enough(step, functional)) is None:
            return None
        functional = functional.astype(object) + step.functional.astype(object) * amount
    return functional


def _enough(step: FacialStep, functional: np.ndarray) -> int | None:
    """Twice the least power of 2 that makes the sum PSD, counted from the ratio of the two's sizes."""
    assert step.functional is not None
    pairs = list(zip(step.matrices(functional), step.matrices(step.functional), strict=True))
    first = max(
        0, integers.height(functional[:2]).bit_length() - integers.height(step.functional).bit_length()
    )

    def suffices(exponent: int) -> bool:
        checkpoint("extending the pseudo-expectation")
        return all(integers_are_psd(a + (b << first + exponent)) for a, b in pairs)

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
