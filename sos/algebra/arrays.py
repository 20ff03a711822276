"""Exact values of NumPy arrays, SciPy sparse matrices and pandas frames, without importing the last two."""

from decimal import Decimal, localcontext
from os import PathLike
from typing import Any

import msgspec
import numpy as np

from sos.algebra.numbers import Rational, to_rational
from sos.errors import InputError

_FLOAT_DIGITS = 17  # the most that a shortest decimal has
_RUNS_AT_ONCE = 4096  # a decimal takes thirteen times the room of its float
_FLOAT_SUM_DIGITS = 700  # sums of float64 decimals, from 1e-324 to 1e308, are exact at this precision


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocoo")


def real_array(data: Any) -> np.ndarray:
    """A dense array of finite numbers, or of objects that `to_rational` has yet to judge."""
    if isinstance(data, str | PathLike):
        raise InputError("Expected an array, not text or a path. To read a file, use sos.load.")
    try:
        array = np.asarray(data.toarray() if is_sparse(data) else data)
    except ValueError as error:
        raise InputError("The rows of the array differ in length. Give a rectangular array.") from error
    if array.dtype.kind not in "biufOU":
        raise InputError(f"The array holds {array.dtype} values. Give real numbers.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"The array holds {array[tuple(place)]} at index {place}. Give finite numbers.")
    return array


def _decimals(floats: np.ndarray) -> list[Decimal]:
    """Shortest round-trip decimals; the JSON codec is ten times faster at this than `repr`."""
    return msgspec.json.decode(msgspec.json.encode(floats.tolist()), type=list[Decimal])


def _rationals(values: np.ndarray) -> list[Rational]:
    if values.dtype == np.float64:
        return [Rational(*value.as_integer_ratio()) for value in _decimals(values)]
    return list(map(to_rational, values if values.dtype.kind == "f" else values.tolist()))


def exact_array(data: Any) -> np.ndarray:
    """An object array of rationals. As everywhere, a float means its shortest decimal."""
    array = real_array(data)
    return np.fromiter(_rationals(array.ravel()), object, array.size).reshape(array.shape)


def nonzero_entries(data: Any) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
    """The shape, the (order, m) indices and the m values of the entries that are not zero."""
    if is_sparse(data):
        sparse = data.tocoo(copy=True)
        sparse.sum_duplicates()
        values = real_array(sparse.data)
        return sparse.shape, np.array(sparse.coords, np.int64)[:, values != 0], values[values != 0]
    array = real_array(data)
    if array.dtype.kind in "OU":
        array = exact_array(array)
    present = np.atleast_1d(array).astype(bool)
    kind = np.int8 if max(present.shape) < 2**7 else np.int32  # the indices of a tensor outweigh its values
    axes: tuple[np.ndarray, ...] = np.indices(present.shape, kind, sparse=True)
    indices = np.array([np.broadcast_to(axis, present.shape)[present] for axis in axes])
    return array.shape, indices, np.atleast_1d(array)[present]


def exact_sums(values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, int]:
    """The exact sum of each run of `values` that begins at one of `starts`, over one denominator.

    The numerators are integers if the values are float64, and otherwise rationals.
    """
    if values.dtype != np.float64:
        return np.add.reduceat(exact_array(values), starts), 1
    places = max(
        0, _FLOAT_DIGITS - Decimal.from_float(np.abs(values).min(where=values != 0, initial=1e17)).adjusted()
    )
    sums, bounds = np.empty(len(starts), object), np.append(starts, len(values))
    with localcontext(prec=_FLOAT_SUM_DIGITS):
        for first in range(0, len(starts), _RUNS_AT_ONCE):
            own = bounds[first : first + _RUNS_AT_ONCE + 1]
            decimals = np.fromiter(_decimals(values[own[0] : own[-1]]), object)
            totals = np.add.reduceat(decimals, own[:-1] - own[0])
            sums[first : first + len(totals)] = [int(total.scaleb(places)) for total in totals]
    return sums, 10**places
