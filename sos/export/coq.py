"""A bound or refutation as a theorem about real numbers, which Coq proves with its standard library alone.

The statement is the problem as given. The proof clears all denominators, since Coq is much faster on
integers, and shows that a positive multiple of the target is a sum of terms that are not negative.
"""

import json
import math
import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from textwrap import fill

from sos.algebra import Constraint, Polynomial, Rational, to_rational
from sos.algebra.numbers import MAX_BITS, ONE
from sos.certificate import Certificate, Identity
from sos.check import verify
from sos.check.identity import target
from sos.check.products import with_products
from sos.conditioning.plain import identity_of, to_plain
from sos.errors import InputError, LimitError
from sos.export.squares import weighted_squares

MAX_CELLS = 10_000  # of all Gram matrices together

_PRELUDE = """\
Require Import Reals List Lra.
Import ListNotations.
Local Open Scope R_scope.

Fixpoint squares (terms : list (positive * R)) : R :=
  match terms with
  | [] => 0
  | (weight, base) :: rest => IZR (Zpos weight) * (base * base) + squares rest
  end.

Lemma squares_nonneg terms : 0 <= squares terms.
Proof.
  induction terms as [| [weight base] rest IH]; cbn [squares]; [apply Rle_refl |].
  apply Rplus_le_le_0_compat; [| exact IH].
  apply Rmult_le_pos; [apply IZR_le; discriminate | apply Rle_0_sqr].
Qed.

Lemma localised {g} (holds : 0 <= g) terms : 0 <= squares terms * g.
Proof. apply Rmult_le_pos; [apply squares_nonneg | exact holds]. Qed.

Lemma multiple {g} (holds : g = 0) factor : 0 <= factor * g.
Proof. rewrite holds, Rmult_0_r. apply Rle_refl. Qed.

Lemma both {a b} : 0 <= a -> 0 <= b -> 0 <= a + b.
Proof. apply Rplus_le_le_0_compat. Qed.

Lemma rescaled {sum} (holds : 0 <= sum) scale goal : IZR (Zpos scale) * goal = sum -> 0 <= goal.
Proof.
  intro same. apply Rmult_le_reg_l with (IZR (Zpos scale)); [apply IZR_lt; reflexivity |].
  rewrite same, Rmult_0_r. exact holds.
Qed.
"""


def to_coq(certificate: Certificate) -> str:
    """The text of a Coq file that proves the certificate's bound or refutation."""
    proof = identity_of(certificate)
    certificate.problem.require_plain("A proof for Coq")
    if (cells := sum(len(square.basis) ** 2 for square in proof.squares)) > MAX_CELLS:
        raise LimitError(
            f"The proof's Gram matrices have {cells:,} cells, past the limit of {MAX_CELLS:,} for Coq. "
            "Use a lower degree, or check it with sos verify."
        )
    if not (verdict := verify(certificate)):
        raise InputError(f"The certificate is wrong, so it has no proof in Coq. {verdict.reason}")
    writer = _Writer(certificate)
    lines = [
        *writer.legend(),
        *writer.statement(),
        "Proof.",
        *writer.script(identity_of(to_plain(with_products(certificate)))),
        "Qed.",
    ]
    wrapped = (
        fill(line, 110, subsequent_indent="      ", break_long_words=False, break_on_hyphens=False)
        for line in lines
    )
    return "\n".join(
        ["(* Written by sos. Only the theorem's statement needs reading. *)\n", _PRELUDE, *wrapped, ""]
    )


def _identifier(name: str, place: int) -> str:
    """Names like x and y2 are safe. Any other could be a keyword, a constant or a name of the proof."""
    if re.fullmatch("[a-z][0-9_]*", name):
        return name
    return f"var_{name}" if name.isascii() else f"var{place}"


def _in_comment(label: Hashable) -> str:
    """ASCII without the characters that open or close a comment or a string."""
    return re.sub(r'\*|\\"', lambda match: f"\\u{ord(match[0][-1]):04x}", json.dumps(str(label))[1:-1])


def _denominator(values: Iterable[Rational]) -> int:
    return math.lcm(*(int(value.q) for value in values))


def _primitive(polynomial: Polynomial) -> tuple[Rational, Polynomial]:
    """A positive c and a polynomial p with coprime integer coefficients, whose product is the given one."""
    values = polynomial.terms.values()
    content = Rational(math.gcd(*(int(value.p) for value in values)) or 1, _denominator(values))
    return content, polynomial / content


def _sum_of(facts: Sequence[str]) -> str:
    """Balanced, so that Coq's work stays near linear in the number of facts."""
    if len(facts) < 2:
        return facts[0] if facts else "(Rle_refl 0)"
    return f"(both {_sum_of(facts[: len(facts) // 2])} {_sum_of(facts[len(facts) // 2 :])})"


