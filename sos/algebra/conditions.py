"""What users write beside comparisons: arrays of polynomials, means and ranges."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sos.algebra.conversion import to_polynomial
from sos.algebra.mean import Mean
from sos.algebra.polynomial import is_sympy
from sos.algebra.polynomial_array import PolynomialArray
from sos.errors import InputError


def _is_array(value: Any) -> bool:
    if is_sympy(value):
        return hasattr(value, "tolist")
    return isinstance(value, Iterable) and not isinstance(value, str) and not hasattr(value, "from_sums")


def array(items: Any) -> Any:
    """An array of polynomials, from nested lists, an array or a sympy matrix. Entries may be text or means.

    Its comparisons give arrays of constraints, and `A >> B` says that A - B is positive semidefinite.
    """
    listed = items.tolist() if is_sympy(items) and _is_array(items) else items
    if isinstance(listed, np.ndarray) and listed.dtype.kind == "f":  # a float32 keeps its own decimal
        listed = listed.astype(str)
    cells = np.array(list(listed) if isinstance(listed, Iterator) else listed, object)
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells.flat):
        raise InputError("The rows of the array differ in length. Give a rectangular array.")
    read = (cell if isinstance(cell, Mean) else to_polynomial(cell) for cell in cells.flat)
    return np.fromiter(read, object, cells.size).reshape(cells.shape).view(PolynomialArray)


def E(polynomial: Any) -> Any:
    """The mean of a polynomial or of each in an array, for a condition on moments such as `E(x) <= 0.5`.

    A problem with such a condition speaks of distributions over its solutions.
    """
    if not _is_array(polynomial):
        return polynomial if isinstance(polynomial, Mean) else Mean(to_polynomial(polynomial))
    return np.frompyfunc(E, 1, 1)(array(polynomial))


def between(low: Any, polynomial: Any, high: Any) -> list[Any]:
    """The constraints low <= polynomial and polynomial <= high. Each of the three may be an array."""
    lower, middle, upper = (array(part)[()] for part in (low, polynomial, high))
    return [middle >= lower, middle <= upper]
