"""Operations that users try and polynomials lack. Each says what to write in its place."""

from collections.abc import Callable
from typing import Any

from sos.errors import UsageError


def refused(message: str) -> Callable[..., Any]:
    def method(*_: Any, **__: Any) -> Any:
        raise UsageError(message)

    return method


def declined(operand: Any) -> Any:
    """An operand of another library may still know what to do. Python's own types do not."""
    kind = type(operand)
    if isinstance(operand, complex):
        raise UsageError("Coefficients are real. Use one variable for a real part and one for an imaginary.")
    if kind.__module__ == "builtins":
        fix = "sos.parse" if kind is str else "sos.array" if kind in (list, tuple) else "a number"
        raise UsageError(f"A polynomial cannot be combined with a {kind.__name__}. Use {fix}.")
    return NotImplemented


class Expression:
    """What polynomials, their quotients and their means all refuse."""

    __slots__ = ()
    __lt__ = __gt__ = refused("Strict inequalities are not supported. Use <= or >=, with a margin if needed.")
    __abs__ = refused("abs(p) is no polynomial. Add a variable t with t >= p and t >= -p, or use p**2.")
    __xor__ = __rxor__ = refused("In Python, ^ is not a power. Write x**2, or pass the text 'x^2'.")
    __rpow__ = refused("A variable cannot be an exponent. Use the exponents 0, 1, 2, ...")
    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __divmod__ = __round__ = refused(
        "Rounding and remainders give no polynomial. Divide with /, or write an integer as a sum of bits."
    )
    __and__ = __rand__ = __or__ = __ror__ = __invert__ = refused(
        "On bits, write x*y for 'and', x + y - x*y for 'or' and 1 - x for 'not'. Put constraints in a list."
    )
    __matmul__ = __rmatmul__ = refused("@ multiplies arrays. For a single polynomial, use *.")
    __float__ = __int__ = refused(
        "A polynomial is not a number, and has no sqrt, exp or the like. For its value, call it: p(x=1)."
    )
