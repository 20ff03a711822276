"""Exact identities near an approximate one, on the approximate one's own monomials."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

import numpy as np
from scipy import sparse

from sos.algebra import Monomial, Polynomial, Rational, to_fraction, to_rational
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.budget import Budget, TooLarge
from sos.certificate import Certificate, Claim, Identity, Square
from sos.certify.definite import find_direction, free_direction, is_clearly_definite, lift_gram
from sos.certify.identity import bound_claim, constant_square, gram_certificate, identity, scaled_identity
from sos.certify.margin import QUICK_WORK, Effort
from sos.certify.search import GramSearch, nearest_on_face
from sos.conic import integers
from sos.relaxation.layout import Block, Equation, Layout
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.ring import Ring
from sos.relaxation.system import System
from sos.repairs.proof import gram_floats, with_gram
from sos.repairs.snapping import SNAPS, snapped
from sos.solvers.affine import Affine
from sos.solvers.backend import Backend
from sos.solvers.cone import least_eigenvalue

_MAX_MULTIPLES = 50_000  # of one equality; past this, only the proof's own are used
_QUICK_CELLS, _MAX_CELLS = 2_000, 20_000  # for the search of a face, as a first try and as a last resort
_DIRECTION_ROUNDS = 12
_LEAST_SHARE = 1e-13  # of an inner proof, in the mixture
_FINER = 10  # bits below the least eigenvalue, so that rounding hardly moves the proof


@dataclass(frozen=True, eq=False)
class Expansion:
    """A square whose basis is the matrix `change` of rationals times distinct normal `monomials`."""

    square: Square
    monomials: list[Monomial]
    change: np.ndarray

    @staticmethod
    def of(square: Square, ring: Ring) -> "Expansion":
        terms = [(k, *term) for k, part in enumerate(square.basis) for term in part.terms.items()]
        normal, alive = ring.multiply(ring.encode(monomial for _, monomial, _ in terms))
        listed = ring.decode(normal[alive])
        places = {monomial: k for k, monomial in enumerate(dict.fromkeys(listed))}
        change = np.zeros((len(square.basis), len(places)), object)
        for (k, _, value), monomial in zip(compress(terms, alive), listed, strict=True):
            change[k, places[monomial]] += value
        return Expansion(square, list(places), change)

    @cached_property
    def gram(self) -> np.ndarray:
        """The Gram matrix on the monomials, in floats."""
        change = sparse.csr_array(self.change.astype(float))
        return change.T @ gram_floats(self.square) @ change

    @property
    def span(self) -> np.ndarray:
        """Independent integer rows that span the basis."""
        rows = np.array([integers.cleared(row)[0] for row in self.change])
        return rows[integers.independent(rows)]


class Neighbourhood:
    """Of a certificate that holds an identity with symmetric Gram matrices and fitting degrees."""

    def __init__(self, given: Certificate, budget: Budget) -> None:
        assert isinstance(given.proof, Identity)
        self.given, self.identity, self.budget = given, given.proof, budget
        self.refutes = given.claim.kind == "infeasible"
        self.system = System(given.problem.replace(minimize=None) if self.refutes else given.problem)
        self.claimed = self.cost_bound(given)
        self.expansions = self._expand(self.identity)

    def cost_bound(self, certificate: Certificate) -> Rational:
        """A refutation shows that the cost 0 is at least 1."""
        value = ONE if certificate.claim.value is None else to_rational(certificate.claim.value)
        return -value if certificate.claim.kind == "upper_bound" else value

    def _expand(self, identity: Identity) -> list[Expansion]:
        usable = {None, *self.system.inequalities}  # rewrite rules can reduce an inequality to 0 >= 0
        squares = (square for square in identity.squares if square.constraint in usable and len(square.basis))
        return [found for square in squares if (found := Expansion.of(square, self.system.ring)).monomials]

    def distance(self, other: Certificate) -> tuple[float, float]:
        """The largest change of an entry of the Gram matrices on monomials, and their largest given entry."""
        assert isinstance(other.proof, Identity)
        numbers = defaultdict[tuple[int | None, Monomial], int](count().__next__)
        rows, columns, values = [np.zeros(1, int)], [np.zeros(1, int)], [np.zeros(1)]
        for sign, expansions in ((1, self.expansions), (-1, self._expand(other.proof))):
            for part in expansions:
                places = [numbers[part.square.constraint, monomial] for monomial in part.monomials]
                rows.append(np.repeat(places, len(places)))
                columns.append(np.tile(places, len(places)))
                values.append(sign * part.gram.ravel())
        change = sparse.csr_array((np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))))
        size = max((float(np.abs(part.gram).max()) for part in self.expansions), default=0.0)
        return float(np.abs(change.data).max()), size

    def candidates(self) -> Iterator[Certificate]:
        """Unchecked certificates, those that keep a simple claim first."""
        yield self.given
        yield from filter(None, (self._snapped(*snap) for snap in SNAPS))
        cells = sum(len(part.monomials) ** 2 for part in self.expansions) / 2
        simple = snapped([self.claimed], *SNAPS[1])
        if simple and cells <= _QUICK_CELLS:
            yield from self._on_face(max(simple[0], self.claimed))
        yield from self._lifted()
        if cells <= _MAX_CELLS:
            yield from self._on_face(None)

    def _snapped(self, limit: int, error: float) -> Certificate | None:
        claim, squares, multipliers = self.given.claim, [], {}
        if claim.value is not None:
            if (values := snapped([to_rational(claim.value)], limit, error)) is None:
                return None
            claim = replace(claim, value=to_fraction(values[0]))
        for square in self.identity.squares:
            gram = gram_floats(square)
            if (values := snapped(gram.flat, limit, error)) is None:
                return None
            squares.append(with_gram(square, np.fromiter(values, object).reshape(gram.shape)))
        for number, multiplier in self.identity.multipliers.items():
            if (values := snapped(multiplier.terms.values(), limit, error)) is None:
                return None
            multipliers[number] = Polynomial.from_terms(zip(multiplier.terms, values, strict=True))
        return replace(self.given, claim=claim, proof=Identity(squares, multipliers, self.identity.reduced))

    @cached_property
    def _blocks(self) -> dict[Block, Expansion]:
        expansions = self.expansions or [Expansion.of(constant_square(ZERO), self.system.ring)]
        return {
            Block(self.system.ring.encode(part.monomials), part.square.constraint): part
            for part in expansions
        }

    @cached_property
    def _relaxation(self) -> Relaxation:
        system, degree, equations = self.system, self.given.degree, []
        for number, terms in system.equalities.items():
            if (spare := system.spare_degree(number, degree)) >= 0:
                try:
                    multiples = system.ring.basis(spare, limit=_MAX_MULTIPLES)
                except TooLarge:
                    multiples = system.ring.terms(
                        self.identity.multipliers.get(number, Polynomial())
                    ).monomials
                equations.append(Equation(terms, multiples, number))
        return Relaxation(system, degree, Layout(list(self._blocks), equations))

    def _lifted(self) -> Iterator[Certificate]:
        """Project onto the identity's equations, then trade a little of the bound for definiteness."""
        relaxation, tables = self._relaxation, self._relaxation.tables
        sdp, affine = relaxation.sdp, Affine(relaxation.sdp)
        flat = np.concatenate(self._grams, axis=None) / tables.blocks.outer(relaxation.weights)
        point: tuple[np.ndarray, np.ndarray] | None = affine.nearest_gram(flat, sdp.cost)
        if point and not is_clearly_definite(sdp.blocks, point[0]):
            has_constraints = bool(self.given.problem.system)
            direction = has_constraints and (
                free_direction(affine)
                or find_direction(affine, Backend(), _DIRECTION_ROUNDS, self.budget.proceed)
            )
            deficit = -least_eigenvalue(sdp.blocks, point[0])
            point = lift_gram(sdp.blocks, *point, direction, deficit) if direction else None
        found = point and gram_certificate(relaxation, *point, self.refutes)
        if found and isinstance(found.proof, Identity):
            yield self._stating(found.proof, self.cost_bound(found))

    @cached_property
    def _grams(self) -> list[np.ndarray]:
        tables = self._relaxation.tables
        return [self._blocks[part].gram / to_float(tables.factors[part.constraint]) for part in tables.parts]

    def _on_face(self, bound: Rational | None) -> Iterator[Certificate]:
        """Mix with a proof inside the face on which all proofs of this bound, or of any, lie."""
        tables = self._relaxation.tables
        program = tables.program.on_face([self._blocks[part].span for part in tables.parts])
        effort = Effort(self.budget.proceed, balance=True, max_work=QUICK_WORK)
        search = GramSearch(program if bound is None else program.at_bound(bound), effort)
        if search.inner:
            exact = search.inner.exact
            if search.program.blocks.row_count:
                exact = (
                    search.near(*nearest_on_face(search.rounding, self._grams), _LEAST_SHARE, -_FINER)
                    or exact
                )
            if (proved := exact.bound if bound is None else bound) > 0 or not self.refutes:
                yield self._stating(identity(tables, exact), proved, keep=bound is not None)

    def _stating(self, proof: Identity, proved: Rational, keep: bool = False) -> Certificate:
        """Unless told to `keep` it, a bound better than the claim is stated as the claim."""
        if self.refutes:
            return replace(self.given, claim=Claim("infeasible"), proof=scaled_identity(proof, 1 / proved))
        if proved > self.claimed and not keep:
            squares = [*proof.squares, constant_square(proved - self.claimed)]
            return replace(self.given, proof=replace(proof, squares=squares))
        return replace(self.given, claim=bound_claim(self.given.problem, proved), proof=proof)
