"""The sparse test functions that Waki, Kim, Kojima and Muramatsu used for SparsePOP, free and in a box.

Each is a constant plus a sum of squares with a common zero, so its free minimum is that constant.
"""

from collections.abc import Callable
from functools import partial

from benchmarks.constrained.case import Case, box, numbered
from sos import Polynomial, Problem


def _windows(x: tuple) -> list[tuple]:
    return [x[i : i + 4] for i in range(0, len(x) - 3, 2)]


def chained_singular(x: tuple) -> Polynomial:
    return sum(
        (a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4
        for a, b, c, d in _windows(x)
    )


def chained_wood(x: tuple) -> Polynomial:
    total = 1
    for a, b, c, d in _windows(x):
        total += 100 * (b - a**2) ** 2 + (1 - a) ** 2 + 90 * (d - c**2) ** 2 + (1 - c) ** 2
        total += 10 * (b + d - 2) ** 2 + (b - d) ** 2 / 10
    return total


def broyden_banded(x: tuple) -> Polynomial:
    bands = ([*x[max(i - 5, 0) : i], *x[i + 1 : i + 2]] for i in range(len(x)))
    return sum(
        (v * (2 + 5 * v**2) + 1 - sum(w * (1 + w) for w in band)) ** 2
        for v, band in zip(x, bands, strict=True)
    )


def broyden_tridiagonal(x: tuple) -> Polynomial:
    padded = [0, *x, 0]
    return sum(((3 - 2 * v) * v - padded[i] - 2 * padded[i + 2] + 1) ** 2 for i, v in enumerate(x))


def generalised_rosenbrock(x: tuple) -> Polynomial:
    return 1 + sum(100 * (x[i] - x[i - 1] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(1, len(x)))


def _problem(
    function: Callable[[tuple], Polynomial], n: int, lower: float | None = None, upper: float | None = None
) -> Problem:
    x = numbered(n)
    return Problem(minimize=function(x), constraints=box(x, lower, upper))


CASES = [
    Case("chained-singular-8", 4, partial(_problem, chained_singular, 8), 0),
    Case("chained-singular-100", 4, partial(_problem, chained_singular, 100), 0),
    Case("chained-singular-box-40", 4, partial(_problem, chained_singular, 40, 0.5, 2)),
    Case("chained-wood-100", 4, partial(_problem, chained_wood, 100), 1),
    Case("chained-wood-box-40", 4, partial(_problem, chained_wood, 40, -1, 0.8)),
    Case("broyden-banded-5", 6, partial(_problem, broyden_banded, 5), 0),
    Case("broyden-tridiagonal-100", 4, partial(_problem, broyden_tridiagonal, 100), 0),
    Case("broyden-tridiagonal-positive-40", 4, partial(_problem, broyden_tridiagonal, 40, 0)),
    Case("rosenbrock-100", 4, partial(_problem, generalised_rosenbrock, 100), 1),
    Case("rosenbrock-box-60", 4, partial(_problem, generalised_rosenbrock, 60, 0, 0.7)),
]
