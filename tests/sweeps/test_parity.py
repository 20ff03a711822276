"""The model of parity systems, against brute force and a second way to decide degree 4."""

from itertools import combinations, product

import numpy as np
import pytest

import sos
from sos.planted import Parity, distinguish, run_baseline


def propagation_refutes(system):
    """Whether degree 4 refutes the system, by sets and substitution.

    A known parity x^(S + T) = b makes the vectors of the rows S and T equal up to the sign b, and two such
    rows give a known parity. If that never ends in a contradiction, the classes of rows define a
    pseudo-expectation. A parity on one or two variables is substituted into the others.
    """
    equations = {
        (frozenset(scope), parity) for scope, parity in zip(*(part.tolist() for part in system), strict=True)
    }
    while short := _short_parities(equations):
        while short:
            variables, parity = min(short, key=lambda equation: len(equation[0]))
            if not variables:
                return True
            pivot = min(variables)
            equations = {(s ^ variables, b * parity) if pivot in s else (s, b) for s, b in equations | short}
            equations.discard((frozenset(), 1))
            short = {equation for equation in equations if len(equation[0]) <= 2}
    return False


def _short_parities(equations):
    """Derive parities on three or four variables until some shorter one follows, or nothing new does."""
    queue, seen = list(equations), set(equations)
    classes = {}  # each row's class, with signs
    for variables, parity in queue:
        for row in map(frozenset, combinations(variables, 2)):
            other = row ^ variables
            first, second = classes.setdefault(row, {row: 1}), classes.setdefault(other, {other: 1})
            flip = parity * first[row] * second[other]
            if first is second:
                if flip < 0:
                    return {(frozenset(), -1)}
                continue
            new = {(s ^ t, a * b * flip) for (s, a), (t, b) in product(first.items(), second.items())} - seen
            if short := {equation for equation in new if len(equation[0]) <= 2}:
                return short
            queue += new
            seen |= new
            first.update({t: b * flip for t, b in second.items()})
            classes.update(dict.fromkeys(second, first))
    return set()


@pytest.mark.parametrize("seed", range(12))
def test_elimination_agrees_with_brute_force(seed):
    instance = Parity(10, density=1).sample(seed)
    points = np.array(list(product((-1, 1), repeat=10)))
    solvable = (points[:, instance.data.scopes].prod(axis=2) == instance.data.parities).all(axis=1).any()
    assert run_baseline(instance, "elimination").statistic == solvable


def test_degree_4_agrees_with_propagation_around_the_threshold():
    verdicts = set()
    for seed, (n, density) in enumerate([(10, 1), (40, 1), (150, 1), (200, 1.1), (200, 1.25)] * 3):
        instance = Parity(n, density=density).sample(seed)
        verdicts.add(is_refuted := propagation_refutes(instance.data))
        assert distinguish(instance, degree=4).planted is (not is_refuted)
    assert verdicts == {True, False}


def test_every_set_of_variables_is_as_likely():
    scopes = Parity(5, density=2000).sample().data.scopes
    sets, counts = np.unique(scopes, axis=0, return_counts=True)
    assert sets.tolist() == list(map(list, combinations(range(5), 3))) and abs(counts - 1000).max() < 130


def test_a_sweep_decides_systems_whose_matrix_has_half_a_million_rows():
    result = sos.sweep("parity", 1000, 4, density=[1.1, 10], trials=1, jobs=1)
    statuses = {(row["density"], row["planted"]): row["status"] for row in result.rows}
    assert [key for key, status in statuses.items() if status != "not_refuted"] == [(10, False)]
    assert statuses[10, False] == "infeasible"
