"""Optimality: a solution, and a proved bound that leaves no room for a better one.

Either the bound is the solution's value, or the objective's values at solutions all differ by whole
multiples of a spacing, and the bound is less than one spacing away.
"""

import numpy as np

from sos.algebra import Problem, Rational, to_rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Atom, Claim, Optimum
from sos.certificate.limits import MAX_SPACING_WORK, clear_denominators, require_numbers, require_within
from sos.check.identity import collect
from sos.check.monomials import classes, keys, sort_factors
from sos.check.points import mean_cost
from sos.check.rules import SIGN, Rules
from sos.check.verdict import Rejected, number_text


def check_optimum(problem: Problem, bound: Claim, optimum: Optimum) -> None:
    """`bound` must have been proved."""
    if bound.kind not in ("upper_bound", "lower_bound"):
        raise Rejected("claim", f"an optimum goes with a bound, not with {bound.kind}")
    cost, denominator = mean_cost(problem, [Atom(ONE, optimum.point)])
    value = (cost if problem.sense == "minimize" else -cost) / denominator
    if value != optimum.value:
        raise Rejected(
            "value", f"the point's value is {number_text(value)}, not {number_text(optimum.value)}"
        )
    room = abs(to_rational(bound.value) - value)
    if room and room >= (optimum.spacing or ZERO):
        raise Rejected("optimum", f"the bound leaves room for a value that is {number_text(room)} better")
    if optimum.spacing is not None:
        _check_spacing(problem, optimum.spacing)


def _check_spacing(problem: Problem, spacing: Rational) -> None:
    """With each sign written 1 - 2 u, the objective must be a constant + spacing * an integer polynomial.

    Bits, ternary variables and each u are integers at every solution, and then so is that polynomial.
    """
    if problem.denominator or problem.has_means:
        raise Rejected("spacing", "the values of a quotient or of a mean have none")
    rules = Rules(problem, True)
    terms = collect(rules, rules.terms([problem.cost]))
    for number in np.unique(terms.monomials).tolist():
        if number and rules.names[number - 1] not in rules.powers:
            name = rules.text(np.array([number]))
            raise Rejected("spacing", f"{name} is in the objective, but is no sign, bit or ternary variable")

    # Only the coefficients' remainders matter, so terms are dropped as soon as they are whole.
    numerators, modulus = clear_denominators(list(terms.values / spacing))
    monomials, values = terms.monomials, np.array(numerators, object) % modulus
    is_sign = np.array([False, *(rules.powers.get(name) == SIGN for name in rules.names)])
    for place in np.flatnonzero(is_sign[monomials].any(axis=1)):
        monomials, values = monomials[:, values != 0], values[values != 0]
        require_within(
            len(values) * max(len(monomials), 4) ** 2, MAX_SPACING_WORK, "steps to check a spacing"
        )
        require_numbers(2 * len(values), bits := modulus.bit_length(), len(values) * (400 + bits))
        signs = is_sign[monomials[place]]
        without = monomials[:, signs]
        without[place] = 0
        monomials = np.hstack([monomials, without])
        values = np.concatenate([np.where(signs, -2 * values % modulus, values), values[signs]])

    sort_factors(monomials)
    examples, labels = classes(keys(monomials, rules.base))
    totals = np.zeros(len(examples), object)
    np.add.at(totals, labels, values)
    if (totals % modulus != 0)[monomials[:, examples].any(axis=0)].any():
        raise Rejected(
            "spacing", f"the objective's values need not differ by multiples of {number_text(spacing)}"
        )
