"""Bounds and refutations: target = sum of squares, some times inequalities, + multiples of equalities.

At a solution the right side is not negative, so neither is the target. The checker builds the target
from the claim, and compares every coefficient of the two sides.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, combinations_with_replacement

import numpy as np
from flint import fmpq_mat

from sos.algebra import Polynomial, Problem, Rational, to_fraction
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate, Claim, Denominator, ExactMatrix, Identity, SparseMatrix, Square
from sos.certificate.limits import (
    arithmetic,
    clear_denominators,
    common_bits,
    height,
    require_numbers,
    spend,
)
from sos.check.grams import Stack, stacks
from sos.check.monomials import classes, keys, require_room
from sos.check.psd import first_indefinite
from sos.check.rules import Rules, TermArrays, concatenate, spans
from sos.check.sparse import sparse_is_psd
from sos.check.verdict import Rejected, number_text

NO_CONSTRAINT = -1  # the owner of terms that are multiplied by nothing


def check_identity(certificate: Certificate, proof: Identity) -> None:
    problem = certificate.problem
    _check_kinds_and_degrees(certificate, proof)
    if certificate.denominator:
        _check_denominator(certificate, certificate.denominator)
    grouped = stacks([square.gram for square in proof.squares])
    for numbers, stack in grouped:
        if (k := stack.first_asymmetric()) is not None:
            raise Rejected("symmetry", f"the Gram matrix of square {numbers[k]} is not symmetric")

    rules = Rules(problem, proof.reduced)
    excess = discrepancy(rules, certificate, proof)
    if len(excess.values):
        raise Rejected(
            "identity",
            f"in the coefficient of {rules.text(excess.monomials[:, 0])}, the proof's terms differ from the "
            f"target by {number_text(excess.values[0])}",
        )

    for numbers, stack in grouped:
        if (k := first_indefinite(stack)) is not None:
            raise _indefinite(numbers[k])
    for number, square in enumerate(proof.squares):
        if isinstance(square.gram, SparseMatrix) and not sparse_is_psd(square.gram):
            raise _indefinite(number)


def _check_denominator(certificate: Certificate, given: Denominator) -> None:
    problem = certificate.problem.replace(minimize=certificate.problem.denominator)
    claim = Claim("lower_bound", to_fraction(given.least))
    try:
        check_identity(Certificate(problem, certificate.degree, claim, given.proof), given.proof)
    except Rejected as failure:
        raise Rejected("denominator", failure.detail) from None


def _indefinite(number: int) -> Rejected:
    return Rejected("positivity", f"the Gram matrix of square {number} is not positive semidefinite")


def target(certificate: Certificate) -> list[Polynomial]:
    """The target's addends: f - value when minimising, value - f when maximising, -1 for a refutation.

    For a quotient, f is the numerator, and the value is multiplied by the denominator.
    """
    if certificate.claim.kind == "infeasible":
        return [Polynomial.constant(-1)]
    value = Polynomial.constant(certificate.claim.value) * (certificate.problem.denominator or 1)
    return [certificate.problem.cost, value if certificate.claim.kind == "upper_bound" else -value]


def discrepancy(rules: Rules, certificate: Certificate, proof: Identity) -> TermArrays:
    """The normal form of the proof's terms minus the target."""
    goal = rules.terms(target(certificate))
    negated = TermArrays(goal.monomials, -goal.values, goal.owners)
    return collect(rules, right_side(rules, certificate.problem, proof), negated)


def _check_kinds_and_degrees(certificate: Certificate, proof: Identity) -> None:
    """Degrees are measured term by term, before any cancellation or rewriting."""
    system, limit = certificate.problem.system, certificate.degree
    degree_of = cache(lambda number: system[number].degree)
    objective = certificate.problem.objective
    if certificate.claim.value is not None and objective is not None and (degree := objective.degree) > limit:
        raise Rejected("degree", f"the objective has degree {degree}, above the stated {limit}")
    for number, square in enumerate(proof.squares):
        degree = 2 * max(map(len, chain.from_iterable([part.terms for part in square.basis])), default=0)
        if square.constraint is not None:
            if system[square.constraint].is_equality:
                raise Rejected("constraint", f"square {number} needs an inequality, but names an equality")
            if degree and system[square.constraint].is_mean:
                raise Rejected("constraint", f"square {number} is on a mean, so its basis must be constant")
            degree += degree_of(square.constraint)
        if degree > limit and len(square.basis):
            raise Rejected("degree", f"square {number} has degree {degree}, above the stated {limit}")
    for number, multiplier in proof.multipliers.items():
        if not system[number].is_equality:
            raise Rejected(
                "constraint", f"constraint {number} is an inequality, so only a square may multiply it"
            )
        if multiplier.degree and system[number].is_mean:
            raise Rejected(
                "constraint", f"constraint {number} is on a mean, so its multiplier must be constant"
            )
        if multiplier and (degree := multiplier.degree + system[number].polynomial.degree) > limit:
            raise Rejected(
                "degree", f"the multiple of constraint {number} has degree {degree}, above the stated {limit}"
            )


