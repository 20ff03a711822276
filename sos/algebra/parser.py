"""Text to polynomials. Text is parsed, never evaluated, and expansion is paid for before it is done.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = {"+" | "-"} atom [("^" | "**") signed]
atom    = number | name | "(" sum ")"
"""

import math
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

from sos.algebra import squares
from sos.algebra.names import NAME, misleads, respelling, shorten
from sos.algebra.numbers import MAX_BITS, MAX_DIGITS, ONE, ZERO, Rational, parse_number
from sos.algebra.polynomial import MAX_DEGREE, Coefficients, Monomial, Polynomial
from sos.errors import InputError, LimitError, SosError

_TOKEN = re.compile(
    rf"{NAME.pattern}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\*\*|>>|<<|[=<>!]=|\S",
)
_POWER = re.compile(rf"({NAME.pattern})(?:\^([0-9]{{1,2}}))?")
_END = ""

MAX_NESTING = 100
MAX_EXPANSION = 3_000_000  # products of terms in one text, weighted by their size
_PER_CHARACTER = 50  # further products that a text earns for the file that it is in

_file_allowance: ContextVar[int | None] = ContextVar("file_allowance", default=None)


@contextmanager
def one_file(most: float = math.inf) -> Iterator[None]:
    """Let the texts parsed inside share one allowance, so that many short powers cannot stall a reader."""
    if _file_allowance.get() is not None:
        yield
        return
    token = _file_allowance.set(int(min(MAX_EXPANSION, most)))
    try:
        yield
    finally:
        _file_allowance.reset(token)


def _bits(terms: Coefficients) -> int:
    return max((value.height_bits() for value in terms.values()), default=0)


