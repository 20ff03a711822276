"""OPB, the format of the pseudo-Boolean competitions: a polynomial problem over bits."""

import re
from typing import Any

from sos.algebra import Constraint, Problem
from sos.algebra.numbers import ZERO
from sos.algebra.polynomial import MAX_DEGREE, Coefficients, natural_order, shorten
from sos.errors import LimitError
from sos.formats.source import Source, check_count, fail, number
from sos.problems.parts import numbered, on_bits, require_terms, without_zeros

_NUMBER, _LITERAL = r"[-+]?\s*+[0-9]++(?:\.[0-9]+)?+", r"(?:\s*+\*|\s)\s*+~?[A-Za-z_]\w*+"
_TERM = re.compile(rf"({_NUMBER})((?:{_LITERAL})*+)")
_SUM = rf"(?:\s*+(?:{_NUMBER}(?:{_LITERAL})++|(?=[-+]){_NUMBER}(?=\s*(?:[-+<>=]|$))))*+"
_STATEMENT = re.compile(rf"(min|max):({_SUM})|({_SUM})\s*([<>]?=)\s*({_NUMBER})", re.ASCII)


def read_opb(source: Source) -> Problem:
    """x^2 = x; the file's constraints as claims; its objective, if any. `~x` is 1 - x."""
    *statements, rest = re.sub(r"(?m)^[ \t]*\*.*", "", source.text).split(";")
    goal: dict[str, Any] = {}
    claims, names, size, end = [], set(), 0, 1
    for place, text in enumerate([*statements, rest] if rest.strip() else statements):
        line, end = end + text.count("\n", 0, len(text) - len(text.lstrip())), end + text.count("\n")
        if text.lstrip().startswith(("soft:", "[")):
            fail(line, "the soft constraints of WBO are not read. Move them into the objective 'min:'.")
        if place == len(statements):
            fail(line, "the last statement does not end with ';'. Get the complete file, or add the ';'.")
        if not (match := _STATEMENT.fullmatch(text.strip())) or (match[1] and goal):
            found = shorten(" ".join(text.split()))
            fail(line, f"expected one 'min: +1 x1 ;' and lines like '+2 x1 ~x2 -1 x3 >= 1 ;', not {found!r}.")
        terms: Coefficients = {} if match[1] else {(): -number(line, "".join(match[5].split()))}
        for coefficient, product in _TERM.findall(match[2] or match[3] or ""):
            literals = set(product.replace("*", " ").split())
            if len(literals) > MAX_DEGREE:
                raise LimitError(f"Line {line}: a product passes the limit of {MAX_DEGREE} factors.")
            plain = {literal for literal in literals if literal[0] != "~"}
            negated = {literal[1:] for literal in literals - plain}
            names |= plain | negated
            require_terms(size := size + 2 ** min(len(negated), 64), "The products")
            expanded = [(plain, number(line, "".join(coefficient.split())))]
            for name in negated:
                expanded += [(factors | {name}, -value) for factors, value in expanded]
            for factors, value in expanded:
                monomial = tuple(sorted(factors))
                terms[monomial] = terms.get(monomial, ZERO) + value
        polynomial = without_zeros(terms)
        if match[1]:
            goal[f"{match[1]}imize"] = polynomial
        else:
            polynomial = -polynomial if match[4] == "<=" else polynomial
            claims.append(Constraint(polynomial, "==" if match[4] == "=" else ">="))
    if header := re.search(r"#variable=\s*([0-9]{1,18})\s+#constraint=\s*([0-9]{1,18})", source.text):
        line = source.text.count("\n", 0, header.start()) + 1
        check_count(line, "constraints", int(header[2]), len(claims))
        if names <= set(declared := numbered(int(header[1]))):
            names = set(declared)
    if not names:
        fail(1, "no variable occurs. Write constraints like '+1 x1 +1 x2 >= 1 ;'.")
    x = sorted(names, key=natural_order)
    return Problem(constraints=on_bits(x), claims=claims, variables=x, **goal)
