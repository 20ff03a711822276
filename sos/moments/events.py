"""Events on signs, bits and ternary variables, and the polynomials that indicate them."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from sos.algebra import Constraint, Polynomial, Problem, Rational, to_constraint, to_polynomial, to_rational
from sos.algebra.polynomial import shorten
from sos.errors import InputError, LimitError
from sos.moments.given import require_declared
from sos.relaxation.domain import Kind
from sos.relaxation.ring import Ring

_VALUES = {Kind.SIGN: (-1, 1), Kind.BIT: (0, 1), Kind.TERNARY: (-1, 0, 1)}
_MAX_ASSIGNMENTS = 256


def variable_named(problem: Problem, key: Any) -> str:
    """The variable that a user means by its label, its name or itself."""
    return str(problem.variable(key))


def read_events(problem: Problem, events: Any) -> Iterator[Constraint]:
    """Constraints from constraints, their texts, and mappings from variables or labels to values."""
    for event in events:
        if isinstance(event, Mapping):
            for key, value in event.items():
                yield Polynomial.monomial([variable_named(problem, key)]) == to_rational(value)
        elif isinstance(event, list | tuple):
            yield from read_events(problem, event)
        else:
            if not (constraint := to_constraint(event)).is_plain:
                raise InputError(f"{shorten(str(constraint))} is no event. Condition on one such as x == 1.")
            require_declared(constraint.polynomial, problem.variables)
            yield constraint


def indicator(event: Constraint, ring: Ring) -> Polynomial:
    """The polynomial that is 1 where the event holds and 0 elsewhere, by Lagrange interpolation."""
    names, ranges = event.polynomial.variables, []
    for name in names:
        kind = ring.domain.kinds[ring.names.index(name)]
        if kind == Kind.FREE:
            raise InputError(
                f"Cannot condition on {shorten(str(event))}: {name} is not a sign, a bit or ternary, "
                "so no polynomial indicates the event. Use E.reweight(p) with a p that is large there."
            )
        ranges.append(_VALUES[kind])
    if math.prod(map(len, ranges)) > _MAX_ASSIGNMENTS:
        raise LimitError(
            f"The event {shorten(str(event))} has too many variables: their values may combine in at most "
            f"{_MAX_ASSIGNMENTS} ways. Condition on fewer."
        )
    total = Polynomial()
    for values in product(*ranges):
        if event.holds_at(dict(zip(names, values, strict=True))):
            part = Polynomial.constant(1)
            for name, value, others in zip(names, values, ranges, strict=True):
                for other in set(others) - {value}:
                    part = part * (Polynomial.monomial([name]) - other) * Rational(1, value - other)
            total = total + part
    return total


def read_weight(problem: Problem, constraint: Any) -> Constraint:
    """A constraint g >= 0 that is given by its number, by itself, as text or as g."""
    if isinstance(constraint, int):
        if not 0 <= constraint < len(problem.system):
            raise InputError(
                f"There is no constraint {constraint}. The problem has {len(problem.system)}, from 0."
            )
        constraint = problem.system[constraint]
    is_stated = isinstance(constraint, Constraint) or (
        isinstance(constraint, str) and {*"=>"} & {*constraint}
    )
    item = to_constraint(constraint) if is_stated else to_polynomial(constraint) >= 0
    require_declared(item.polynomial, problem.variables)
    return item
