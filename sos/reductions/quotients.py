"""A cost p / q is at least t wherever q is positive and p - t q is not negative."""

from dataclasses import replace

from sos.algebra import Polynomial, Rational, to_rational
from sos.algebra.numbers import ONE, ZERO
from sos.certificate import Certificate, Curve, Denominator, Identity, Moments, Vectors
from sos.certify.identity import bound_claim, constant_square, round_down, scaled_identity
from sos.certify.moments import pseudo_claim
from sos.moments.pseudo import PseudoExpectation
from sos.reductions.task import Reduction, Task


class Positivity(Reduction):
    """Minimise q, until its sign is known."""

    name, is_root = "the denominator", True
    keeps_solutions, keeps_value, seeks_sign = False, False, True

    def __init__(self, outer: Task) -> None:
        super().__init__(outer, outer.about(outer.problem.replace(minimize=outer.problem.denominator)))

    def lift(self, certificate: Certificate) -> Certificate | None:
        return super().lift(certificate) if certificate.claim.kind == "infeasible" else None


class Level(Reduction):
    """Minimise (p - `level` q) / `scale`."""

    name, is_root = "a level of the quotient", True
    keeps_solutions, keeps_value = False, False

    def __init__(self, outer: Task, level: Rational, scale: Rational, positivity: Certificate | None) -> None:
        problem, self.level, self.scale, self.positivity = outer.problem, level, scale, positivity
        self.denominator = problem.denominator or Polynomial()
        cost = (problem.cost - self.denominator * level) * (1 / scale)
        super().__init__(outer, outer.about(problem.with_cost(cost)))

    def lift(self, certificate: Certificate) -> Certificate | None:
        proof, problem = certificate.proof, self.outer.problem
        if certificate.claim.kind == "infeasible" or isinstance(proof, Curve):
            return super().lift(certificate)
        excess = to_rational(certificate.claim.value or 0) * (
            self.scale if problem.sense == "minimize" else -self.scale
        )
        if isinstance(proof, Identity) and self.positivity:
            return self._bound(proof, excess, self.positivity)
        if not isinstance(proof, Moments | Vectors):
            return None
        mean = to_rational(PseudoExpectation.from_certificate(certificate).exact(self.denominator))
        claim = pseudo_claim(problem, self.level + excess / (mean or ONE))
        return Certificate(problem, certificate.degree, claim, proof.listed())

    def _bound(self, proof: Identity, excess: Rational, positivity: Certificate) -> Certificate:
        """From p - t q = excess + S and q = least + T: p - (t - d) q = S + d T + (excess + d least)."""
        below = positivity.proof
        assert isinstance(below, Identity)
        least, problem = to_rational(positivity.claim.value), self.outer.problem
        bound = self.level if excess >= 0 else round_down(self.level + excess / least)
        proof, drop = scaled_identity(proof, self.scale), self.level - bound
        added = scaled_identity(below, drop) if drop else Identity()
        multipliers = {
            number: proof.multipliers.get(number, Polynomial()) + added.multipliers.get(number, ZERO)
            for number in {*proof.multipliers, *added.multipliers}
        }
        rest = [constant_square(spare)] if (spare := excess + drop * least) else []
        whole = Identity([*proof.squares, *added.squares, *rest], multipliers, proof.reduced or added.reduced)
        certificate = Certificate(problem, positivity.degree, bound_claim(problem, bound), whole)
        return replace(certificate, denominator=Denominator(least, below))