class Parser:
    def __init__(self, text: str, declared: Container[str] | None) -> None:
        if not isinstance(text, str):
            raise InputError(f'Expected text such as "x^2 + 1", not {type(text).__name__}.')
        self.text, self.declared = text, declared
        self.tokens = [_END, *reversed(_TOKEN.findall(text))]  # a stack: the next token is last
        self.known: dict[str, str] = {}
        self.depth = 0
        self.allowance = MAX_EXPANSION
        self.shared = _file_allowance.get()
        if self.shared is not None:
            self.shared += _PER_CHARACTER * len(text)
            self.allowance = min(self.allowance, self.shared)
            self.shared -= self.allowance
        self.limit = self.allowance

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"Cannot read {shorten(self.text)!r}: {cause}")

    def refuse(self, cause: str) -> NoReturn:
        raise LimitError(f"Cannot expand {shorten(self.text)!r}: {cause}")

    def require_plain(self, token: str) -> None:
        if misleads(token):
            self.fail(f"{respelling(self.text if len(self.text) <= 60 else shorten(token))}.")

    def unexpected(self, wanted: str) -> NoReturn:
        self.require_plain(token := self.tokens[-1])
        if token in ("<", ">", "!=", "="):
            self.fail(f"'{token}' is not supported. A constraint has one of ==, <= and >=.")
        found = f"{shorten(token, 20)!r}" if token else "the end"
        self.fail(f"expected {wanted} but found {found}.")

    def finish(self) -> None:
        if self.tokens[-1] != _END:
            self.unexpected("an operator (write products with *) or the end")
        if self.shared is not None:
            _file_allowance.set(self.shared + self.allowance)

    def sum(self) -> Polynomial:
        total: Coefficients = {}
        parts: (
            list[tuple[int, Coefficients, squares.TypedSquares | None]] | None
        ) = []  # while all are squares
        while True:
            terms, typed = self.product()
            for monomial, value in terms.items():
                total[monomial] = self.bounded(total[monomial] + value) if monomial in total else value
            if parts is not None and (typed or squares.is_even(terms)):
                parts.append((1, terms, typed))
            else:
                parts = None
            if self.tokens[-1] not in ("+", "-"):  # the sign itself is read by `signed`
                total = {monomial: value for monomial, value in total.items() if value}
                if parts and any(part[2] for part in parts):
                    return Polynomial(total, squares.of_sum(parts, len(total)))
                return Polynomial(total)

    def product(self) -> tuple[Coefficients, squares.TypedSquares | None]:
        """Numbers and names, the bulk of long texts, are gathered without making polynomials."""
        coefficient, names, expanded = ONE, [], None
        operator = "*"
        while True:
            factor = self.signed()
            if operator == "/":
                inverse = self.reciprocal(self.polynomial(factor))
                factor = inverse if inverse.degree else inverse.terms[()]
            if isinstance(factor, str):
                names.append(factor)
            elif isinstance(factor, Polynomial):
                expanded = factor if expanded is None else self.multiply(expanded, factor)
            else:
                coefficient = self.bounded(coefficient * factor)
            if self.tokens[-1] not in ("*", "/"):
                break
            operator = self.tokens.pop()
        self.require_degree(len(names))
        term = {tuple(sorted(names)): coefficient} if coefficient else {}
        if expanded is None:
            return term, None
        whole = self.multiply(expanded, Polynomial(term))
        return whole.terms, whole.squares

    def signed(self) -> str | Rational | Polynomial:
        negative = False
        while self.tokens[-1] in ("+", "-"):
            negative ^= self.tokens.pop() == "-"
        value = self.atom()
        if self.tokens[-1] in ("^", "**"):
            self.tokens.pop()
            self.descend()
            value = self.power(self.polynomial(value), self.polynomial(self.signed()))
            self.depth -= 1
        if negative:
            return -self.polynomial(value) if isinstance(value, str) else -value
        return value

    def atom(self) -> str | Rational | Polynomial:
        token = self.tokens[-1]
        if token in self.known:
            return self.known[self.tokens.pop()]
        if token == "(":
            self.tokens.pop()
            self.descend()
            inner = self.sum()
            self.depth -= 1
            if self.tokens[-1] != ")":
                self.unexpected("an operator or ')'")
            self.tokens.pop()
            return inner
        if token and token[0] in ".0123456789" and token != ".":
            return parse_number(self.tokens.pop())
        if not NAME.fullmatch(token):
            self.unexpected("a number, a variable or '('")
        if self.declared is None or token not in self.declared:
            self.require_plain(token)
        if self.tokens[-2] == "(":
            self.fail(f"{token}(...) is not a polynomial. There are no functions; write products with *.")
        if self.declared is not None and token not in self.declared:
            self.fail(f"{shorten(token, 30)!r} is not a declared variable. Add it to 'variables'.")
        return self.known.setdefault(token, self.tokens.pop())

    @staticmethod
    def polynomial(value: str | Rational | Polynomial) -> Polynomial:
        if isinstance(value, str):
            return Polynomial({(value,): ONE})
        return value if isinstance(value, Polynomial) else Polynomial.constant(value)

    def power(self, base: Polynomial, exponent: Polynomial) -> Polynomial:
        value = exponent.terms.get((), ZERO)
        if exponent.degree or value.q != 1 or (value < 0 and base.degree):
            self.fail(f"the exponent {shorten(str(exponent))} does not give a polynomial. Use 0, 1, 2, ...")
        count = abs(int(value.p))
        self.require_degree(count * base.degree)
        if len(base.terms) > 1:
            return base.power(count, self.multiply)
        monomial, coefficient = next(iter(base.terms.items()), ((), ZERO))
        if count * max(_bits(base.terms) - 1, 1) > MAX_BITS:
            self.refuse(f"a power passes the limit of {MAX_DIGITS} digits.")
        bits = count * _bits(base.terms)  # sums of many long fractions take quadratic time
        self.spend(count * len(monomial) // 16 + (bits if bits > 512 and abs(coefficient) != 1 else 0))
        result = Polynomial.from_terms([(monomial * count, self.bounded(coefficient**count))])
        return self.reciprocal(result) if value < 0 else result

    def reciprocal(self, divisor: Polynomial) -> Polynomial:
        if divisor.degree:
            self.fail(
                "only an objective may divide by a polynomial. Divide only by constants here; for a "
                "quotient, add a variable q and the constraint q*divisor == dividend."
            )
        return 1 / divisor

    def multiply(self, left: Polynomial, right: Polynomial) -> Polynomial:
        degree, bits = left.degree + right.degree, _bits(left.terms) + _bits(right.terms)
        self.require_degree(degree)
        if min(len(left.terms), len(right.terms)) > 1 or degree > 16 or bits > 512 or self.shared is not None:
            self.spend(len(left.terms) * len(right.terms) * (1 + degree // 16 + bits // 512))
        else:
            self.spend(len(left.terms) * len(right.terms) // 4)
        product: Coefficients = {}
        for first, a in left.terms.items():
            for second, b in right.terms.items():
                monomial = tuple(sorted(first + second))
                product[monomial] = self.bounded(product.get(monomial, ZERO) + a * b)
        typed = squares.of_product(left.terms, left.squares, right.terms, right.squares)
        return Polynomial({monomial: value for monomial, value in product.items() if value}, typed)

    def spend(self, work: int) -> None:
        self.allowance -= work
        if self.allowance < 0:
            self.refuse(f"it passes the limit of {self.limit:,} products of terms. Write it expanded.")

    def bounded(self, value: Rational) -> Rational:
        if value.height_bits() > MAX_BITS:
            self.refuse(f"a coefficient passes the limit of {MAX_DIGITS} digits.")
        return value

    def require_degree(self, degree: int) -> None:
        if degree > MAX_DEGREE:
            self.refuse(f"its degree passes the limit of {MAX_DEGREE}.")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.refuse(f"it is nested more than {MAX_NESTING} levels deep.")


def read_expanded(text: str, declared: Container[str] | None) -> Polynomial | None:
    """A short cut for distinct terms as they are printed, `3/2*x^2*y - y`; None for any other text."""
    terms: Coefficients = {}
    powers: dict[str, Monomial] = {}
    for term in text.replace(" - ", " + -").split(" + "):
        negative = term.startswith("-")
        parts = term[negative:].split("*")
        names: list[str] = []
        try:
            value = parse_number(parts.pop(0)) if parts[0][:1].isdigit() else ONE
        except SosError:
            return None
        for part in parts:
            if part not in powers:
                match = _POWER.fullmatch(part)
                if not match or (misleads(part) if declared is None else match[1] not in declared):
                    return None
                powers[part] = (match[1],) * int(match[2] or 1)
            names += powers[part]
        names.sort()
        if (monomial := tuple(names)) in terms or len(names) > MAX_DEGREE:
            return None
        terms[monomial] = -value if negative else value
    if (shared := _file_allowance.get()) is not None:
        _file_allowance.set(shared + _PER_CHARACTER * len(text))
    return Polynomial(terms if all(terms.values()) else {key: value for key, value in terms.items() if value})


def parse(text: str, declared: Container[str] | None = None) -> Polynomial:
    """Read a polynomial such as `"x^4 - 0.5*x*y"`. With `declared`, other names are errors."""
    if isinstance(text, str) and (expanded := read_expanded(text, declared)) is not None:
        return expanded
    parser = Parser(text, declared)
    polynomial = parser.sum()
    parser.finish()
    return polynomial
