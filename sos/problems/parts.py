"""The names, domain constraints, limits and notes that the encodings share."""

import numbers
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from sos.algebra import Constraint, Monomial, Polynomial, Rational
from sos.algebra.numbers import ONE
from sos.errors import InputError, LimitError
from sos.text import printable

MAX_VARIABLES = 1_000_000
MAX_TERMS = 5_000_000  # of one problem; about 2 GB as Python objects


def note(message: str) -> None:
    """Say what was left out or assumed. The command line prints this on standard error."""
    warnings.warn(printable(message), stacklevel=3)


def require_variables(count: int) -> None:
    if count > MAX_VARIABLES:
        raise LimitError(f"{count:,} variables pass the limit of {MAX_VARIABLES:,}. Use a smaller instance.")


def require_terms(count: int, what: str) -> None:
    if count > MAX_TERMS:
        raise LimitError(
            f"{what} would take {count:,} terms, past the limit of {MAX_TERMS:,}. Use a smaller instance."
        )


def require_size(k: Any, n: int) -> int:
    """The size of a subset of n items."""
    if not isinstance(k, numbers.Integral) or not 1 <= int(k) <= n:
        raise InputError(f"k is {k}, but must be a whole number from 1 to {n}.")
    return int(k)


def numbered(count: int, letter: str = "x") -> list[str]:
    if count < 1:
        raise InputError("The instance is empty. Give at least one vertex, variable or column.")
    require_variables(count)
    return [f"{letter}{i}" for i in range(1, count + 1)]


def pair(first: str, second: str) -> Monomial:
    return (first, second) if first < second else (second, first)


def same(left: Monomial, right: Monomial) -> Constraint:
    return Constraint(Polynomial({left: ONE, right: -ONE}), "==")


def on_signs(names: Iterable[str]) -> list[Constraint]:
    return [same((name, name), ()) for name in names]


def on_bits(names: Iterable[str]) -> list[Constraint]:
    return [same((name, name), (name,)) for name in names]


def power_sum(names: Sequence[str], power: int = 1) -> Polynomial:
    return Polynomial({(name,) * power: ONE for name in names})


def without_zeros(terms: dict[Monomial, Rational]) -> Polynomial:
    return Polynomial({monomial: value for monomial, value in terms.items() if value})
