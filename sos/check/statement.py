"""Whether a certificate speaks of the problem that the user has in mind.

The order of the constraints, repeats and constant factors change neither the solutions nor what a
degree can prove, so systems are compared as sets of constraints, each up to a factor.
"""

from collections.abc import Hashable

from sos.algebra import Problem
from sos.algebra.names import shorten
from sos.algebra.polynomial import monomial_text
from sos.check.verdict import Rejected, constraint_text


def check_statement(own: Problem, expected: Problem) -> None:
    if own.sense != expected.sense:
        raise _other(f"its goal is {own.sense or 'feasibility'}, not {expected.sense or 'feasibility'}")
    if len(own.variables) != len(expected.variables):
        raise _other(f"its number of variables is {len(own.variables)}, not {len(expected.variables)}")
    for number, (found, wanted) in enumerate(zip(own.variables, expected.variables, strict=True)):
        if found != wanted:
            raise _other(f"its variable {number} is {shorten(found)}, not {shorten(wanted)}")
    if own.system != expected.system:
        stated, given = _constraints(own), _constraints(expected)
        if extra := [k for form, k in stated.items() if form not in given]:
            text = constraint_text(own.system[extra[0]])
            raise _other(f"its constraint {extra[0]}, {text}, is not in the given problem")
        if lacking := [k for form, k in given.items() if form not in stated]:
            raise _other(f"it lacks the constraint {constraint_text(expected.system[lacking[0]])}")
    if own.cost.terms != expected.cost.terms:
        monomial = min((own.cost - expected.cost).terms)
        raise _other(f"its objective has another coefficient of {shorten(monomial_text(monomial))}")
    if (own.denominator and own.denominator.terms) != (expected.denominator and expected.denominator.terms):
        raise _other("its objective has another denominator")


def _other(difference: str) -> Rejected:
    return Rejected("problem", f"the certificate is for another problem; {difference}")


def _constraints(problem: Problem) -> dict[Hashable, int]:
    """The first number of each constraint that is not 0, scaled by a factor that keeps its meaning."""
    forms: dict[Hashable, int] = {}
    for number, item in enumerate(problem.system):
        if terms := {
            (k, m): value for k, entry in enumerate(item.entries) for m, value in entry.terms.items()
        }:
            factor = terms[min(terms)] if item.is_equality else abs(terms[min(terms)])
            scaled = frozenset((monomial, str(value / factor)) for monomial, value in terms.items())
            forms.setdefault((item.is_equality, item.is_mean, len(item.rows), scaled), number)
    return forms
