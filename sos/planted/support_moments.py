"""Pseudo-calibration where each coordinate is 0 or has one size: planted sets, tensors and sparse PCA."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, combinations_with_replacement
from math import comb
from typing import Any

import numpy as np

from sos.algebra import to_rational
from sos.algebra.numbers import ONE, ZERO, Rational
from sos.errors import InputError
from sos.planted.bits import BitModel, subsets
from sos.planted.characters import CharacterTables, Term, expand, gaussian_terms, mask, members, require_steps
from sos.planted.graphs import PlantedSet
from sos.planted.model import Model
from sos.planted.overlaps import in_random_set
from sos.planted.samples import SpikedSamples
from sos.planted.sparse import BooleanSparsePca, WignerPca
from sos.planted.tensors import BooleanTensorPca, SphericalTensorPca, TensorPca


@dataclass(frozen=True)
class _Law:
    """A planted law, reduced to what its moments need. A coordinate of x is 0 or +-sqrt(square)."""

    characters: CharacterTables
    in_support: Callable[[int], Rational]  # the probability that u given coordinates are all non-zero
    signed: bool = True
    square: Rational = ONE
    keep: Rational = ONE


def support_moments(
    model: Model, data: np.ndarray, monomials: np.ndarray, size: int, slack: Any
) -> np.ndarray:
    """The moment of each monomial, given as in `sos.relaxation.ring`."""
    moment = _moment(_law(model, data, size, slack), monomials.shape[1])
    return np.array([moment(tuple(i - 1 for i in row if i)) for row in monomials.tolist()], object)


def _law(model: Any, data: np.ndarray, size: int, slack: Any) -> _Law:
    @cache
    def in_set(u: int) -> Rational:
        return in_random_set(model.n, model.k, u)

    if isinstance(model, PlantedSet):
        p, q = to_rational(model.null_rate()), to_rational(model.inside_rate())
        edges = subsets(model.n, 2).tolist()
        terms = [
            [Term(1, 0, mask((i, j)), (q - p) * (int(data[i, j]) - p) / (p * (1 - p)))] for i, j in edges
        ]
        return _Law(expand(terms, size), in_set, signed=False)
    if isinstance(model, BooleanTensorPca):
        characters = _signs(model, data, to_rational(model.bias), model.keep < 1, size)
        return _Law(characters, lambda u: ONE, keep=to_rational(model.keep))
    if isinstance(model, BooleanSparsePca):
        characters = _signs(model, data, to_rational(model.signal) / model.k, True, size)
        return _Law(characters, in_set, keep=to_rational(model.keep))
    if isinstance(model, WignerPca):
        cells = (combinations_with_replacement if model.diagonal else combinations)(range(model.n), 2)
        return _Law(_gaussians(data, cells, to_rational(model.signal) / model.k, True, size), in_set)
    if isinstance(model, SpikedSamples):
        if slack is None:
            return _Law(_samples(model, data, model.multiplier_moment, size), in_set)
        characters = _samples(model, data, lambda power: to_rational(slack), size)
        return _Law(characters, lambda u: Rational(model.k, model.n) ** u)
    if isinstance(model, TensorPca) and not (slack is None and isinstance(model, SphericalTensorPca)):
        share = ONE if slack is None else to_rational(slack)
        square = 1 / (share * model.n)
        tables = _gaussians(data, np.ndindex(data.shape), to_rational(model.signal), share < 1, size)
        # An odd power of sqrt(square) here meets an odd one of the monomial, which `_moment` rounds up.
        scaled = [_times(table, square ** (model.order * t // 2)) for t, table in enumerate(tables)]
        return _Law(scaled, lambda u: share**u, square=square)
    raise InputError(
        f"There is no pseudo-calibration for {model.title()}. It covers clique, densest-subgraph, "
        "block-model, xor, csp, parity, sparse-pca and tensor-pca, whose spherical variant needs a slack."
    )


def _times(table: dict[Any, Rational], factor: Rational) -> dict[Any, Rational]:
    return {key: value * factor for key, value in table.items()}


def _signs(model: BitModel, data: np.ndarray, bias: Rational, track: bool, size: int) -> CharacterTables:
    sets = subsets(model.n, model.order).tolist()
    return expand([[Term(1, mask(s), mask(s) * track, bias * int(data[tuple(s)]))] for s in sets], size)


def _gaussians(
    data: np.ndarray, cells: Iterable[tuple[int, ...]], shift: Rational, track: bool, size: int
) -> CharacterTables:
    terms = [
        gaussian_terms(to_rational(data[cell]), shift, mask(cell), mask(list(set(cell))) * track, size)
        for cell in cells
    ]
    return expand(terms, size)


def _samples(
    model: SpikedSamples, data: np.ndarray, multiplier: Callable[[int], Any], size: int
) -> CharacterTables:
    """Each sample is expanded by itself, since its entries share one multiplier s."""
    power, samples = to_rational(model.signal) / model.k, []
    for row in data:
        tables = _gaussians(row, np.ndindex(row.shape), ONE, True, size)
        terms = [
            Term(t, odd, touched, value)
            for t in range(2, size + 1, 2)
            for (odd, touched), value in _times(tables[t], multiplier(t) * power ** (t // 2)).items()
        ]
        require_steps(len(terms) * len(data) * size)
        samples.append(terms)
    return expand(samples, size)


def _moment(law: _Law, degree: int) -> Callable[[tuple[int, ...]], Rational]:
    """The moment of x^a sums value(W) * in_support(|V + a|) over the W whose odd points are those of a.

    With e the points of even degree in a, |V + a| is |V| + |e| - |V & e|. By Newton's formula any function
    of |V & e| is a sum over the subsets B of V & e, so the characters are summed once for each B, and a
    monomial then visits only the subsets of its own points.
    """
    sums: dict[tuple[int, int], dict[int, Rational]] = defaultdict(lambda: defaultdict(Rational))
    steps = 0
    for table in law.characters:
        for (odd, touched), value in table.items():
            room = (degree - odd.bit_count()) // 2 if law.signed else degree
            count = touched.bit_count()
            if room >= 0 and law.in_support(count):
                weight, spare = value * law.keep**count, members(touched & ~odd)
                for common in range(min(room, len(spare)) + 1):
                    require_steps(steps := steps + comb(len(spare), common))
                    for points in combinations(spare, common):
                        sums[odd, mask(points)][count] += weight

    @cache
    def difference(u: int, order: int) -> Rational:
        return difference(u - 1, order - 1) - difference(u, order - 1) if order else law.in_support(u)

    def moment(factors: tuple[int, ...]) -> Rational:
        odd = mask(factors) if law.signed else 0
        even = [i for i in set(factors) if not odd >> i & 1]
        total = ZERO
        for common in range(len(even) + 1):
            for points in combinations(even, common):
                for count, value in sums.get((odd, mask(points)), {}).items():
                    total += value * difference(count + len(even), common)
        return total * law.square ** ((len(factors) + 1) // 2)

    return moment
