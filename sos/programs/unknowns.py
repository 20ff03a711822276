"""Unknown coefficients. Each is a variable whose name, such as V[3], no user's variable can have.

So expressions are ordinary polynomials, with all their arithmetic, derivatives and arrays.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from itertools import count

from sos.algebra import Polynomial, Rational
from sos.algebra.polynomial import Coefficients
from sos.errors import InputError

_SERIAL = count()  # shared, so that one program never takes another's unknown for its own


def fresh_unknown(label: str) -> str:
    return f"{label}[{next(_SERIAL)}]"


def is_unknown(name: str) -> bool:
    return name.endswith("]")


def label_of(unknown: str) -> str:
    return unknown.rpartition("[")[0]


def require_own(polynomial: Polynomial, own: Container[str]) -> Polynomial:
    if stray := [name for name in polynomial.names() if is_unknown(name) and name not in own]:
        raise InputError(
            f"The unknown {label_of(stray[0])} belongs to another program, or was made after solving. "
            "To carry a value over, use solution[expression]."
        )
    return polynomial


def affine_parts(polynomial: Polynomial) -> dict[str | None, Polynomial]:
    """The known polynomial that multiplies each unknown, and under None the rest."""
    parts = defaultdict[str | None, Coefficients](dict)
    for monomial, value in polynomial.terms.items():
        unknowns = [name for name in monomial if is_unknown(name)]
        if len(unknowns) > 1:
            first, second = map(label_of, unknowns[:2])
            raise InputError(
                f"This expression multiplies the unknowns {first} and {second}, but it must be affine in the "
                "unknowns. Fix one factor and solve for the other, in turns if need be."
            )
        known = tuple(name for name in monomial if name not in unknowns)
        parts[unknowns[0] if unknowns else None][known] = value
    return {unknown: Polynomial(terms) for unknown, terms in parts.items()}


def filled_in(polynomial: Polynomial, values: Mapping[str, Rational]) -> Polynomial:
    return require_own(polynomial, values).substitute(values)
