"""A sum-of-squares proof that someone else found, exact or in floating point."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from sos.algebra import Polynomial, Problem, to_constraint, to_fraction, to_polynomial, to_rational
from sos.algebra.arrays import exact_array
from sos.algebra.numbers import to_float, with_nulls
from sos.algebra.polynomial import shorten
from sos.certificate import Certificate, Claim, ExactMatrix, Identity, SparseMatrix, Square
from sos.certificate.limits import require_size
from sos.certificate.values import read_json
from sos.check import Verdict, verify
from sos.check.identity import discrepancy
from sos.check.rules import Rules
from sos.check.sparse import DENSE_ROWS
from sos.check.wellformed import require_well_formed
from sos.errors import InputError, LimitError
from sos.files import PathLike
from sos.moments.given import require_declared, require_even
from sos.moments.maps import as_floats


@dataclass(frozen=True)
class ProofReport:
    """A proof has no negative eigenvalue and no residual."""

    least_eigenvalue: float
    least_matrix: str
    worst_residual: float  # in a coefficient of the identity
    worst_monomial: str

    def to_dict(self) -> dict[str, Any]:
        return with_nulls(asdict(self))

    def __str__(self) -> str:
        return (
            "Floating-point report, which proves nothing:\n"
            f"  least eigenvalue  {self.least_eigenvalue:.3g}  ({self.least_matrix})\n"
            f"  worst residual    {self.worst_residual:.3g}  (the coefficient of {self.worst_monomial})"
        )

    __repr__ = __str__


class Proof:
    """A claimed identity: target = squares + squares times inequalities + multiples of equalities.

    `candidate` holds it with each float read as its shortest decimal. Nothing about it has been checked.
    """

    def __init__(self, candidate: Certificate, is_exact: bool) -> None:
        require_well_formed(candidate)
        if not isinstance(candidate.proof, Identity) or candidate.claim.kind in _OTHER_CLAIMS:
            raise InputError(
                f"This holds no sum-of-squares identity: it claims {candidate.claim.kind}. "
                "For moments, use sos.PseudoExpectation."
            )
        candidate.problem.require_plain("Repairing a proof")
        if candidate.products:
            raise InputError(
                "A proof with products cannot be repaired. List them as constraints of the problem."
            )
        self.candidate, self.identity, self.is_exact = candidate, candidate.proof, is_exact

    @classmethod
    def from_gram(
        cls,
        problem: Problem,
        degree: int,
        basis: Iterable[Any],
        gram: Any,
        *,
        bound: Any = None,
        inequalities: Mapping[Any, tuple[Iterable[Any], Any]] | None = None,
        multipliers: Mapping[Any, Any] | None = None,
    ) -> Proof:
        """The proof whose main square is basis' * gram * basis.

        Args:
            bound: on the objective. A problem without one is claimed to be infeasible.
            inequalities: for an inequality or its number, the basis and Gram matrix of its multiplier.
            multipliers: for an equality or its number, its polynomial multiplier. Rewrite rules such as
                x^2 == 1 need none.
        """
        if not isinstance(problem, Problem):
            raise InputError(f"Expected a sos.Problem first, not {type(problem).__name__}.")
        if (bound is None) != (problem.sense is None):
            raise InputError("Give bound=... if the problem has an objective, and only then.")
        if not all(isinstance(part, Mapping | None) for part in (inequalities, multipliers)):
            raise InputError(
                "Give inequalities and multipliers as mappings from constraints or their numbers."
            )
        given: list[tuple[int | None, Any]] = [(None, (basis, gram))]
        given += [(_number(problem, key), pair) for key, pair in (inequalities or {}).items()]
        squares = [_square(problem, pair, number) for number, pair in given]
        factors: dict[int, Polynomial] = {}
        for key, value in (multipliers or {}).items():
            number = _number(problem, key)
            factors[number] = factors.get(number, 0) + _polynomial(problem, value)
        claim = Claim("infeasible")
        if bound is not None:
            value = to_fraction(to_rational(bound))
            claim = Claim("upper_bound" if problem.sense == "maximize" else "lower_bound", value)
        is_exact = not any(map(_has_floats, [bound, *(pair[1] for _, pair in given)]))
        return cls(
            Certificate(problem, require_even(degree), claim, Identity(squares, factors, True)), is_exact
        )

    @classmethod
    def load(cls, source: PathLike | dict[str, Any]) -> Proof:
        """Read a certificate's file or JSON object, whose numbers may here be floats."""
        return cls(*with_floats_read(source if isinstance(source, dict) else read_json(source)))

    @property
    def certificate(self) -> Certificate | None:
        """The proof for the checker to judge; None for mere floats."""
        return self.candidate if self.is_exact else None

    def verify(self) -> Verdict:
        """The exact checker's verdict."""
        if not self.is_exact:
            raise InputError(
                "This proof holds floating-point numbers, and only exact ones can be checked. "
                "See proof.report() for how close it comes, and sos.repair(proof) for an exact one nearby."
            )
        return verify(self.candidate)

    def symmetrised(self) -> Certificate:
        """With each Gram matrix replaced by the symmetric one of the same quadratic form."""
        squares = []
        for square in self.identity.squares:
            if isinstance(square.gram, SparseMatrix) and square.gram.size > DENSE_ROWS:
                raise LimitError(
                    f"A sparse Gram matrix has {square.gram.size:,} rows, past the limit of {DENSE_ROWS:,} "
                    "for a report or repair, which fills it in. Check an exact proof with sos verify."
                )
            gram = square.gram.to_rationals()
            is_symmetric = (gram == gram.T).all()
            squares.append(square if is_symmetric else with_gram(square, (gram + gram.T) / 2))
        return replace(self.candidate, proof=replace(self.identity, squares=squares))

    def report(self) -> ProofReport:
        """The least eigenvalue and the worst residual, in floating point."""
        certificate, eigenvalues = self.symmetrised(), []
        assert isinstance(certificate.proof, Identity)
        for number, square in enumerate(certificate.proof.squares):
            if len(square.basis):
                eigenvalues.append((np.linalg.eigvalsh(gram_floats(square))[0], f"square {number}"))
        least, where = min(eigenvalues, default=(0.0, "there is no square"))
        rules = Rules(certificate.problem, certificate.proof.reduced)
        excess = discrepancy(rules, certificate, certificate.proof)
        if not len(excess.values):
            return ProofReport(float(least), where, 0.0, "1")
        k = int(np.abs(excess.values).argmax())
        return ProofReport(
            float(least), where, abs(to_float(excess.values[k])), rules.text(excess.monomials[:, k])
        )

    def __repr__(self) -> str:
        kind = "exact" if self.is_exact else "floating-point"
        return f"<Proof of degree {self.candidate.degree}, {kind} and unchecked: {self.candidate.claim.kind}>"


