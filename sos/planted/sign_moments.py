"""Pseudo-calibration where the hidden solution is a vector of signs: formulas and the block model.

Given x, the likelihood ratio is the product of 1 + signal * f_e(x) over the instance's clauses or pairs e.
Its part of degree t in the instance is signal^t times a polynomial in x that does not depend on the signal.
So each part is expanded and averaged over the prior once, and a new signal costs only their sum.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np

from sos.algebra import Rational, to_rational
from sos.algebra.numbers import ONE, ZERO
from sos.moments.maps import Listed
from sos.planted.characters import require_steps
from sos.planted.formulas import RandomFormula, SignedScopes, Xor
from sos.planted.graphs import BlockModel
from sos.planted.overlaps import sign_moment
from sos.planted.parities import Equations, Parity
from sos.relaxation.ring import Ring, degrees, widen

_BATCH = 1 << 18  # products formed at once


class _Terms(NamedTuple):
    """Products of terms of different factors f_e, each with the last e that it used. These ascend in f."""

    monomials: np.ndarray
    values: np.ndarray  # Python's integers
    last: np.ndarray


def formula_moments(
    model: RandomFormula, formula: SignedScopes, ring: Ring, degree: int, size: int
) -> Callable[[RandomFormula], Listed]:
    """The moments for each noise. Here f is target * P, and under a uniform x only x^a itself meets x^a."""
    parities = [
        (np.flatnonzero(index), int(value)) for index, value in np.ndenumerate(model.spectrum()) if value
    ]
    require_steps(len(parities) * len(formula.targets))
    scopes = (formula.scopes + 1).astype(ring.dtype)
    monomials = np.stack([widen(scopes[:, places], model.arity) for places, _ in parities], axis=1)
    values = np.stack(
        [value * formula.targets * formula.signs[:, places].prod(1) for places, value in parities], 1
    )
    factors = _Terms(
        ring.multiply(monomials.reshape(-1, model.arity))[0],
        values.ravel().astype(object),
        np.arange(len(scopes)).repeat(len(parities)),
    )
    parts = [_of_degree(part, degree) for part in _expand(ring, factors, size, degree)]
    support, places = _merged(ring, np.vstack([part.monomials for part in parts]))
    ends = np.cumsum([len(part.values) for part in parts])[:-1]
    table = [
        _totals(own, part.values, len(support))
        for own, part in zip(np.split(places, ends), parts, strict=True)
    ]
    return lambda model: _series(ring, support, table, (1 - to_rational(model.noise)) / 2**model.arity)


def parity_moments(
    model: Parity, system: Equations, ring: Ring, degree: int, size: int
) -> Callable[[Parity], Listed]:
    """The moments of the same equations as an XOR formula without noise."""
    xor = Xor(model.n, model.arity, noise=0)
    formula = SignedScopes(system.scopes, np.ones_like(system.scopes), system.parities)
    return lambda model: formula_moments(xor, formula, ring, degree, size)(xor)


def block_moments(
    model: BlockModel, graph: np.ndarray, ring: Ring, degree: int, size: int
) -> Callable[[BlockModel], Listed]:
    """The moments for each p_in at the model's mean p. Here f_ij is a multiple of (A_ij - p) x_i x_j."""
    p, pairs = model.exact_null_rate(), np.transpose(np.triu_indices(model.n, 1))
    centred = np.array([-int(p.p), int(p.q - p.p)], object)[(graph[tuple(pairs.T)] != 0).astype(int)]
    factors = _Terms((pairs + 1).astype(ring.dtype), centred, np.arange(len(pairs)))
    size = min(size, len(pairs))
    require_steps(comb(len(pairs), size) * sum(comb(2 * size, b) for b in range(degree + 1)))
    require_steps(comb(model.n + degree, degree) * 2 ** min(degree, 2 * size))
    support = ring.basis(degree)
    table = [_over_bisections(ring, part, support) for part in _expand(ring, factors, size, model.n)]
    return lambda model: _series(ring, support, table, (to_rational(model.p_in) - p) / (p * (1 - p) * p.q))


def _series(ring: Ring, monomials: np.ndarray, table: list[np.ndarray], signal: Rational) -> Listed:
    total = table[-1] * ONE
    for part in table[-2::-1]:
        total = total * signal + part
    return Listed(ring, monomials, total)


def _expand(ring: Ring, factors: _Terms, size: int, degree: int) -> list[_Terms]:
    """The parts of the product of 1 + f_e, but for terms that the later factors cannot bring to `degree`."""
    parts = [_Terms(np.zeros((1, 0), ring.dtype), np.ones(1, object), np.array([-1]))]
    steps, width = 0, factors.monomials.shape[1]
    for left in range(size - 1, -1, -1):
        part = parts[-1]
        starts = np.searchsorted(factors.last, part.last, "right")
        ends = np.cumsum(len(factors.last) - starts)
        if not ends.any():
            break
        require_steps(steps := steps + int(ends[-1]))
        reach, batches = min(degree + left * width, part.monomials.shape[1] + width), []
        for first in range(0, ends[-1], _BATCH):
            number = np.arange(first, min(first + _BATCH, ends[-1]))
            i = np.searchsorted(ends, number, "right")
            j = number - ends[i] + len(factors.last)
            products = ring.multiply(part.monomials[i], factors.monomials[j])[0]
            kept = degrees(products) <= reach
            i, j = i[kept], j[kept]
            batches.append(
                (widen(products[kept], reach), part.values[i] * factors.values[j], factors.last[j])
            )
        parts.append(_Terms(*map(np.concatenate, zip(*batches, strict=True))))
    return parts


def _of_degree(part: _Terms, degree: int) -> _Terms:
    kept = degrees(part.monomials) <= degree
    return _Terms(widen(part.monomials[kept], degree), part.values[kept], part.last[kept])


def _merged(ring: Ring, monomials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct monomials, and the place of each among them."""
    keys = ring.keys(monomials, monomials.shape[1])
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return monomials[first], places


def _totals(places: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    totals = np.zeros(count, object)
    np.add.at(totals, places, values)
    return totals


def _over_bisections(ring: Ring, part: _Terms, wanted: np.ndarray) -> np.ndarray:
    """E[x^a * part] under a uniform bisection, for each monomial a that is wanted.

    E[x^a x^V] depends on |a|, |V| and |a & V| only. By Newton's formula it is a sum over the subsets B of
    a & V, so the terms are summed once for each B and |V|, and a monomial visits only its own subsets.
    """
    n, degree = ring.count, wanted.shape[1]

    @cache
    def difference(points: int, order: int) -> Any:
        if order:
            return difference(points - 2, order - 1) - difference(points, order - 1)
        return sign_moment(n, n // 2, points)

    def subsets(monomials: np.ndarray, length: int, size: int) -> list[np.ndarray]:
        rows = widen(monomials, length)
        return [ring.keys(rows[:, list(places)], degree) for places in combinations(range(length), size)]

    lengths, own_lengths = degrees(wanted), degrees(part.monomials)
    moments = np.full(len(wanted), ZERO, object)
    for count in np.unique(own_lengths).tolist():
        own = own_lengths == count
        for common in range(min(count, degree) + 1):
            sums = np.zeros(comb(n + degree, degree), object)
            for keys in subsets(part.monomials[own], count, common):
                np.add.at(sums, keys, part.values[own])
            for length in range(common, degree + 1):
                if weight := difference(count + length, common):
                    chosen = lengths == length
                    moments[chosen] += (
                        sum(sums[keys] for keys in subsets(wanted[chosen], length, common)) * weight
                    )
    return moments
