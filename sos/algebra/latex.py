"""LaTeX for notebooks. Long polynomials and systems are cut, and say so."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sos.algebra.names import shown
from sos.algebra.numbers import Rational

if TYPE_CHECKING:
    from sos.algebra.constraint import Constraint
    from sos.algebra.polynomial import Polynomial
    from sos.algebra.problem import Problem

_TERMS_SHOWN, _CONSTRAINTS_SHOWN = 40, 10
_RELATIONS = {"==": "=", "<=": r"\le", ">=": r"\ge"}


def number_latex(value: Rational) -> str:
    return str(value) if value.q == 1 else rf"{'-' * (value < 0)}\frac{{{abs(value.p)}}}{{{value.q}}}"


def name_latex(name: str) -> str:
    """Digits at the end become a subscript: x1_2 is x with the index 1,2."""
    match = re.fullmatch(r"(\w+?)_?([0-9]+(?:_[0-9]+)*)", name)
    stem, index = match.groups() if match else (name, "")
    if len(stem := shown(stem)) > 1 or stem == "_":
        stem = r"\mathit{" + stem.replace("\\", r"\backslash ").replace("_", r"\_") + "}"
    return f"{stem}_{{{index.replace('_', ',')}}}" if index else stem


def polynomial_latex(polynomial: Polynomial) -> str:
    parts = []
    for monomial, value in polynomial.ordered_terms()[:_TERMS_SHOWN]:
        powers = ((name_latex(name), len(list(run))) for name, run in groupby(monomial))
        factors = [name if power == 1 else f"{name}^{{{power}}}" for name, power in powers]
        size = [] if factors and abs(value) == 1 else [number_latex(abs(value))]
        parts.append(" ".join(["-" if value < 0 else "+", *size, *factors]))
    if len(polynomial.terms) > _TERMS_SHOWN:
        parts.append(rf"+ \cdots \text{{ ({len(polynomial.terms)} terms)}}")
    return " ".join(parts).removeprefix("+ ") or "0"


def constraint_latex(constraint: Constraint) -> str:
    form = r"\mathbb{{E}}\left[{}\right]" if constraint.is_mean else "{}"
    if constraint.matrix:
        return (
            form.format(matrix_latex(map(polynomial_latex, row) for row in constraint.matrix)) + r" \succeq 0"
        )
    left, relation, right = constraint.sides()
    return f"{form.format(polynomial_latex(left))} {_RELATIONS[relation]} {number_latex(right)}"


def matrix_latex(rows: Iterable[Iterable[str]]) -> str:
    return r"\begin{pmatrix}" + r" \\ ".join(" & ".join(row) for row in rows) + r"\end{pmatrix}"


def objective_latex(goal: Any) -> str:
    if not hasattr(goal, "numerator"):
        return polynomial_latex(goal)
    return rf"\frac{{{polynomial_latex(goal.numerator)}}}{{{polynomial_latex(goal.denominator)}}}"


def problem_latex(problem: Problem) -> str:
    goal = problem.objective
    rows = [] if goal is None else [rf"\text{{{problem.sense}}} & {objective_latex(goal)}"]
    for title, items in (("subject to", problem.constraints), ("assuming", problem.claims)):
        texts = [constraint_latex(item) for item in items[:_CONSTRAINTS_SHOWN]]
        if len(items) > len(texts):
            texts.append(rf"\text{{and {len(items) - len(texts)} more}}")
        rows += [rf"\text{{{title * (i == 0)}}} & {text}" for i, text in enumerate(texts)]
    return r"\begin{array}{ll} " + r" \\ ".join(rows) + r" \end{array}"
