"""Exact identities near an approximate one, on the approximate one's own monomials."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from scipy import sparse

from sos.algebra import Monomial, Polynomial, Rational, to_fraction, to_rational
from sos.algebra.numbers import ONE, ZERO, to_float
from sos.budget import Budget, TooLarge
from sos.certificate import Certificate, Claim, Identity, Square
from sos.certify.identity import bound_claim, constant_square, scaled_identity
from sos.conic.echelon import Row
from sos.engine.options import Options
from sos.engine.workspace import Workspace
from sos.programs.assembly import Assembly
from sos.programs.gram_system import UnmatchedError, combine
from sos.programs.search import Search, StuckError
from sos.reductions.task import Task
from sos.relaxation.layout import Block, Equation, Layout
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.ring import Ring
from sos.relaxation.system import System
from sos.repairs.proof import gram_floats, with_gram
from sos.repairs.snapping import SNAPS, snapped
from sos.solvers.affine import Affine

_MAX_MULTIPLES = 50_000  # of one equality; past this, only the proof's own are used
_QUICK_CELLS, _MAX_CELLS = 2_000, 20_000  # for the search of a face, as a first try and as a last resort
_BOUND = "bound"


@dataclass(frozen=True, eq=False)
class Expansion:
    """A square whose basis is `change` times distinct normal `monomials`."""

    square: Square
    monomials: list[Monomial]
    change: list[Row]

    @staticmethod
    def of(square: Square, ring: Ring) -> "Expansion":
        terms = [(k, *term) for k, part in enumerate(square.basis) for term in part.terms.items()]
        normal, alive = ring.multiply(ring.encode(monomial for _, monomial, _ in terms))
        places: dict[Monomial, int] = {}
        change: list[Row] = [{} for _ in square.basis]
        for (k, _, value), monomial, kept in zip(terms, ring.decode(normal), alive, strict=True):
            if kept:
                change[k] = combine(
                    [(ONE, change[k]), (value, {places.setdefault(monomial, len(places)): ONE})]
                )
        return Expansion(square, list(places), change)

    @cached_property
    def gram(self) -> np.ndarray:
        """The Gram matrix on the monomials, in floats."""
        change = sparse.lil_array((len(self.change), len(self.monomials)))
        for k, row in enumerate(self.change):
            change[k, list(row)] = list(map(to_float, row.values()))
        return change.T.tocsr() @ gram_floats(self.square) @ change.tocsr()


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
        work = Workspace.of(Task(self.system, self.given.degree, given=relaxation), Options(), self.budget)
        ledger = work.ledger
        grams = (self._blocks[part].gram / to_float(tables.factors[part.constraint]) for part in tables.parts)
        flat = np.concatenate([gram.ravel() for gram in grams]) / tables.blocks.outer(relaxation.weights)
        gram, multipliers = work.affine.nearest_gram(flat, relaxation.sdp.cost)
        work.prove(gram, multipliers, -work.least_eigenvalue(gram), self.refutes)
        if (found := ledger.refutation or ledger.bound) and isinstance(found.proof, Identity):
            yield self._stating(found.proof, self.cost_bound(found))

    def _on_face(self, bound: Rational | None) -> Iterator[Certificate]:
        """Mix with a proof inside the face on which all proofs of this bound, or of any, lie."""
        tables, assembly = self._relaxation.tables, Assembly([_BOUND] if bound is None else [])
        cost = self.system.problem.cost
        assembly.add_sum_of_squares(
            {None: cost, _BOUND: Polynomial.constant(-1)} if bound is None else {None: cost - bound}, tables
        )
        grams = {block.name: np.ones((1, 1)) for block in assembly.blocks}
        for k, block in enumerate(assembly.blocks):
            if block.name[0] is not None:
                given = self._blocks[tables.parts[block.name[1]]]
                assembly.blocks[k] = block.spanned_by(dict(enumerate(given.change)))
                grams[block.name] = gram_floats(given.square)
        with suppress(StuckError, UnmatchedError):
            inside = Search(Options(), self.budget).interior(assembly.system)
            numeric, system = inside.numeric, inside.numeric.system
            kept = (
                grams[block.name][np.ix_(list(block.basis), list(block.basis))] for block in system.blocks
            )
            flat = np.concatenate([gram.ravel() for gram in kept]) / numeric.units[system.places]
            sdp = numeric.program({})[0]
            gram, multipliers = Affine(sdp).nearest_gram(flat, sdp.cost)
            found = next(inside.towards(numeric.point(gram, multipliers[1:]), 1e-13, (14,)), inside)
            proved = found.value({_BOUND: ONE}) if bound is None else bound
            if (proof := assembly.proofs(found)[0]) and (proved > 0 or not self.refutes):
                yield self._stating(proof, proved, keep=bound is not None)

    def _stating(self, proof: Identity, proved: Rational, keep: bool = False) -> Certificate:
        """Unless told to `keep` it, a bound better than the claim is stated as the claim."""
        if self.refutes:
            return replace(self.given, claim=Claim("infeasible"), proof=scaled_identity(proof, 1 / proved))
        if proved > self.claimed and not keep:
            squares = [*proof.squares, constant_square(proved - self.claimed)]
            return replace(self.given, proof=replace(proof, squares=squares))
        return replace(self.given, claim=bound_claim(self.given.problem, proved), proof=proof)
