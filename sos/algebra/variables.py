"""Making variables, singly or as NumPy arrays."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sos.algebra.names import require_name
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import Polynomial
from sos.errors import InputError


class Variable(Polynomial):
    """One variable. It unpacks to itself, so `x = variables("x")` and `(x,) = variables("x")` both work."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Polynomial]:
        yield self


def variables(names: str | Iterable[str], shape: int | tuple[int, ...] | None = None) -> Any:
    """Variables with the given names, or with `shape` an array x0, x1, ... for each name.

    >>> x, y = variables("x y")
    >>> v = variables("v", 3)
    >>> v @ v
    v0^2 + v1^2 + v2^2
    """
    if not isinstance(names, Iterable):
        raise InputError(
            f'Expected names, not {names!r}. For an array of n variables, write variables("x", n).'
        )
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    suffixes = [""] if shape is None else ["_".join(map(str, index)) for index in _indices(shape)]
    full_names = [[require_name(name) + suffix for suffix in suffixes] for name in listed]
    if not listed or len(set().union(*full_names)) < len(listed) * len(suffixes):
        raise InputError('Give one or more names that lead to different variables, as in variables("x y").')
    made = [_make(group, shape) for group in full_names]
    return made[0] if len(made) == 1 and isinstance(names, str) else tuple(made)


def _indices(shape: Any) -> Iterable[tuple[int, ...]]:
    sides = shape if isinstance(shape, tuple | list) else (shape,)
    if not sides or not all(isinstance(side, int | np.integer) and side >= 0 for side in sides):
        raise InputError(f"The shape {shape!r} is not a count or a tuple of counts. Write 5 or (2, 3).")
    return np.ndindex(*sides)


def _make(names: list[str], shape: int | tuple[int, ...] | None) -> Any:
    if shape is None:
        return Variable({(names[0],): ONE})
    from sos.algebra.polynomial_array import PolynomialArray  # the checker never needs it

    array = np.fromiter((Polynomial({(name,): ONE}) for name in names), object, len(names))
    return array.reshape(shape).view(PolynomialArray)
