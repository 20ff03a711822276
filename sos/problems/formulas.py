"""Constraint satisfaction on signs. A variable is true at +1 and false at -1."""

import inspect
import operator
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from sos.algebra import Constraint, Monomial, Polynomial, Problem, Rational, to_rational
from sos.algebra.numbers import ONE, ZERO
from sos.algebra.polynomial import Coefficients
from sos.errors import InputError, LimitError
from sos.problems.parts import numbered, on_signs, require_terms, without_zeros

MAX_WIDTH = 16  # a clause of width w has 2^w terms and needs a relaxation of degree w
_HALF = ONE / 2

IntRows = Iterable[Iterable[int]]


def xor(clauses: IntRows, parities: Iterable[int], n: int | None = None) -> Problem:
    """x^2 = 1; claims: the product over each row of indices (from 0) equals its parity, +1 or -1."""
    x, equations = _parity_equations(clauses, parities, n)
    claims = [Polynomial({monomial: ONE}) == parity for monomial, parity in equations]
    return Problem(constraints=on_signs(x), claims=claims, variables=x)


def max_xor(clauses: IntRows, parities: Iterable[int], n: int | None = None) -> Problem:
    """x^2 = 1; maximise how many of the equations of `xor` hold."""
    x, equations = _parity_equations(clauses, parities, n)
    terms: Coefficients = {(): _HALF * len(equations)}
    for monomial, parity in equations:
        terms[monomial] = terms.get(monomial, ZERO) + _HALF * parity
    return Problem(maximize=without_zeros(terms), constraints=on_signs(x), variables=x)


def csp(
    predicate: Any,
    scopes: IntRows,
    signs: IntRows | None = None,
    targets: Iterable[int] | None = None,
    n: int | None = None,
) -> Problem:
    """x^2 = 1; maximise the sum of (1 + b P(x_S * z)) / 2: how many constraints P(x_S * z) = b hold.

    Args:
        predicate: a function of k signs, or of their tuple, or a truth table in the order of
            `itertools.product((-1, 1), repeat=k)`. True is +1; false is 0 or -1.
        scopes: the rows S of k indices from 0, which may repeat.
        signs: the rows z, by default +1.
        targets: the values b, by default +1.
    """
    rows = _integer_rows(scopes)
    x = _indexed_variables(rows, n)
    arity = len(rows[0]) if rows else 0
    flips = [[1] * arity] * len(rows) if signs is None else [_signs(row, arity, "signs") for row in signs]
    if len(flips) != len(rows) or any(len(row) != arity for row in rows):
        raise InputError("Every scope must have the same length, and one row of signs.")
    wanted = [1] * len(rows) if targets is None else _signs(targets, len(rows), "targets")
    spectrum = _fourier(predicate, arity) if rows else []
    require_terms(len(spectrum) * len(rows), "The constraints")
    terms: Coefficients = {(): _HALF * len(rows)}
    for row, flip, target in zip(rows, flips, wanted, strict=True):
        for places, value in spectrum:
            monomial = _product_on_signs(x[row[i]] for i in places)
            terms[monomial] = terms.get(monomial, ZERO) + value * _HALF * (
                target * prod(flip[i] for i in places)
            )
    return Problem(maximize=without_zeros(terms), constraints=on_signs(x), variables=x)


def sat(clauses: IntRows, n: int | None = None, *, xors: IntRows = ()) -> Problem:
    """x^2 = 1; claims: each clause's "violated" indicator is 0.

    Clauses hold DIMACS literals: 3 is x3 and -3 its negation. A row of `xors` has an odd number of true ones.
    """
    x, (violated,), odd = _indicators([clauses], xors, n)
    return Problem(constraints=on_signs(x), claims=_never(violated + odd), variables=x)


def maxsat(
    clauses: IntRows,
    weights: Iterable[Any] | None = None,
    hard: IntRows = (),
    n: int | None = None,
    *,
    xors: IntRows = (),
) -> Problem:
    """x^2 = 1; `hard` clauses as in `sat`; maximise the weight of the satisfied `clauses`, then `xors`."""
    x, (soft, required), odd = _indicators([clauses, hard], xors, n)
    soft += odd
    worth = [ONE] * len(soft) if weights is None else [to_rational(weight) for weight in weights]
    if len(worth) != len(soft):
        raise InputError(f"There are {len(worth)} weights for {len(soft)} soft clauses. Give one for each.")
    terms: Coefficients = {(): sum(worth, ZERO)}
    for weight, violated in zip(worth, soft, strict=True):
        for monomial, value in violated.items():
            terms[monomial] = terms.get(monomial, ZERO) - weight * value
    return Problem(
        maximize=without_zeros(terms), constraints=on_signs(x), claims=_never(required), variables=x
    )


def _never(indicators: list[Coefficients]) -> list[Constraint]:
    return [Constraint(Polynomial(terms), "==") for terms in indicators]


