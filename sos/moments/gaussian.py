"""The Gaussian that has a pseudo-expectation's first two moments."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse

from sos.algebra import Polynomial
from sos.errors import InputError, LimitError
from sos.moments.maps import MAX_ROWS, MomentMap
from sos.relaxation.ring import widen

_MAX_NUMBERS = 2**28  # in one call's samples


def covariance(functional: MomentMap, polynomials: list[Polynomial]) -> np.ndarray:
    ring, width = functional.ring, max((polynomial.degree for polynomial in polynomials), default=0)
    listed = ring.terms_of_each([Polynomial.constant(1), *polynomials])
    monomials = np.vstack([widen(terms.monomials, width) for terms in listed])
    _, first, places = np.unique(ring.keys(monomials, width), return_index=True, return_inverse=True)
    if max(len(first), len(polynomials)) > MAX_ROWS:
        raise LimitError(f"The covariance passes the limit of {MAX_ROWS:,} rows. Name fewer polynomials.")
    starts = np.cumsum([0, *(len(terms.exact) for terms in listed)])
    rows = sparse.csr_array((np.concatenate([terms.floats for terms in listed]), places, starts))
    second = rows @ (rows @ functional.table(monomials[first], monomials[first])).T
    return second[1:, 1:] - np.outer(second[0, 1:], second[0, 1:])


def samples(mean: np.ndarray, covariance: np.ndarray, count: int, seed: Any) -> np.ndarray:
    """Negative eigenvalues, which only rounding gives a pseudo-expectation, count as 0."""
    if not isinstance(count, numbers.Integral) or count < 0:
        raise InputError(f"The number of samples must be a whole number of at least 0, not {count!r}.")
    if not (
        seed is None
        or isinstance(seed, np.random.Generator)
        or (isinstance(seed, numbers.Integral) and seed >= 0)
    ):
        raise InputError(
            f"The seed must be a whole number of at least 0, or a NumPy generator, not {seed!r}."
        )
    if count * len(mean) > _MAX_NUMBERS:
        raise LimitError(f"The samples pass the limit of {_MAX_NUMBERS:,} numbers. Draw fewer at a time.")
    variances, axes = np.linalg.eigh(covariance)
    noise = np.random.default_rng(seed).standard_normal((count, len(mean)))
    return mean + noise @ (axes * np.sqrt(np.maximum(variances, 0))).T
