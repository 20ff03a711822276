"""Pseudo-calibration: the planted moments, projected onto low degree in the instance.

E[x^a] is the sum over characters W up to the instance degree of E_planted[x^a chi_W] chi_W(instance).
The result is only a candidate. It is positive semidefinite asymptotically at best, so ask the checker.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, takewhile
from math import comb, perm
from typing import TYPE_CHECKING, Any

import numpy as np

import sos
from sos.algebra import Problem, to_fraction, to_rational
from sos.algebra.numbers import ONE, ZERO, Rational
from sos.algebra.polynomial import monomial_text
from sos.errors import InputError
from sos.planted.bits import BitModel, subsets
from sos.planted.characters import CharacterTables, Term, expand, gaussian_terms, mask, members, require_steps
from sos.planted.graphs import Clique, PlantedSet
from sos.planted.model import Instance
from sos.planted.parameters import require_count, require_degree
from sos.planted.samples import SpikedSamples
from sos.planted.sparse import BooleanSparsePca, WignerPca
from sos.planted.tensors import BooleanTensorPca, SphericalTensorPca, TensorPca, multilinear_part
from sos.problems.parts import on_signs

if TYPE_CHECKING:
    from sos import PseudoExpectation

MomentTable = dict[tuple[int, ...], Rational]  # by the monomial's factors, numbered from 0


@dataclass(frozen=True)
class _Law:
    """A planted law, reduced to what its moments need. A coordinate of x is 0 or +-sqrt(square)."""

    characters: CharacterTables
    in_support: Callable[[int], Rational]  # the probability that u given coordinates are all non-zero
    signed: bool = True
    square: Rational = ONE
    keep: Rational = ONE


def calibrated_moments(
    instance: Instance, degree: int, instance_degree: int, *, slack: Any = None, by_vertices: bool = False
) -> dict[str, Fraction]:
    """The pseudo-calibrated moment of each monomial, exactly and before dividing by that of "1"."""
    moments = _moments(instance, degree, instance_degree, slack, by_vertices)
    return {_text(factors): to_fraction(value) for factors, value in moments.items()}


def pseudo_calibrate(
    instance: Instance,
    degree: int,
    instance_degree: int,
    *,
    slack: Any = None,
    by_vertices: bool = False,
    norm: bool = True,
) -> PseudoExpectation:
    """A candidate pseudo-expectation for the instance's program. Call its `verify` before relying on it.

    The Boolean tensor's candidate is for x in {+-1}^n, which is sqrt(n) times the program's unit vector.

    Args:
        slack: Potechin and Rajendran's Delta, for their planted laws of tensors and samples. These have
            independent coordinates, so the norm constraint holds only on average.
        by_vertices: for cliques, keep the characters that, with the monomial, touch at most
            `instance_degree` vertices. Only then do the non-edge constraints hold.
        norm: if false, the program leaves out its constraint on sum x^2.
    """
    moments = _moments(instance, degree, instance_degree, slack, by_vertices)
    return _candidate(instance, degree, moments, isinstance(instance.model, BooleanTensorPca), norm)


def transfer(instance: Instance, boolean: BitModel, degree: int, instance_degree: int) -> PseudoExpectation:
    """The candidate of a Gaussian instance's signs under a Boolean model (Hopkins et al., Appendix C).

    On average over null instances, each sign stands for sqrt(2 / pi) standard deviations of its coefficient.
    """
    model = instance.model
    tensors = isinstance(model, TensorPca) and isinstance(boolean, BooleanTensorPca)
    matrices = isinstance(model, WignerPca) and isinstance(boolean, BooleanSparsePca)
    if not (tensors or matrices) or any(
        getattr(model, name) != getattr(boolean, name) for name in ("n", "order" if tensors else "k")
    ):
        raise InputError(
            "The transfer takes a Gaussian tensor and a BooleanTensorPca of the same n and order, "
            "or a Wigner matrix and a BooleanSparsePca of the same n and k."
        )
    signs = boolean.assemble(multilinear_part(instance.data, subsets(model.n, boolean.order)) >= 0)
    moments = _moments(Instance(boolean, signs), degree, instance_degree, None, False)
    return _candidate(instance, degree, moments, tensors, True)


def _text(factors: tuple[int, ...]) -> str:
    return monomial_text(tuple(f"x{i + 1}" for i in factors))


def _candidate(
    instance: Instance, degree: int, moments: MomentTable, cube: bool, norm: bool
) -> PseudoExpectation:
    problem: Problem = instance.problem
    if cube:
        problem = problem.replace(constraints=on_signs(problem.variables))
    elif not norm:
        if isinstance(instance.model, PlantedSet):
            raise InputError("A graph's program has no norm constraint to leave out. Keep norm=True.")
        problem = problem.replace(constraints=problem.constraints[:-1])
    if degree < problem.least_degree:
        raise InputError(f"The degree {degree} does not cover the program. Use {problem.least_degree}.")
    if moments[()] == 0:
        raise InputError("The calibrated moment of 1 is 0 on this instance. Use another instance degree.")
    scaled = {_text(factors): value / moments[()] for factors, value in moments.items()}
    return sos.PseudoExpectation.from_moments(problem, degree, scaled)


def _moments(instance: Instance, degree: int, size: int, slack: Any, by_vertices: bool) -> MomentTable:
    model, degree, size = instance.model, require_degree(degree), require_count(size, "The instance degree")
    require_steps(comb(model.n + degree, degree) * 20 + int(model.entries()) * size * size)
    if by_vertices and not isinstance(model, Clique):
        raise InputError("Only the clique model can count degree by vertices. Leave that option out.")
    if slack is not None and not (
        isinstance(model, TensorPca | SpikedSamples) and 0 < to_rational(slack) <= 1
    ):
        raise InputError("A slack is above 0 and at most 1, and only for Gaussian tensors and for samples.")
    if isinstance(model, Clique) and by_vertices:
        moment = _clique_moment(model, instance.data, degree, size)
    else:
        moment = _moment(_law(model, instance.data, size, slack), degree)
    monomials = (combinations_with_replacement(range(model.n), length) for length in range(degree + 1))
    return {factors: moment(factors) for group in monomials for factors in group}


def _law(model: Any, data: np.ndarray, size: int, slack: Any) -> _Law:
    def in_set(u: int) -> Rational:
        return Rational(perm(model.k, u), perm(model.n, u)) if u <= model.k else ZERO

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
        "sparse-pca and tensor-pca, whose spherical variant needs a slack."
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


def _clique_moment(
    model: Clique, graph: np.ndarray, degree: int, vertices: int
) -> Callable[[tuple[int, ...]], Rational]:
    """The characters inside a set U add up to 2^C(|U|, 2) if U is a clique, and else to 0.

    So by inclusion and exclusion each small clique has a weight, and x^a collects those that contain a.
    """
    import networkx as nx

    n, k, most = model.n, model.k, min(vertices, model.k)
    weights = [
        2 ** comb(u, 2)
        * sum(
            (-1) ** (s - u) * comb(n - u, s - u) * Rational(perm(k, s), perm(n, s))
            for s in range(u, most + 1)
        )
        for u in range(most + 1)
    ]
    sums: dict[tuple[int, ...], Rational] = defaultdict(Rational, {(): weights[0]})
    cliques = takewhile(lambda clique: len(clique) <= most, nx.enumerate_all_cliques(nx.Graph(graph)))
    for steps, clique in enumerate(cliques):
        require_steps(steps << len(clique))
        for length in range(min(degree, len(clique)) + 1):
            for points in combinations(sorted(clique), length):
                sums[points] += weights[len(clique)]
    return lambda factors: sums.get(tuple(sorted(set(factors))), ZERO)
