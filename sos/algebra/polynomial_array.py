"""NumPy arrays of polynomials, and their products with dense, sparse and pandas matrices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sos.algebra.arrays import exact_array, is_sparse, nonzero_entries
from sos.algebra.matrices import dominates
from sos.algebra.numbers import ONE, is_number
from sos.algebra.squares import Coefficients
from sos.errors import InputError, SosError, UsageError

_COMPARISONS = (np.equal, np.less_equal, np.greater_equal)
_SHIFTS = {np.right_shift: 1, np.left_shift: -1}


class PolynomialArray(np.ndarray):
    """An array of polynomials, whose comparisons give arrays of constraints."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return apply_ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        """What np.stack, np.outer and the like make of such arrays is one too."""
        with _explained(function):
            return _wrapped(super().__array_function__(function, types, given, named))

    def __matmul__(self, other: Any) -> Any:
        """With a matrix of numbers, the time is linear in its non-zero entries."""
        matrix: Any = other if is_sparse(other) else np.asarray(other)
        if self.ndim == 0 or matrix.ndim == 0 or self.shape[-1] != matrix.shape[max(matrix.ndim - 2, 0)]:
            raise InputError(f"The shapes {self.shape} and {matrix.shape} do not fit for @.")
        numeric = matrix.dtype.kind in "biuf" and all(hasattr(item, "from_sums") for item in self.flat)
        if numeric and matrix.ndim == 2 and self.size:
            return _times_numbers(self, matrix)
        return np.matmul(self, matrix.toarray() if is_sparse(matrix) else matrix)

    def __rmatmul__(self, other: Any) -> Any:
        left = np.asarray(other)
        return (self.T @ left.T).T if left.ndim == 2 and self.ndim <= 2 else np.matmul(left, self)

    def dot(self, other: Any, out: Any = None) -> Any:
        return self @ other if out is None and np.ndim(other) in (1, 2) else super().dot(other, out)


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """NumPy's loop over objects, but comparisons give constraints and a float32 keeps its decimal."""
    if ufunc in _SHIFTS and method == "__call__":
        return dominates(*inputs[:: _SHIFTS[ufunc]])
    if "out" in options:
        options["out"] = tuple(map(np.asarray, options["out"]))
    if ufunc in _COMPARISONS:
        options["dtype"] = object
    arrays = [np.asarray(item) for item in inputs]
    arrays = [exact_array(a) if a.dtype.kind == "f" else a for a in arrays]
    if ufunc in _COMPARISONS and method == "__call__":  # entries that are numbers must give constraints too
        sample = next(
            (x for a in arrays if a.dtype == object for x in a.flat if hasattr(x, "from_sums")), None
        )
        if sample is not None and any(map(is_number, arrays[0].flat)):
            arrays[0] = np.asarray(
                np.frompyfunc(lambda x: sample.constant(x) if is_number(x) else x, 1, 1)(arrays[0])
            )
    with _explained(ufunc):
        return _wrapped(getattr(ufunc, method)(*arrays, **options))


def _wrapped(result: Any) -> Any:
    is_ours = isinstance(result, np.ndarray) and result.dtype == object
    return result.view(PolynomialArray) if is_ours else result


@contextmanager
def _explained(function: Any) -> Iterator[None]:
    try:
        yield
    except SosError:
        raise
    except (TypeError, AttributeError) as error:
        raise UsageError(
            f"NumPy's {function.__name__} does not apply to these polynomials. Build the expression from "
            "+, -, *, @, sums and powers."
        ) from error


def _times_numbers(left: np.ndarray, matrix: Any) -> PolynomialArray:
    shape, indices, values = nonzero_entries(matrix)
    entries = list(zip(*indices.tolist(), exact_array(values), strict=True))
    result = np.empty((*left.shape[:-1], shape[1]), object)
    for index in np.ndindex(left.shape[:-1]):
        factors = [list(polynomial.terms.items()) for polynomial in left[index].flat]
        sums: list[Coefficients] = [{} for _ in range(shape[1])]
        for i, j, weight in entries:
            total = sums[j]
            for monomial, value in factors[i]:
                term = weight if value is ONE else weight * value
                total[monomial] = total[monomial] + term if monomial in total else term
        for j, total in enumerate(sums):
            result[(*index, j)] = left.flat[0].from_sums(total)
    return result.view(PolynomialArray)
