"""From an identity modulo the rewrite rules to one that spells out the rules' multipliers."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from sos.algebra import Monomial, Polynomial
from sos.algebra.numbers import ZERO
from sos.algebra.polynomial import Coefficients
from sos.certificate import Certificate, Identity
from sos.check.identity import discrepancy
from sos.check.rules import Rules
from sos.errors import InputError


def decode(rules: Rules, monomials: np.ndarray) -> list[Monomial]:
    names = ("", *rules.names)
    return [tuple(sorted([names[number] for number in column if number])) for column in monomials.T.tolist()]


def identity_of(certificate: Certificate) -> Identity:
    if not isinstance(certificate.proof, Identity):
        raise InputError(
            f"A {certificate.claim.kind} certificate has no identity. Use a bound or refutation."
        )
    return certificate.proof


def to_plain(certificate: Certificate) -> Certificate:
    """The same bound or refutation as an exact identity with no reduction, at the same degree.

    The squares stay as they are. The difference of the two sides is divided by the rules, from its
    highest degree down, and the quotients join the multipliers.
    """
    proof, problem = identity_of(certificate), certificate.problem
    if not proof.reduced:
        return certificate
    rules = {left: (number, right) for number, (left, right) in Rules(problem, True).used.items()}
    no_rules = Rules(problem, False)
    excess = discrepancy(no_rules, certificate, proof)
    levels: dict[int, Coefficients] = defaultdict(dict)
    for monomial, value in zip(decode(no_rules, excess.monomials), excess.values, strict=True):
        levels[len(monomial)][monomial] = value

    quotients: dict[int, Coefficients] = defaultdict(dict)
    for degree in range(max(levels, default=0), -1, -1):
        for monomial, value in levels.pop(degree, {}).items():
            if not value:
                continue
            divisors = chain(
                combinations(monomial, 2), zip(monomial, monomial[1:], monomial[2:], strict=False)
            )
            if (left := next((divisor for divisor in divisors if divisor in rules), None)) is None:
                raise InputError("This certificate's identity does not hold. Run sos.verify for the cause.")
            (number, right), rest = rules[left], list(monomial)
            for name in left:
                rest.remove(name)
            quotients[number][tuple(rest)] = -value / problem.system[number].polynomial.terms[left]
            if right is not None:
                lower = tuple(sorted([*rest, *right]))
                levels[len(lower)][lower] = levels[len(lower)].get(lower, ZERO) + value
    return replace(certificate, proof=Identity(proof.squares, added(dict(proof.multipliers), quotients)))


def added(multipliers: dict[int, Polynomial], extra: dict[int, Coefficients]) -> dict[int, Polynomial]:
    """The sums, in the order of the constraints and without those that are zero."""
    numbers = sorted({*multipliers, *extra})
    sums = {k: multipliers.get(k, Polynomial()) + Polynomial(extra.get(k, {})) for k in numbers}
    return {number: total for number, total in sums.items() if total}