def _indicators(
    groups: list[IntRows], xors: IntRows, n: int | None
) -> tuple[list[str], list[list[Coefficients]], list[Coefficients]]:
    """The variables and the "violated" indicators of each group of clauses and of the XOR clauses."""
    clauses, odd = [_integer_rows(group) for group in groups], _integer_rows(xors)
    ordinary = [row for group in clauses for row in group]
    if any(0 in row for row in ordinary + odd):
        raise InputError("0 is not a literal. Number variables from 1, and write -3 for the negation of x3.")
    x = _indexed_variables([[abs(literal) - 1 for literal in row] for row in ordinary + odd], n)
    widths = [len(set(row)) for row in ordinary]
    _require_width(max(widths, default=0))
    require_terms(sum(2**width for width in widths), "The clauses")
    return x, [[_all_false(row, x) for row in group] for group in clauses], [_even(row, x) for row in odd]


def _all_false(clause: list[int], x: list[str]) -> Coefficients:
    """The product of (1 - l) / 2 over the distinct literals l."""
    literals = set(clause)
    if any(-literal in literals for literal in literals):
        return {}
    terms: Coefficients = {(): _HALF ** len(literals)}
    for name, literal in sorted((x[abs(literal) - 1], literal) for literal in literals):
        terms |= {(*monomial, name): -value if literal > 0 else value for monomial, value in terms.items()}
    return terms


def _even(clause: list[int], x: list[str]) -> Coefficients:
    """(1 + the product of -l) / 2, which is 1 when an even number of the literals l are true."""
    sign = prod(-1 if literal > 0 else 1 for literal in clause)
    monomial = _product_on_signs(x[abs(literal) - 1] for literal in clause)
    return Polynomial.from_terms([((), _HALF), (monomial, _HALF * sign)]).terms


def _product_on_signs(names: Iterable[str]) -> Monomial:
    odd: set[str] = set()
    for name in names:
        odd ^= {name}
    return tuple(sorted(odd))


def _parity_equations(
    clauses: IntRows, parities: Iterable[int], n: int | None
) -> tuple[list[str], list[tuple[Monomial, int]]]:
    rows = _integer_rows(clauses)
    x = _indexed_variables(rows, n)
    monomials = [_product_on_signs(x[i] for i in row) for row in rows]
    return x, list(zip(monomials, _signs(parities, len(rows), "parities"), strict=True))


def walsh(values: np.ndarray) -> np.ndarray:
    """Entry S is the sum of values[z] z^S, where index 0 of an axis stands for z = -1, or for i not in S."""
    for axis in range(values.ndim):
        false, true = values.take(0, axis), values.take(1, axis)
        values = np.stack([true + false, true - false], axis)
    return values


def _fourier(predicate: Any, arity: int) -> list[tuple[list[int], Rational]]:
    """The non-zero coefficients of P as a multilinear polynomial, each with the places of its factors."""
    _require_width(arity)
    table = _truth_table(predicate, arity)
    if len(table) != 2**arity or any(value not in (1, 0, -1) for value in table):
        raise InputError(
            f"The predicate must give true or false (+1 or -1) at each of the {2**arity} points."
        )
    values = walsh(np.array([1 if value == 1 else -1 for value in table]).reshape((2,) * arity))
    return [
        (np.flatnonzero(index).tolist(), Rational(int(value), 2**arity))
        for index, value in np.ndenumerate(values)
        if value
    ]


def _truth_table(predicate: Any, arity: int) -> list[Any]:
    points = list(product((-1, 1), repeat=arity))
    if isinstance(predicate, Mapping):
        return [predicate.get(point) for point in points]
    if not callable(predicate):
        return np.ravel(predicate).tolist()
    try:
        parameters = inspect.signature(predicate).parameters.values()
    except ValueError:  # built-ins such as max have no signature, and take a sequence
        return [predicate(point) for point in points]
    required = sum(item.default is item.empty and item.kind < item.VAR_POSITIONAL for item in parameters)
    return [predicate(*point) if required != 1 or arity == 1 else predicate(point) for point in points]


def _require_width(width: int) -> None:
    if width > MAX_WIDTH:
        raise LimitError(
            f"A clause on {width} variables has 2^{width} terms; the limit is {MAX_WIDTH} variables. "
            "Split it into shorter clauses with new variables."
        )


def _integer_rows(rows: IntRows) -> list[list[int]]:
    try:
        return [list(map(operator.index, row)) for row in rows]
    except TypeError as error:
        raise InputError("Give the clauses as rows of whole numbers.") from error


def _indexed_variables(rows: Sequence[Sequence[int]], n: int | None) -> list[str]:
    used = {index for row in rows for index in row}
    needed = max(used, default=-1) + 1
    if min(used, default=0) < 0:
        raise InputError(f"The index {min(used)} is negative. Number the variables from 0.")
    if n is not None and n < needed:
        raise InputError(f"The clauses use {needed} variables, but n is {n}. Raise n or leave it out.")
    return numbered(needed if n is None else n)


def _signs(values: Iterable[Any], count: int, what: str) -> list[int]:
    listed = list(values)
    if len(listed) != count or any(value not in (1, -1) for value in listed):
        raise InputError(f"The {what} must be {count} values, each +1 or -1. For bits b, pass (-1)**b.")
    return [int(value) for value in listed]
