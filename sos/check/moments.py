"""Pseudo-expectations. The checker builds every matrix and every equation from the problem.

With rewrite rules, E[p] is defined as E[normal form of p]. That kills the rules' multiples, and since
rewriting never raises degree, it is enough to test the other conditions on normal monomials.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem, Rational, to_rational
from sos.algebra.numbers import ONE
from sos.certificate import Certificate, Moments
from sos.certificate.limits import (
    MAX_WORK,
    clear_denominators,
    require_numbers,
    require_size,
    require_within,
    spend,
)
from sos.check.kernel import narrowed
from sos.check.linear_map import LinearMap
from sos.check.monomials import classes, keys, require_room
from sos.check.parities import Parities, has_few_cells
from sos.check.psd import integers_are_psd
from sos.check.rules import Rules
from sos.check.verdict import Rejected, number_text


def check_moments(certificate: Certificate, proof: Moments) -> None:
    conditions = Conditions(certificate.problem, certificate.degree, proof.reduced)
    expectation = LinearMap(conditions.rules, certificate.degree, proof)
    if (mass := expectation(Polynomial.constant(1))) != 1:
        raise Rejected("normalisation", f"E[1] is {number_text(mass)}, not 1")
    if certificate.problem.objective is not None:
        cost, below = expectation(certificate.problem.cost), certificate.problem.denominator
        check_value(certificate, cost, expectation(below) if below else ONE)
    if certificate.problem.is_plain and has_few_cells(expectation):
        parities = Parities(expectation)
        conditions.check_equalities(expectation, parities.cofactors)
        outcomes = ((number, parities.is_positive(item.polynomial)) for number, item in conditions.weights())
    else:
        conditions.require_affordable(1)
        conditions.check_equalities(expectation, expectation.support.cofactors)
        outcomes = (
            (number, integers_are_psd(matrix)) for number, _, matrix in conditions.matrices(expectation)
        )
    for number, is_positive in outcomes:
        if not is_positive:
            raise Rejected("positivity", f"{matrix_name(number)} is not positive semidefinite")


def check_value(certificate: Certificate, cost: Rational, denominator: Rational = ONE) -> None:
    """From the means of the cost and of its denominator."""
    if denominator <= 0:
        raise Rejected("denominator", f"its mean is {number_text(denominator)}, which is not positive")
    claimed, value = (
        certificate.claim.value,
        (-cost if certificate.problem.sense == "maximize" else cost) / denominator,
    )
    if claimed is not None and value != to_rational(claimed):
        raise Rejected("value", f"the objective's value is {number_text(value)}, not {number_text(claimed)}")


def matrix_name(number: int | None) -> str:
    return "the moment matrix" if number is None else f"the localising matrix of constraint {number}"


class Conditions:
    """The equations and matrices that a problem imposes on linear functionals at one degree."""

    def __init__(self, problem: Problem, degree: int, reduced: bool) -> None:
        self.problem, self.degree, self.rules = problem, int(degree), Rules(problem, reduced)
        self._cells: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        highest = max(polynomial.degree for polynomial in problem.polynomials)
        if highest > degree:
            raise Rejected(
                "degree", f"the problem has a polynomial of degree {highest}, above the stated {degree}"
            )

    def require_affordable(self, functionals: int) -> None:
        """Refuse at once if the conditions, each within its own limit, are too much work together."""
        width, variables = max(self.degree, 4), len(self.problem.variables)
        rows = {self.degree // 2: self._rows(self.degree // 2)}  # before any longer basis is built
        work = rows[self.degree // 2] ** 2
        for number, item in enumerate(self.problem.system):
            terms, room = sum(len(entry.terms) for entry in item.entries), self._room(item)
            if not item.is_equality:
                size = rows[room // 2] = self.rules.count(room // 2)
                require_size(len(item.rows) * size)
                work += (len(item.rows) * size) ** 2 + terms * width * min(
                    size**2, comb(variables + room, room)
                )
            elif terms and number not in self.rules.used:
                work += terms * width * self.rules.count(room)
        products = sum(half * size**2 for half, size in rows.items())
        require_within(products + functionals * work, MAX_WORK, "steps in all conditions on the moments")

    def _room(self, item: Constraint) -> int:
        """The degree of what may multiply a constraint. A condition on a mean takes only constants."""
        return 0 if item.is_mean else self.degree - item.degree

    def _rows(self, half: int) -> int:
        for degree in range(half + 1):  # one degree at a time, to refuse before memory is spent
            require_size(size := self.rules.count(degree))
        return size

    def check_equalities(
        self, functional: LinearMap, cofactors: Callable[[Polynomial, int], np.ndarray]
    ) -> None:
        for number, item in enumerate(self.problem.system):
            if item.is_equality and item.polynomial and number not in self.rules.used:
                monomials = cofactors(item.polynomial, self._room(item))
                if len(wrong := np.flatnonzero(functional.shifted(item.polynomial, monomials))):
                    name = self.rules.text(monomials[:, wrong[0]])
                    raise Rejected("equality", f"constraint {number} times {name} does not have the mean 0")

    def weights(self) -> list[tuple[int | None, Constraint]]:
        """1 for the moment matrix, then each inequality with its number."""
        numbered = enumerate(self.problem.system)
        return [
            (None, Polynomial.constant(1) >= 0),
            *((k, item) for k, item in numbered if not item.is_equality),
        ]

    def matrices(self, functional: LinearMap) -> Iterator[tuple[int | None, np.ndarray, np.ndarray]]:
        """Positive multiples of the moment matrix and of each inequality's localising matrix.

        Each comes with its constraint and the numbers of its rows. Rows that are left out are 0.
        """
        for number, item in self.weights():
            if item.matrix:
                yield number, *self._blocks(functional, item, self._room(item) // 2)
            else:
                yield number, *self._matrix(functional, item.polynomial, self._room(item) // 2)

    def _blocks(self, functional: LinearMap, item: Constraint, half: int) -> tuple[np.ndarray, np.ndarray]:
        """Block (a, b) localises entry (a, b). With integer coefficients, all blocks have one scale."""
        (products, labels, alive), count = self.cells(half), len(item.rows)
        common = clear_denominators([value for entry in item.entries for value in entry.coefficients])[1]
        require_numbers((count * len(labels)) ** 2, common.bit_length(), 100_000 * count**2)
        blocks = np.zeros((count, len(labels), count, len(labels)), object)
        for a, b in combinations_with_replacement(range(count), 2):
            if entry := item.rows[a][b]:
                blocks[a, :, b] = blocks[b, :, a] = np.where(
                    alive, functional.shifted(entry * common, products)[labels], 0
                )
        return np.arange(size := count * len(labels)), blocks.reshape(size, size)

    def _matrix(self, functional: LinearMap, weight: Polynomial, half: int) -> tuple[np.ndarray, np.ndarray]:
        size = self._rows(half)
        if not functional.support.is_sparse(weight, size):
            products, labels, alive = self.cells(half)
            is_plain = weight.terms == {(): 1}  # this spares turning the bulk into Python's integers
            values = functional.numerators(products) if is_plain else functional.shifted(weight, products)
            spend(10 * size**2, 16 * size**2)
            return np.arange(size), np.where(alive, values[labels], 0)
        i, j = functional.support.cells(weight, half)
        if not len(i):
            return i, np.zeros((0, 0), np.int8)
        basis = self.rules.basis(half)
        products, alive = self.rules.product(basis.take(i, axis=1), basis.take(j, axis=1))
        values = narrowed(functional.shifted(weight, products))
        kept = alive & (values != 0)
        rows = np.union1d(i[kept], j[kept])
        i, j = np.searchsorted(rows, i[kept]), np.searchsorted(rows, j[kept])
        spend(values.itemsize * len(rows) ** 2, (1 + values.itemsize) * len(rows) ** 2)
        matrix = np.zeros((len(rows), len(rows)), values.dtype)
        matrix[i, j] = matrix[j, i] = values[kept]
        return rows, matrix

    def cells(self, half: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the basis of degree `half`: the distinct products, each cell's, and which cells are not 0."""
        if half not in self._cells:
            size, basis = self._rows(half), self.rules.basis(half)
            require_room(size * (size + 1) // 2, 2 * half, 60)
            i, j = np.triu_indices(size)
            products, nonzero = self.rules.product(basis.take(i, axis=1), basis.take(j, axis=1))
            examples, numbers = classes(keys(products, self.rules.base))
            labels, alive = np.empty((size, size), np.int32), np.empty((size, size), bool)
            labels[i, j] = labels[j, i] = numbers
            alive[i, j] = alive[j, i] = nonzero
            self._cells[half] = products[:, examples], labels, alive
        return self._cells[half]
