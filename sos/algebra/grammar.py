"""Text to constraints and objectives.

constraint = sum relation sum [relation sum] | matrix (">>" | "<<") matrix
matrix     = "0" | "[" row {"," row} "]"
row        = "[" sum {"," sum} "]"

In a constraint, an atom may also be a mean, "E[" sum "]". An objective may divide by any sum. Each is read
as a factor with a name that no variable can have, and that factor is taken out at the end.
"""

import re
from collections.abc import Callable, Container
from itertools import chain
from typing import TypeVar

from sos.algebra.constraint import Constraint
from sos.algebra.matrices import semidefinite
from sos.algebra.mean import MIXED, NOT_LINEAR
from sos.algebra.numbers import ZERO, Rational
from sos.algebra.parser import Parser, read_expanded
from sos.algebra.polynomial import Coefficients, Polynomial
from sos.algebra.quotient import Quotient
from sos.errors import InputError

_RELATION = re.compile(" ([=<>]=) ")
_RELATIONS = ("==", ">=", "<=")
_MEAN = "["  # begins the name of a mean

Item = TypeVar("Item")


class _Conditions(Parser):
    has_means = has_bare_variables = is_inside = False

    def atom(self) -> str | Rational | Polynomial:
        if self.tokens[-2:] != ["[", "E"]:
            found = super().atom()
            self.has_bare_variables |= isinstance(found, str) and not self.is_inside
            return found
        if self.is_inside:
            self.fail(NOT_LINEAR)
        del self.tokens[-2:]
        self.has_means = self.is_inside = True
        inside, self.is_inside = self.sum(), False
        self.expect("]")
        # Each mean has its own name. With one for all, E[x^2]*E[y^2] - E[x*y]^2 would cancel unseen.
        return self.multiply(inside, Polynomial.monomial([f"{_MEAN}{len(self.tokens)}"]))

    def expect(self, token: str) -> None:
        if self.tokens[-1] != token:
            self.unexpected(repr(token))
        self.tokens.pop()

    def listed(self, item: Callable[[], Item]) -> list[Item]:
        self.expect("[")
        items = [item()]
        while self.tokens[-1] == ",":
            self.tokens.pop()
            items.append(item())
        self.expect("]")
        return items

    def matrix(self) -> list[list[Polynomial]] | None:
        if self.tokens[-1] == "[":
            return self.listed(lambda: self.listed(self.sum))
        if self.sum():
            self.fail("each side of >> is 0 or a matrix, such as [[1, x], [x, y]].")
        return None

    def without_marks(self, polynomial: Polynomial) -> Polynomial:
        if not self.has_means:
            return polynomial
        if self.has_bare_variables:
            self.fail(MIXED)
        total: Coefficients = {}
        for marked, value in polynomial.terms.items():
            monomial = tuple(name for name in marked if not name.startswith(_MEAN))
            if len(marked) - len(monomial) > 1:
                self.fail(NOT_LINEAR)
            total[monomial] = self.bounded(total.get(monomial, ZERO) + value)
        return Polynomial.from_sums(total)

    def matrix_inequality(self) -> Constraint:
        larger, relation = self.matrix(), self.tokens[-1]
        self.expect("<<" if relation == "<<" else ">>")
        smaller = self.matrix()
        if relation == "<<":
            larger, smaller = smaller, larger
        zero = [[Polynomial()] * len(row) for row in larger or smaller or [[Polynomial()]]]
        larger, smaller = larger or zero, smaller or zero
        if list(map(len, larger)) != list(map(len, smaller)):
            self.fail("the two matrices differ in size.")
        pairs = zip(larger, smaller, strict=True)
        rows = [[self.without_marks(a - b) for a, b in zip(*pair, strict=True)] for pair in pairs]
        return semidefinite(rows, self.has_means)

    def comparisons(self) -> list[Constraint]:
        sides, relations = [self.sum()], list[str]()
        while not relations or self.tokens[-1] in _RELATIONS:
            if self.tokens[-1] not in _RELATIONS:
                self.unexpected("an operator, ==, <= or >=")
            relations.append(self.tokens.pop())
            sides.append(self.sum())
        if relations[1:] and relations not in (["<=", "<="], [">=", ">="]):
            self.fail("only a range such as 0 <= x <= 1 has two comparisons. Write them as two constraints.")
        sides = list(map(self.without_marks, sides))
        return [_compared(*parts, self.has_means) for parts in zip(sides, relations, sides[1:], strict=False)]


def _compared(left: Polynomial, relation: str, right: Polynomial, is_mean: bool = False) -> Constraint:
    difference = right - left if relation == "<=" else left - right
    return Constraint(difference, "==" if relation == "==" else ">=", is_mean and bool(difference.degree))


def parse_constraints(text: str, declared: Container[str] | None = None) -> list[Constraint]:
    """One constraint, or the two of a range."""
    if isinstance(text, str) and len(parts := _RELATION.split(text)) == 3:
        left, right = (read_expanded(side, declared) for side in parts[::2])
        if left is not None and right is not None:
            return [_compared(left, parts[1], right)]
    parser = _Conditions(text, declared)
    is_matrix = ">>" in text or "<<" in text or parser.tokens[-1] == "["
    constraints = [parser.matrix_inequality()] if is_matrix else parser.comparisons()
    parser.finish()
    return constraints


def parse_constraint(text: str, declared: Container[str] | None = None) -> Constraint:
    first, *others = parse_constraints(text, declared)
    if others:
        raise InputError("A range has two comparisons. Write them as two constraints here.")
    return first


class _Objective(Parser):
    def __init__(self, text: str, declared: Container[str] | None) -> None:
        super().__init__(text, declared)
        self.divisors: dict[frozenset[object], tuple[str, Polynomial]] = {}

    def reciprocal(self, divisor: Polynomial) -> Polynomial:
        if not divisor.degree:
            return super().reciprocal(divisor)
        name, _ = self.divisors.setdefault(
            frozenset(divisor.terms.items()), (f"/{len(self.divisors)}", divisor)
        )
        return Polynomial.monomial([name])

    def quotient(self) -> Polynomial | Quotient:
        """Multiply above and below by each divisor, the outermost first."""
        pair = [self.sum(), Polynomial.constant(1)]
        for name, divisor in reversed(self.divisors.values()):
            self.spend(sum(len(side.terms) for side in pair))
            highest = max((m.count(name) for m in chain(*(side.terms for side in pair))), default=0)
            pair = [self.cleared(side, name, divisor, highest) for side in pair]
        return pair[0].over(pair[1]) if self.divisors else pair[0]

    def cleared(self, side: Polynomial, name: str, divisor: Polynomial, highest: int) -> Polynomial:
        total = Polynomial()
        for power in range(highest + 1):  # Horner's rule
            terms = ((m, value) for m, value in side.terms.items() if m.count(name) == power)
            own = Polynomial({tuple(x for x in m if x != name): value for m, value in terms})
            self.spend(len(side.terms))
            total = self.multiply(total, divisor) + own
        return total


def parse_objective(text: str, declared: Container[str] | None = None) -> Polynomial | Quotient:
    if (expanded := read_expanded(text, declared)) is not None:
        return expanded
    parser = _Objective(text, declared)
    if "[" in parser.tokens:
        parser.fail("an objective is a polynomial or a quotient of two. For the mean E[p], write p.")
    objective = parser.quotient()
    parser.finish()
    return objective
