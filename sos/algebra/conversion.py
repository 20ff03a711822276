"""Polynomials, objectives and constraints from whatever users give for them."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

import numpy as np

from sos.algebra.constraint import Constraint
from sos.algebra.grammar import parse_constraint, parse_constraints, parse_objective
from sos.algebra.matrices import Entry, from_entries
from sos.algebra.mean import Mean
from sos.algebra.names import shorten
from sos.algebra.parser import parse
from sos.algebra.polynomial import Polynomial, is_sympy
from sos.algebra.quotient import Quotient
from sos.errors import InputError


def to_polynomial(value: Any, declared: Container[str] | None = None) -> Polynomial:
    """A polynomial from a polynomial, its text, a sympy expression or a number."""
    if isinstance(value, Polynomial):
        return value
    if isinstance(value, str):
        return parse(value, declared)
    if isinstance(value, np.ndarray) and value.size == 1:
        return to_polynomial(value.item(), declared)
    if is_sympy(value):
        return to_polynomial(to_objective(value))
    if isinstance(value, Quotient | Mean):
        raise InputError(
            f"{shorten(repr(value))} is not a polynomial. Only an objective may divide by a polynomial, and "
            "only a constraint may have a mean."
        )
    if isinstance(value, Constraint | Iterable):
        raise InputError(
            f"{shorten(repr(value))} is not one polynomial. Give a single expression, such as a sum."
        )
    return Polynomial.constant(value)


def to_constraint(value: Any, declared: Container[str] | None = None) -> Constraint:
    """A constraint from a constraint, its text or a sympy relation."""
    if isinstance(value, Constraint):
        return value
    if isinstance(value, str):
        return parse_constraint(value, declared)
    if is_sympy(value):
        from sos.algebra.symbolic import constraint_from_sympy

        return constraint_from_sympy(value, Polynomial)
    if isinstance(value, bool | np.bool_):
        raise InputError(
            f"A constraint was already evaluated to {value}. With sympy write Eq(p, q), not p == q; "
            "for arrays, compare those made by sos.variables or sos.array. For x != y, use (x - y)^2 >= t."
        )
    raise InputError(
        f"{shorten(repr(value))} is not a constraint. Compare polynomials with ==, <= or >=, "
        'or give text such as "x^2 <= 1".'
    )


def flatten(constraints: Any) -> Iterator[Any]:
    if type(constraints).__name__ == "And" and is_sympy(constraints):
        yield from sorted(constraints.args, key=str)
    elif isinstance(constraints, np.ndarray) and any(isinstance(item, Entry) for item in constraints.flat):
        yield from_entries(constraints)
    elif isinstance(constraints, Iterable) and not isinstance(constraints, str | Polynomial):
        for item in constraints:
            yield from flatten(item)
    else:
        yield constraints


def to_constraints(values: Any, declared: Container[str] | None = None) -> tuple[Constraint, ...]:
    """From nested lists and arrays. The text of a range gives two."""
    found: list[Constraint] = []
    for item in flatten(values):
        if isinstance(item, str):
            found += parse_constraints(item, declared)
        else:
            found.append(to_constraint(item, declared))
    return tuple(found)


def to_objective(value: Any, declared: Container[str] | None = None) -> Polynomial | Quotient:
    if isinstance(value, str):
        return parse_objective(value, declared)
    if isinstance(value, np.ndarray) and value.size == 1:
        return to_objective(value.item(), declared)
    if is_sympy(value):
        from sos.algebra.symbolic import polynomial_from_sympy

        return polynomial_from_sympy(value, Polynomial)
    if isinstance(value, Quotient):
        return value
    return to_polynomial(value.inside if isinstance(value, Mean) else value, declared)
