"""To and from sympy, node by node. No text ever reaches sympy's parser, which would evaluate it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sos.algebra.names import require_name, shorten
from sos.algebra.numbers import Rational
from sos.algebra.squares import Coefficients
from sos.errors import InputError, import_extra

if TYPE_CHECKING:  # polynomials call this module, so they pass it their class as `kind`
    from sos.algebra.constraint import Constraint
    from sos.algebra.polynomial import Polynomial


def relation_to_sympy(left: Coefficients, relation: str, right: Rational) -> Any:
    sympy = import_extra("sympy", "sympy", "Converting to sympy")
    return sympy.Rel(to_sympy(left), to_sympy({(): right}), relation, evaluate=False)


def to_sympy(polynomial: Coefficients) -> Any:
    sympy = import_extra("sympy", "sympy", "Converting to sympy")
    symbols = {name: sympy.Symbol(name) for name in set().union(*polynomial)}
    terms = (
        sympy.Mul(sympy.Rational(int(value.p), int(value.q)), *(symbols[name] for name in monomial))
        for monomial, value in polynomial.items()
    )
    return sympy.Add(*terms)


def polynomial_from_sympy(expression: Any, kind: type[Polynomial]) -> Any:
    """A quotient, if it divides by a polynomial."""
    if getattr(expression, "shape", None) == (1, 1):
        expression = expression[0, 0]
    if getattr(expression, "is_Poly", False):
        expression = expression.as_expr()
    _require_distinct_names(expression)
    return _convert(expression, kind)


def constraint_from_sympy(relation: Any, kind: type[Polynomial]) -> Constraint:
    if type(relation).__name__ in ("BooleanTrue", "BooleanFalse"):  # sympy has already decided it
        return kind.constant(0 if relation else -1) >= 0
    symbol = getattr(relation, "rel_op", None)
    if symbol not in ("==", ">=", "<="):
        raise InputError(
            f"{shorten(str(relation))} is not a constraint. Use sympy.Eq(p, q), p <= q or p >= q."
        )
    _require_distinct_names(relation)
    difference = _convert(relation.lhs, kind) - _convert(relation.rhs, kind)
    return difference == 0 if symbol == "==" else difference >= 0 if symbol == ">=" else difference <= 0


def _require_distinct_names(expression: Any) -> None:
    symbols = expression.free_symbols
    if len({str(symbol) for symbol in symbols}) < len(symbols):
        raise InputError("Two different sympy symbols have the same name. Give each its own.")


def _convert(node: Any, kind: type[Polynomial]) -> Polynomial:
    def is_a(name: str) -> bool:
        return bool(getattr(node, f"is_{name}", False)) and not getattr(node, "is_Matrix", False)

    if is_a("Symbol"):
        return kind.monomial([require_name(str(node))])
    if is_a("Rational"):
        return kind.constant(node)
    if is_a("Float"):  # 53 bits mean that it came from a Python float
        return kind.constant(float(node) if node._prec == 53 else str(node))
    if is_a("Add"):
        return sum((_convert(part, kind) for part in node.args), kind())
    if is_a("Mul"):
        product = kind.constant(1)
        for factor in node.args:
            product *= _convert(factor, kind)
        return product
    if is_a("Pow") and node.exp.is_Number and (float(node.exp).is_integer()):
        power = _convert(node.base, kind) ** abs(int(node.exp))
        return 1 / power if node.exp < 0 else power
    raise InputError(
        f"{shorten(str(node))} is not a polynomial with rational coefficients. For an algebraic number "
        "such as sqrt(2), add a variable r with r^2 == 2 and r >= 0."
    )
