"""What a program asks of its unknowns, and the squares and multipliers that may prove it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from sos.algebra import Polynomial, Problem, Rational
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import natural_order
from sos.budget import TooLarge
from sos.conic.integers import simple_fraction
from sos.errors import InputError, LimitError
from sos.programs.pi import without_pi
from sos.programs.unknowns import affine_parts, filled_in, is_unknown
from sos.relaxation.build import require_degree
from sos.relaxation.frame import Frame
from sos.relaxation.layout import dense_layout
from sos.relaxation.pruning import prune
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.scaling import centroid
from sos.relaxation.system import System
from sos.relaxation.tables import Tables

_CENTRE_DENOMINATOR = 10**5
MAX_ROWS = 3000  # of one basis, before any is dropped
MAX_CELLS = 1_000_000  # of all Gram matrices, each a few exact numbers


@dataclass(frozen=True, eq=False, repr=False)
class Requirement:
    """`polynomial` is zero, or else a sum of squares of `degree` on the set that `domain` describes.

    For a matrix M the polynomial is the form y'My, in the further variables `sides`.
    """

    number: int  # counted from 1, as in messages
    polynomial: Polynomial
    domain: Problem | None = None  # None for an equality
    degree: int = 0
    sides: tuple[str, ...] = ()

    def problem(self, values: Mapping[str, Rational]) -> Problem:
        """The problem on which a certificate proves the lower bound 0."""
        assert self.domain is not None
        return self.domain.replace(minimize=filled_in(self.polynomial, values))

    @property
    def proof_degree(self) -> int:
        """Of the identity. A sum of squares with no variable is a number."""
        if self.domain is None or not (self.domain.variables or self.domain.constraints):
            return _support(self.polynomial).degree
        return self.degree

    @cached_property
    def frame(self) -> Frame | None:
        """Variables about the centre of the set and of the known terms, unless that is the origin."""
        if self.domain is None:
            return None
        known = affine_parts(self.polynomial).get(None, Polynomial())
        system = System(self.domain.replace(minimize=known))
        frame = Frame.guess(system) or Frame(system, {}, {})
        names = [name for name in self.domain.variables if name not in self.sides]
        if not system.ring.domain.has_rules:
            # A common zero has to move to the origin exactly, however near it is.
            region = [item.polynomial for item in self.domain.constraints]
            shifts = centroid([known] * (known.degree > 1) + region, names).tolist()
            centres = {
                x: c
                for x, shift in zip(names, shifts, strict=True)
                if (c := simple_fraction(shift, _CENTRE_DENOMINATOR))
            }
            frame = Frame(system, centres, frame.scales)
        return frame if frame.centres and frame.centres.keys() <= set(names) else None

    def shifted(self) -> "Requirement":
        """The same in the variables of `frame`."""
        assert self.frame is not None
        polynomial = self.polynomial.substitute(self.frame.forward)
        return replace(
            self, polynomial=polynomial, domain=self.frame.problem.replace(minimize=_support(polynomial))
        )

    def tables(self) -> Tables:
        assert self.domain is not None
        system = System(self.domain)
        try:
            layout = dense_layout(system, self.degree, MAX_ROWS)
        except TooLarge:
            raise too_large() from None
        if self.sides:  # a quadratic form in y needs only rows that are linear in y
            least = len(self.domain.variables) - len(self.sides)

            def of_order(monomials: np.ndarray, order: int) -> np.ndarray:
                return monomials[(monomials > least).sum(axis=1) == order]

            layout = replace(
                layout,
                blocks=[replace(part, basis=of_order(part.basis, 1)) for part in layout.blocks],
                equations=[replace(part, multiples=of_order(part.multiples, 2)) for part in layout.equations],
            )
        return prune(Relaxation(system, self.degree, layout)).tables

    def __repr__(self) -> str:
        kind = f"a sum of squares of degree {self.degree}" if self.domain else "an equality"
        return f"<Requirement {self.number}: {kind}>"


def too_large() -> LimitError:
    return LimitError(
        f"This program passes the limit of {MAX_ROWS:,} monomials in a basis or {MAX_CELLS:,} Gram entries. "
        "Use lower degrees or fewer variables."
    )


def sum_of_squares(number: int, expression: Any, on: Any, degree: int | None) -> Requirement:
    """The requirement that a polynomial or a symmetric matrix is a sum of squares on a set."""
    region = Problem(constraints=[on])
    region.require_plain("The set of a requirement")
    if any(map(is_unknown, region.variables)):
        raise InputError(
            "The set given by `on` holds an unknown, which its multiplier would multiply. Fix that unknown, "
            "or choose the multiplier yourself and subtract its product from the expression."
        )
    if isinstance(expression, list | tuple | np.ndarray) or getattr(expression, "is_Matrix", False):
        polynomial, sides = _quadratic_form(expression, set(region.variables))
    else:
        polynomial, sides = without_pi(expression), ()
    support = _support(polynomial)
    names = sorted(support.names().union(region.variables).difference(sides), key=natural_order)
    domain = region.replace(minimize=support, variables=[*names, *sides])
    if not sides:
        return Requirement(number, polynomial, domain, require_degree(domain, degree))
    entries = region.replace(minimize=support.substitute(dict.fromkeys(sides, 1)), variables=names)
    degree = require_degree(entries, degree) if names else 0
    return Requirement(number, polynomial, domain, degree + 2, sides)


def _support(polynomial: Polynomial) -> Polynomial:
    """Every monomial that may occur. As a domain's objective, that is all that a layout depends on."""
    return Polynomial({term: ONE for part in affine_parts(polynomial).values() for term in part.terms})


def _quadratic_form(matrix: Any, taken: set[str]) -> tuple[Polynomial, tuple[str, ...]]:
    table = np.array(matrix, object)
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise InputError(f"Expected one polynomial or a square matrix, not an array of shape {table.shape}.")
    entries = {index: without_pi(entry) for index, entry in np.ndenumerate(table)}
    for (i, j), entry in entries.items():
        if (entry - entries[j, i]).terms:
            raise InputError(f"The matrix differs at [{i}, {j}] and [{j}, {i}]. Give a symmetric matrix.")
    taken = taken.union(*(entry.names() for entry in entries.values()))
    choices = (tuple(f"{'w' * length}{i}" for i in range(len(table))) for length in count(1))
    sides = next(names for names in choices if taken.isdisjoint(names))
    terms = (entry * Polynomial.monomial((sides[i], sides[j])) for (i, j), entry in entries.items())
    return sum(terms, Polynomial()), sides