class _Writer:
    def __init__(self, certificate: Certificate) -> None:
        self.certificate, self.problem = certificate, certificate.problem
        self.names = {name: _identifier(name, i) for i, name in enumerate(self.problem.variables, 1)}

    def renamed(self, polynomial: Polynomial) -> Polynomial:
        if any(value.height_bits() > MAX_BITS for value in polynomial.terms.values()):
            raise LimitError("The proof's numbers grow too long for Coq. Check it with sos verify.")
        return Polynomial.from_terms((map(self.names.__getitem__, m), c) for m, c in polynomial.terms.items())

    def legend(self) -> list[str]:
        labels = ((identifier, self.problem.label(name)) for name, identifier in self.names.items())
        return [f"(* {name} stands for {_in_comment(label)} *)" for name, label in labels if name != label]

    def statement(self) -> list[str]:
        claim, objective = self.certificate.claim, self.problem.objective
        relation = "<=" if claim.kind == "upper_bound" else ">="
        conclusion = "False"
        if isinstance(objective, Polynomial) and claim.value is not None:
            conclusion = f"{self.renamed(objective)} {relation} {to_rational(claim.value)}"
        hypotheses = (
            Constraint(self.renamed(item.polynomial), item.relation) for item in self.problem.system
        )
        binder = f" forall {' '.join(self.names.values())} : R," if self.names else ""
        return [
            f"Theorem sos_{claim.kind} :{binder}",
            *(f"  {str(item).replace('==', '=')} ->" for item in hypotheses),
            f"  {conclusion}.",
        ]

    def script(self, proof: Identity) -> list[str]:
        system, refutes = self.problem.system, self.certificate.claim.value is None
        size, goal = _primitive(
            Polynomial.constant(-1) if refutes else sum(target(self.certificate), Polynomial())
        )
        used = {
            *proof.multipliers,
            *(square.constraint for square in proof.squares if square.constraint is not None),
        }
        products = {k: pair for k, pair in enumerate(self.certificate.products, len(system)) if k in used}
        given = sorted({*used, *chain(*products.values())} - products.keys())
        cleared = {k: _primitive(system[k].polynomial) for k in given}
        for k, (i, j) in products.items():
            cleared[k] = cleared[i][0] * cleared[j][0], cleared[i][1] * cleared[j][1]

        # Each term as a rational weight times integer polynomials, for the target in integers.
        multiples = {i: factor * (cleared[i][0] / size) for i, factor in proof.multipliers.items() if factor}
        squares = []
        for square in proof.squares:
            share = (ONE if square.constraint is None else cleared[square.constraint][0]) / size
            pairs = ((weight, *_primitive(base)) for weight, base in weighted_squares(square))
            squares.append((square.constraint, [(share * weight * c * c, base) for weight, c, base in pairs]))
        weights = [weight for _, terms in squares for weight, _ in terms]
        scale = _denominator([*weights, *(c for factor in multiples.values() for c in factor.terms.values())])

        lines = [f"  intros {' '.join([*self.names.values(), *(f'hyp{i}' for i in range(len(system)))])}."]
        for i in given:
            polynomial = cleared[i][1]
            fact = (
                f"{self.renamed(polynomial)} = 0"
                if system[i].is_equality
                else f"0 <= {self.renamed(polynomial)}"
            )
            lines.append(f"  assert (cleared{i} : {fact}) by (clear - hyp{i}; lra).")
        lines += [
            f"  pose proof (Rmult_le_pos _ _ cleared{i} cleared{j}) as cleared{k}."
            for k, (i, j) in products.items()
        ]
        facts = [f"multiple cleared{i} ({self.renamed(factor * scale)})" for i, factor in multiples.items()]
        for number, terms in squares:
            lemma = "squares_nonneg" if number is None else f"localised cleared{number}"
            listed = [f"({self.number(weight * scale)}, {self.renamed(base)})" for weight, base in terms]
            facts += [f"{lemma} [{'; '.join(listed[k : k + 50])}]" for k in range(0, len(listed), 50)]
        return [
            *lines,
            f"  enough (key : 0 <= {self.renamed(goal)}) by (clear - key; lra).",
            *(f"  pose proof ({fact}) as term{k}." for k, fact in enumerate(facts)),
            f"  apply (rescaled {_sum_of([f'term{k}' for k in range(len(facts))])} {self.number(scale)}).",
            "  clear. cbv [squares]. lra.",  # `ring` proves it too, but reads large terms slowly
        ]

    def number(self, value: Rational | int) -> str:
        return f"{self.renamed(Polynomial.constant(value))}%positive"