def right_side(rules: Rules, problem: Problem, proof: Identity) -> TermArrays:
    """The terms of the squares and multipliers, each multiplied by its constraint."""
    multipliers = rules.terms(list(proof.multipliers.values()))
    owners = np.array(list(proof.multipliers), np.int64)[multipliers.owners]
    squares, polynomials = by_entries(problem, proof.squares)
    weights = concatenate(
        [TermArrays(multipliers.monomials, multipliers.values, owners), *_expand(rules, squares)]
    )
    free, tied = (
        weights.select(weights.owners == NO_CONSTRAINT),
        weights.select(weights.owners != NO_CONSTRAINT),
    )

    numbers, places = np.unique(tied.owners, return_inverse=True)
    factors = rules.terms([polynomials[number] for number in numbers])
    counts = np.bincount(factors.owners, minlength=len(numbers))
    total = int(counts[places].sum())
    bits = height(tied.values) + height(factors.values)
    require_numbers(total, bits, arithmetic(total, bits))
    require_room(total, len(tied.monomials) + len(factors.monomials))
    left, right = spans((np.cumsum(counts) - counts)[places], counts[places])
    monomials = np.vstack([tied.monomials[:, left], factors.monomials[:, right]])
    return concatenate(
        [free, TermArrays(monomials, tied.values[left] * factors.values[right], tied.owners[left])]
    )


def by_entries(problem: Problem, squares: Sequence[Square]) -> tuple[list[Square], list[Polynomial]]:
    """Split each square on a matrix into one symmetric form for each entry, numbered as a constraint."""
    forms, polynomials = [], [item.polynomial for item in problem.system]
    for square in squares:
        if square.components is None or square.constraint is None:
            forms.append(square)
            continue
        matrix, parts, gram = (
            problem.system[square.constraint].rows,
            np.array(square.components),
            square.gram.dense(),
        )
        counts = Counter(square.components).values()
        formed = max(4 * gram.size**2, len(counts) * sum(count**2 for count in counts))
        require_numbers(formed, bits := gram.scale.height_bits(), arithmetic(formed, bits))
        cells = gram.to_rationals()
        for a, b in combinations_with_replacement(sorted(set(square.components)), 2):
            spend(100_000)
            if matrix[a][b]:
                rows = np.flatnonzero((parts == a) | (parts == b))
                own = np.where(
                    np.add.outer(parts[rows], parts[rows]) == a + b, cells[np.ix_(rows, rows)], ZERO
                )
                basis = [square.basis[row] for row in rows.tolist()]
                forms.append(Square(basis, ExactMatrix.from_rationals(own), len(polynomials)))
                polynomials.append(matrix[a][b])
    return forms, polynomials


