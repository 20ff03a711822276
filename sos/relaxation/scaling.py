"""Guess where a problem's variables live, and how far they range, from its coefficients alone."""

import math
from collections.abc import Sequence

import numpy as np

from sos.algebra import Polynomial, Rational
from sos.relaxation.system import System

Bound = tuple[Rational, Rational, int, str]  # its end, its slope, the constraint's number, the variable


def log_size(value: Rational) -> float:
    return math.log(abs(int(value.p))) - math.log(int(value.q))


def log_scales(polynomials: Sequence[Polynomial], names: Sequence[str]) -> np.ndarray:
    """Logarithms of the variables' sizes at which each polynomial's terms are of like size.

    They minimise the sum, over the polynomials, of log(sum of the terms) less a mean of log(term). That is
    convex and, unlike least squares on the logarithms, is not led astray by a negligible coefficient.
    """
    places = {name: i for i, name in enumerate(names)}
    polynomials = [p for p in polynomials if len(p.terms) > 1]
    if not polynomials or not names:
        return np.zeros(len(names))
    monomials = [monomial for p in polynomials for monomial in p.terms]
    powers = np.zeros((len(monomials), len(names)))
    for row, monomial in zip(powers, monomials, strict=True):
        for name in monomial:
            if name in places:
                row[places[name]] += 1
    logs = np.array([log_size(value) for p in polynomials for value in p.terms.values()])
    lengths = [len(p.terms) for p in polynomials]
    starts, owners = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
    wanted = powers.sum(axis=1) + 1
    wanted /= np.add.reduceat(wanted, starts)[owners]

    def centred(columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return columns - np.add.reduceat(columns * shares[:, None], starts)[owners]

    def imbalance(scales: np.ndarray) -> tuple[float, np.ndarray]:
        sizes = logs + powers @ scales
        sizes -= np.logaddexp.reduceat(sizes, starts)[owners]
        return -float(wanted @ sizes), np.exp(sizes)

    scales = np.linalg.lstsq(centred(powers, wanted), -centred(logs[:, None], wanted)[:, 0], rcond=1e-9)[0]
    value, shares = imbalance(scales)
    damping = 1e-2
    for _ in range(100):
        spread = centred(powers, shares)
        curvature = (spread.T * shares) @ spread + damping * np.eye(len(names))
        step = np.linalg.solve(curvature, (wanted - shares) @ powers)
        if np.abs(step).max() < 0.02 and damping < 1:
            break
        trial = imbalance(scales + step)
        if trial[0] < value:
            scales, (value, shares), damping = scales + step, trial, max(damping / 4, 1e-6)
        else:
            damping *= 8
    return scales


def centroid(polynomials: Sequence[Polynomial], names: Sequence[str]) -> np.ndarray:
    """The shift that best cancels each polynomial's terms just below its degree.

    That is the mean of the roots in one variable, the centre of a ball, and the middle of a box.
    """
    places = {name: i for i, name in enumerate(names)}
    systems = [np.zeros((0, len(names) + 1))]
    for polynomial in polynomials:
        degree = polynomial.degree
        largest = max(
            (abs(c) for monomial, c in polynomial.terms.items() if len(monomial) == degree), default=1
        )
        rows: dict[tuple[str, ...], np.ndarray] = {}
        for monomial, value in polynomial.terms.items():
            if len(monomial) == degree:
                for k, name in enumerate(monomial):
                    if name in places:
                        row = rows.setdefault(monomial[:k] + monomial[k + 1 :], np.zeros(len(names) + 1))
                        row[places[name]] += float(value / largest)
        for monomial, row in rows.items():
            if (value := polynomial.terms.get(monomial)) and log_size(value / largest) < 200:
                row[-1] = -float(value / largest)
        if rows:
            system = np.array(list(rows.values()))
            systems.append(system / (np.linalg.norm(system[:, :-1], axis=0).max() or 1))
    system = np.vstack(systems)
    return np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-9)[0]


def round_size(logarithm: float) -> Rational:
    """The nearest of 1, 2 or 5 times a power of ten, which keeps decimal data short."""
    exponent, rest = divmod(logarithm / math.log(10), 1)
    return Rational(10) ** int(exponent) * (1, 2, 5, 10)[int(np.searchsorted([0.15, 0.5, 0.85], rest))]


def linear_bounds(system: System) -> dict[str, tuple[Bound, Bound]]:
    """The tightest lower and upper bound of each continuous variable that has both, and room between."""
    sides: dict[tuple[str, bool], Bound] = {}
    free = {
        name
        for name, kind in zip(system.problem.variables, system.ring.domain.kinds, strict=True)
        if not kind
    }
    for number in system.inequalities:
        polynomial = system.problem.system[number].polynomial
        is_linear = polynomial.degree == 1 and system.problem.system[number].is_plain
        if is_linear and len(names := polynomial.names()) == 1 and names <= free:
            (name,) = names
            slope = polynomial.terms[(name,)]
            end, known = -polynomial.terms.get((), 0) / slope, sides.get((name, slope > 0))
            if known is None or (end - known[0]) * slope > 0:
                sides[name, slope > 0] = end, slope, number, name
    pairs = {name: (low, sides.get((name, False))) for (name, is_low), low in sides.items() if is_low}
    return {name: (low, high) for name, (low, high) in pairs.items() if high and low[0] < high[0]}
