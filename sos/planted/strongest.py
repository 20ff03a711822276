"""The strongest signal whose pseudo-calibrated candidate the exact checker accepts."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from math import comb
from typing import Any

import numpy as np

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import ONE, to_float
from sos.errors import InputError
from sos.memory import collector_paused
from sos.moments.pseudo import PseudoExpectation
from sos.planted.calibration import Calibrator, NoMass
from sos.planted.formulas import RandomFormula
from sos.planted.graphs import BlockModel, Clique, DensestSubgraph
from sos.planted.model import Instance, Model
from sos.planted.parameters import limits
from sos.planted.parities import Parity

_EXPONENTS = range(-8, 7)  # signals run from 1e-6 to 1e9, with three digits
_ROUNDING = 1e-9  # relative: a more negative eigenvalue is not a rounding error
_SCREENED_ROWS = 4000  # a larger moment matrix goes to the checker unseen


@dataclass(frozen=True)
class Calibration:
    """A candidate that the checker accepted. No proof of its degree bounds the objective short of `value`."""

    model: Model  # the instance's model, at the signal that was found
    value: Fraction
    expectation: PseudoExpectation = field(repr=False)


@collector_paused()
def strongest_calibration(
    instance: Instance, degree: int, instance_degree: int, **options: Any
) -> Calibration | None:
    """Bisect over the planted law's signal, with the null law held fixed. None if no candidate passed.

    The result is accepted, and the next signal, a step in the third digit stronger, is not. Validity need not
    be monotone, so a still stronger one might pass. `options` are those of `pseudo_calibrate`.
    """
    calibrator = Calibrator(instance, degree, instance_degree, **options)
    calibrator.moments(instance.model)  # a model without calibration is refused here
    signals, model_at = _signals(instance.model)

    @lru_cache(1)
    def candidate(place: int) -> PseudoExpectation | None:
        with suppress(NoMass):
            return calibrator.candidate(model_at(signals[place]))
        return None

    def looks_invalid(place: int) -> bool:
        return (expectation := candidate(place)) is None or _is_indefinite(expectation)

    accepted: list[Calibration] = []

    def is_rejected(place: int) -> bool:
        if (expectation := candidate(place)) is None or not (verdict := expectation.verify()).valid:
            return True
        assert verdict.claim.value is not None
        accepted[:] = [Calibration(model_at(signals[place]), verdict.claim.value, expectation)]
        return False

    # Floats find the place, so that usually one exact check is enough.
    end = len(signals)
    if comb(instance.model.n + degree // 2, degree // 2) <= _SCREENED_ROWS:
        end = _first(looks_invalid, end)
    if end and is_rejected(end - 1):
        _first(is_rejected, end - 1)
    return accepted[0] if accepted else None


def _first(fails: Callable[[int], bool], count: int) -> int:
    return bisect_left(range(count), True, key=fails)


def _is_indefinite(expectation: PseudoExpectation) -> bool:
    matrix = expectation.moment_matrix()
    matrix[np.diag_indices(len(matrix))] += _ROUNDING * abs(matrix).max()
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return True
    return False


def _signals(model: Any) -> tuple[Sequence[Any], Callable[[Any], Model]]:
    """The signals in ascending order, and the model that has each."""
    if isinstance(model, Parity):
        raise InputError("The model parity has no signal to vary. Use pseudo_calibrate, or the model xor.")
    if isinstance(model, Clique):
        return range(1, model.n + 1), lambda k: model.replace(k=k)
    if isinstance(model, RandomFormula):
        return _up_to(ONE), lambda signal: model.replace(noise=to_float(1 - signal))
    if isinstance(model, BlockModel):
        p = model.exact_null_rate()
        return _up_to(min(p, 1 - p)), lambda gap: model.replace(
            p_in=to_float(p + gap), p_out=to_float(p - gap)
        )
    if isinstance(model, DensestSubgraph):
        p = to_rational(model.p)
        return _up_to(1 - p), lambda gap: model.replace(q=to_float(p + gap))
    highest = to_rational(min(limits(model, model.strength)[1], 1e9))
    return _up_to(highest), lambda signal: model.replace(**{model.strength: to_float(signal)})


def _up_to(highest: Rational) -> list[Rational]:
    units = [Rational(10) ** exponent for exponent in _EXPONENTS]
    return [
        *(value for unit in units for digits in range(100, 1000) if (value := digits * unit) < highest),
        highest,
    ]
