"""A problem's permutation symmetry: checked exactly, and acting on monomials and on cells."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.polynomial import shorten
from sos.budget import checkpoint
from sos.errors import InputError


@dataclass(frozen=True, eq=False)
class Permutation:
    variables: np.ndarray  # the image of each variable, counted from 1; entry 0 is 0
    constraints: list[int]  # the image of each constraint, up to a factor

    def apply(self, monomials: np.ndarray) -> np.ndarray:
        return np.sort(self.variables[monomials], axis=1)


def generators(problem: Problem) -> list[Permutation]:
    """The problem's generators, or an error that says which one fails to preserve what."""
    if not problem.symmetry or problem.has_matrices:
        return []
    numbers = {name: i for i, name in enumerate(problem.variables, 1)}
    forms = [_form(item) for item in problem.system]
    copies: dict[object, list[int]] = {}
    for number, form in enumerate(forms):
        copies.setdefault(form, []).append(number)
    found = []
    for place, moves in enumerate(problem.symmetry):
        name = f"Generator {place} of 'symmetry', {shorten(str(moves))},"
        if _renamed(problem.cost, moves).terms != problem.cost.terms:
            raise InputError(f"{name} changes the objective. Correct or remove it.")
        images = []
        for number, item in enumerate(problem.system):
            image = item.mapped(partial(_renamed, moves=moves))
            if (targets := copies.get(_form(image))) is None:
                raise InputError(
                    f"{name} turns the constraint {shorten(str(item))} into {shorten(str(image))}, "
                    "which the problem lacks. Correct or remove it."
                )
            images.append(targets[copies[forms[number]].index(number) % len(targets)])
        variables = [0, *(numbers[moves.get(name, name)] for name in problem.variables)]
        found.append(Permutation(np.array(variables, np.int32), images))
    return found


def _renamed(polynomial: Polynomial, moves: dict[str, str]) -> Polynomial:
    terms = polynomial.terms.items()
    return Polynomial({tuple(sorted([moves.get(name, name) for name in key])): value for key, value in terms})


def _form(item: Constraint) -> object:
    """The same for all multiples of an equality, and for all positive multiples of an inequality."""
    polynomial, is_equality = item.polynomial, item.is_equality
    if not polynomial.terms:
        return is_equality
    lead = polynomial.terms[max(polynomial.terms)]
    scale = lead if is_equality else abs(lead)
    return (
        is_equality,
        item.is_mean,
        frozenset((key, value / scale) for key, value in polynomial.terms.items()),
    )


def classes(count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Label 0..count-1 so that left[k] and right[k] agree. Labels count from 0, in order of appearance."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.csr_array((np.ones(len(left), bool), (left, right)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def orbits(count: int, permutations: list[np.ndarray]) -> np.ndarray:
    return classes(count, np.tile(np.arange(count), len(permutations)), np.concatenate(permutations))


def cell_orbits(permutations: list[np.ndarray], count: int, size: int) -> np.ndarray:
    """Label the (count, size, size) cells of blocks by orbit. The permutations act on all count * size rows.

    One row of each orbit of rows is labelled freely and carried to the others. Labels are then merged,
    a few rows' worth at a time, until every permutation preserves them.
    """
    labels = np.empty((count * size, size), np.int32)
    columns = [permutation.reshape(count, size) % size for permutation in permutations]
    reached, total = np.zeros(count * size, bool), 0
    for root in range(count * size):
        if reached[root]:
            continue
        labels[root], reached[root], queue = total + np.arange(size), True, [root]
        total += size
        for row in queue:
            for permutation, moved in zip(permutations, columns, strict=True):
                if not reached[image := permutation[row]]:
                    labels[image, moved[row // size]], reached[image] = labels[row], True
                    queue.append(image)
    cells, step = labels.reshape(count, size, size), max(1, size // 48)
    while True:
        left, right = [], []
        for permutation, moved in zip(permutations, columns, strict=True):
            for block, target in enumerate(permutation[::size] // size):
                checkpoint("the orbits of the cells")
                own, image = (
                    cells[block, ::step],
                    cells[target, moved[block, ::step]].take(moved[block], axis=1),
                )
                differ = own != image
                left.append(own[differ])
                right.append(image[differ])
        if any(map(len, left)):
            merged = classes(total, np.concatenate(left), np.concatenate(right))
            cells, total = merged[cells], int(merged.max()) + 1
        elif step == 1:
            return cells
        step = 1