def collect(rules: Rules, *parts: TermArrays) -> TermArrays:
    """The normal form of the sum of all terms, without those that cancel."""
    terms = concatenate(list(parts))
    spend(arithmetic(len(terms.values), common_bits(terms.values) // 2))
    monomials, alive = rules.product(terms.monomials)
    examples, labels = classes(keys(monomials, rules.base))
    totals = np.full(len(examples), ZERO, object)
    np.add.at(totals, labels[alive], terms.values[alive])
    return TermArrays(monomials[:, examples], totals, np.zeros_like(examples)).select(np.flatnonzero(totals))


def _expand(rules: Rules, squares: Sequence[Square]) -> list[TermArrays]:
    """The terms of basis' * gram * basis for symmetric Gram matrices, owned by the squares' constraints."""
    ready = list(map(has_monomial_basis, squares))
    require_numbers(sum(_words(square) for square, done in zip(squares, ready, strict=True) if not done), 0)
    squares = [square if done else on_monomials(square) for square, done in zip(squares, ready, strict=True)]
    basis = rules.encode([monomial for square in squares for part in square.basis for monomial in part.terms])
    sizes = np.array([len(square.basis) for square in squares], np.int64)
    owners = np.array(
        [NO_CONSTRAINT if part.constraint is None else part.constraint for part in squares], int
    )
    starts, parts = np.cumsum(sizes) - sizes, []
    for numbers, stack in stacks([square.gram for square in squares]):
        size = stack.integers.shape[1]
        require_room(len(numbers) * size * (size + 1) // 2, 2 * len(basis))
        bases = basis[:, starts[numbers, None] + np.arange(size)]  # (width, squares, size)
        parts += [
            _listed_terms(stack, bases, owners[numbers]),
            _integer_terms(rules, stack, bases, owners[numbers]),
        ]
    for square, start, owner in zip(squares, starts, owners, strict=True):
        if isinstance(gram := square.gram, SparseMatrix):
            require_room(len(gram.rows), 2 * len(basis))
            monomials = np.vstack(
                [basis[:, start + gram.rows.astype(int)], basis[:, start + gram.columns.astype(int)]]
            )
            values = np.where(gram.rows == gram.columns, gram.values, gram.values + gram.values)
            parts.append(TermArrays(monomials, values, np.full(len(values), owner)))
    return parts


def _listed_terms(stack: Stack, bases: np.ndarray, owners: np.ndarray) -> TermArrays:
    upper = stack.rows <= stack.columns
    k, i, j, values = stack.owners[upper], stack.rows[upper], stack.columns[upper], stack.values[upper]
    values[i < j] += values[i < j]
    return TermArrays(np.vstack([bases[:, k, i], bases[:, k, j]]), values, owners[k])


def _integer_terms(rules: Rules, stack: Stack, bases: np.ndarray, owners: np.ndarray) -> TermArrays:
    """Add up the integers of each square by monomial, and only then turn to rationals."""
    width, count, size = bases.shape
    upper = np.tri(size, dtype=bool).T
    i, j = np.nonzero(upper)
    shape = width, count * len(i)
    monomials, alive = rules.product(
        bases.take(i, axis=2).reshape(shape), bases.take(j, axis=2).reshape(shape)
    )
    examples, labels = classes(keys(monomials, rules.base))
    if count > 1:
        examples, labels = classes(labels + len(examples) * np.repeat(np.arange(count), len(i)))
    # Halves of 32 bits cannot overflow: a square has fewer than 2^28 cells.
    integers = stack.integers.reshape(count, -1).take(i * size + j, axis=1).ravel()
    copies = alive * np.tile((i < j) + np.int8(1), count)
    high, low = np.zeros((2, len(examples)), np.int64)
    np.add.at(high, labels, (integers >> 32) * copies)
    np.add.at(low, labels, (integers & 0xFFFFFFFF) * copies)
    high, low = high + (low >> 32), low & 0xFFFFFFFF
    kept = np.flatnonzero(high | low)
    require_numbers(len(kept), bits := height(stack.scales), len(kept) * (800 + bits))
    totals, k = (high[kept].astype(object) << 32) + low[kept].astype(object), examples[kept] // len(i)
    return TermArrays(monomials[:, examples[kept]], stack.scales[k] * totals, owners[k])


def has_monomial_basis(square: Square) -> bool:
    return all(len(terms := part.terms) == 1 and ONE in terms.values() for part in square.basis)


def _words(square: Square) -> int:
    """About the room that the square takes on monomials."""
    tables, gram = [part.terms for part in square.basis], square.gram.dense()
    bits = 2 * height(chain.from_iterable(map(dict.values, tables))) + height(gram.values)
    return len(set().union(*tables)) ** 2 * (4 + (bits + gram.scale.height_bits()) // 256)


def on_monomials(square: Square) -> Square:
    """The same square on distinct monomials v: if basis = B v, its Gram matrix is B' gram B."""
    tables = [part.terms for part in square.basis]
    coefficients: list[Rational] = list(chain.from_iterable(map(dict.values, tables)))
    places = {monomial: k for k, monomial in enumerate(dict.fromkeys(chain.from_iterable(tables)))}
    size, gram, cells = len(tables), square.gram.dense(), max(len(tables), len(places)) ** 2
    numerators, denominator = clear_denominators([gram.scale, *gram.values, *coefficients], cells)
    bits = 3 * max(denominator, *map(abs, numerators)).bit_length()
    require_numbers(4 * cells, bits, 5 * arithmetic(cells, bits))
    change = fmpq_mat(size, len(places))
    for row, table in enumerate(tables):
        for monomial, value in table.items():
            change[row, places[monomial]] = value
    product = change.transpose() * fmpq_mat(size, size, gram.to_rationals().ravel().tolist()) * change
    entries = np.fromiter(product.entries(), object).reshape(len(places), len(places))
    basis = [Polynomial({monomial: ONE}) for monomial in places]
    return Square(basis, ExactMatrix.from_rationals(entries), square.constraint)
