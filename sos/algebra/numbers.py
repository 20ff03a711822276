"""Exact numbers. Inside the package they are FLINT rationals; users get `Fraction`."""

import math
import numbers
import re
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpz

from sos.errors import InputError, LimitError

Rational: TypeAlias = fmpq
ZERO, ONE = fmpq(0), fmpq(1)

MAX_DIGITS = 4000  # of a numerator or denominator; Python prints integers of up to 4300
MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))

_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*+)\.?([0-9]*+)(?:[eE]([-+]?[0-9]+))?")
_QUOTIENT = re.compile(r"([-+]?[0-9]+)/([0-9]+)")


def _too_long(text: str) -> LimitError:
    return LimitError(f"The number {text[:24]!r} has more than the limit of {MAX_DIGITS} digits. Round it.")


def parse_number(text: str) -> Rational:
    """The exact value of an integer, a decimal, a scientific number or `p/q`."""
    if len(text) > 2 * MAX_DIGITS + 2:
        raise _too_long(text)
    if "/" not in text and (match := _DECIMAL.fullmatch(text)):
        sign, whole, fraction, exponent = match.groups("0")
        if len(exponent) > 9 or len(whole) + len(fraction) + abs(int(exponent)) > MAX_DIGITS:
            raise _too_long(text)
        digits, shift = int(sign + whole + fraction), int(exponent) - len(fraction)
        return fmpq(digits * 10**shift) if shift >= 0 else fmpq(digits, 10**-shift)
    if match := _QUOTIENT.fullmatch(text):
        top, bottom = match.groups()
        if len(text) > MAX_DIGITS and max(len(top.lstrip("+-")), len(bottom)) > MAX_DIGITS:
            raise _too_long(text)
        if denominator := int(bottom):
            return fmpq(int(top), denominator)
    raise InputError(f"{text[:40]!r} is not a finite number. Write it like 3, -0.25, 1e-6 or 2/3.")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | fmpq | fmpz | numbers.Real | Decimal | np.bool_)


def to_rational(value: Any) -> Rational:
    """The exact value of a number. A float means its shortest round-trip decimal: 0.1 is 1/10."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, int | fmpz | np.integer | np.bool_):
        return fmpq(int(value))
    if isinstance(value, float | np.floating | str | Decimal):
        return parse_number(str(value).strip())
    if isinstance(value, numbers.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real):
        return parse_number(str(value))
    raise InputError(f"Expected a real number, not {type(value).__name__}.")


def to_fraction(value: Rational) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def to_float(value: Rational) -> float:
    """The nearest float, or an infinity beyond their range."""
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def to_floats(values: np.ndarray) -> np.ndarray:
    """Floats for an object array of rationals: quick, but without a promise of correct rounding."""
    try:
        return values.astype(float)
    except OverflowError:
        return np.fromiter(map(to_float, values), float, len(values))


def binary_value(value: float) -> Rational:
    """The rational number that a float's bits stand for."""
    return fmpq(*float(value).as_integer_ratio())


def rounded_float(value: Any, upward: bool) -> float:
    """A float on the given side of an exact number, both as bits and as the decimal that it prints as."""
    exact = to_rational(value)
    near = max(-sys.float_info.max, min(to_float(exact), sys.float_info.max))
    while math.isfinite(near):
        readings = binary_value(near), to_rational(near)
        if min(readings) >= exact if upward else max(readings) <= exact:
            break
        near = math.nextafter(near, math.inf if upward else -math.inf)
    return near


def rounded_text(value: Any, upward: bool, digits: int = 10) -> str:
    """A decimal of at most 15 digits on the given side of an exact number."""
    exact, context = (
        to_rational(value),
        Context(prec=digits, rounding=ROUND_CEILING if upward else ROUND_FLOOR),
    )
    near = context.divide(int(exact.p), int(exact.q))
    return f"{float(near):.{digits}g}" if abs(near.adjusted()) < 300 else f"{near.normalize():g}"


def quotient_text(value: Any) -> str:
    exact = to_rational(value)
    return f"{exact.p}/{exact.q}"


def with_nulls(data: dict[str, Any]) -> dict[str, Any]:
    """An object for JSON, which has no infinity."""
    return {key: None if isinstance(x, float) and not math.isfinite(x) else x for key, x in data.items()}