_OTHER_CLAIMS = ("pseudo_expectation", "no_bound")


def with_floats_read(data: Any) -> tuple[Certificate, bool]:
    """A certificate from its JSON object, each float as its decimal, and whether it held none."""
    floats: list[str] = []

    def as_text(number: str) -> str:
        floats.append(number)
        return number

    try:
        text = json.dumps(data, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This is not a certificate's JSON object: {error}.") from None
    return Certificate.from_dict(json.loads(text, parse_float=as_text, parse_constant=as_text)), not floats


def gram_floats(square: Square) -> np.ndarray:
    gram = square.gram.dense()
    matrix = gram.integers * to_float(gram.scale)
    matrix[gram.rows, gram.columns] += as_floats(gram.values)
    if not np.isfinite(matrix).all():
        raise InputError("A Gram matrix has an entry beyond the range of floating point. Rescale the proof.")
    return matrix


def with_gram(square: Square, rationals: np.ndarray) -> Square:
    return replace(square, gram=ExactMatrix.from_rationals(rationals))


def _has_floats(data: Any) -> bool:
    return any(isinstance(item, float | np.floating) for item in np.array(data, object).flat)


def _polynomial(problem: Problem, value: Any) -> Polynomial:
    return require_declared(to_polynomial(value), problem.variables)


def _number(problem: Problem, key: Any) -> int:
    if isinstance(key, int | np.integer):
        return int(key)
    if (constraint := to_constraint(key)) not in problem.system:
        raise InputError(
            f"{shorten(str(constraint))} is not one of the problem's constraints. Use its number."
        )
    return problem.system.index(constraint)


def _square(problem: Problem, pair: Any, number: int | None) -> Square:
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], Iterable)):
        raise InputError(
            "A square is a list of polynomials and a Gram matrix, like ([1, x], [[2, 1], [1, 2]])."
        )
    basis = [_polynomial(problem, item) for item in pair[0]]
    require_size(len(basis))
    gram = exact_array(pair[1])
    if gram.shape != (len(basis),) * 2 and (basis or gram.size):
        raise InputError(
            f"A Gram matrix has the shape {gram.shape}, but its basis has {len(basis)} elements."
        )
    return Square(basis, ExactMatrix.from_rationals(gram.reshape(len(basis), len(basis))), number)
