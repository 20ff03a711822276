"""A problem in shifted and scaled variables, and the exact way back for its certificates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem, Rational, to_fraction, to_rational
from sos.algebra.numbers import ONE, ZERO, binary_value
from sos.certificate import Atom, Certificate, Curve, Functional, Identity, Moments, Points, Square
from sos.conic import integers
from sos.relaxation.domain import Kind, recognise
from sos.relaxation.ring import widen
from sos.relaxation.scaling import centroid, linear_bounds, log_scales, log_size, round_size
from sos.relaxation.system import System

_MAX_VARIABLES, _MAX_TERMS = 400, 40_000
_WORTH_SCALING = math.log(4)
_WORTH_SHIFTING = 2  # scales
_NOISE = Rational(1, 10**10)  # the relative error of a centre that was found in floats, and shortened
_WIDE_BOX = 30  # times the size that the coefficients suggest
_SMALL, _LARGE, _HUGE = math.log(1e-3), math.log(1e4), math.log(1e30)  # of a polynomial's largest coefficient


@dataclass(frozen=True, eq=False)
class Frame:
    """The user's x is centre + scale * u, and u keeps the name of x. Unlisted variables stay as they are.

    The rewrite rules are the same on both sides.
    """

    system: System  # the user's
    centres: Mapping[str, Rational]
    scales: Mapping[str, Rational]

    @staticmethod
    def guess(system: System, point: np.ndarray | None = None) -> Frame | None:
        """One in which floating point should do well, about `point` if given. None if none is needed."""
        problem, domain = system.problem, system.ring.domain
        general = [problem.system[number].polynomial for number in domain.equalities + domain.inequalities]
        polynomials = [problem.cost, *general]
        if len(problem.variables) > _MAX_VARIABLES or sum(len(p.terms) for p in polynomials) > _MAX_TERMS:
            return None
        frame = _fitted(system, general, point)
        if frame.centres or frame.scales:
            frame = _keeping_rules(frame)
        return (
            frame
            if frame.centres
            or frame.scales
            or frame.unit != 1
            or frame.level
            or any(map(_is_extreme, general))
            else None
        )

    def widened(self, factor: Rational) -> Frame:
        kinds = zip(self.system.problem.variables, self.system.ring.domain.kinds, strict=True)
        scales = {name: factor * self.scales.get(name, ONE) for name, kind in kinds if kind == Kind.FREE}
        return _keeping_rules(Frame(self.system, self.centres, scales))

    def inverse(self) -> Frame:
        centres = {name: -centre / self.scales.get(name, ONE) for name, centre in self.centres.items()}
        return Frame(self.system, centres, {name: 1 / scale for name, scale in self.scales.items()})

    def _substituted(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.substitute(self.forward) if self.forward else polynomial

    @cached_property
    def forward(self) -> dict[str, Polynomial]:
        return {
            name: Polynomial.monomial([name]) * self.scales.get(name, ONE) + self.centres.get(name, ZERO)
            for name in {**self.centres, **self.scales}
        }

    @cached_property
    def backward(self) -> dict[str, Polynomial]:
        return {
            name: (Polynomial.monomial([name]) - self.centres.get(name, ZERO)) / self.scales.get(name, ONE)
            for name in self.forward
        }

    @cached_property
    def _cost(self) -> Polynomial:
        return self._substituted(self.system.problem.cost)

    @cached_property
    def unit(self) -> Rational:
        """The user's cost is `level` + `unit` * the cost here."""
        size = _size(_varying(self._cost))
        return ONE if _SMALL <= size <= _HUGE else round_size(size)

    @cached_property
    def level(self) -> Rational:
        constant = self._cost.terms.get((), ZERO)
        return constant if constant and log_size(constant) > _size(_varying(self._cost)) + 25 else ZERO

    @cached_property
    def _constraints(self) -> list[tuple[Constraint, Rational]]:
        """Each with the number that it was divided by."""
        pairs = []
        for item in self.system.problem.system:
            moved = item.mapped(self._substituted)
            divisor = round_size(_size(moved.polynomial)) if _is_extreme(moved.polynomial) else ONE
            pairs.append((moved.mapped(Polynomial.constant(1 / divisor).__mul__), divisor))
        return pairs

    @cached_property
    def problem(self) -> Problem:
        original, system = self.system.problem, [item for item, _ in self._constraints]
        cost, count = (self._cost - self.level) / self.unit, len(original.constraints)
        kept = [
            moves
            for moves in original.symmetry
            if all(
                table.get(a) == table.get(b)
                for a, b in moves.items()
                for table in (self.centres, self.scales)
            )
        ]
        return original.with_cost(cost, constraints=system[:count], claims=system[count:], symmetry=kept)

    def cost(self, value: Rational) -> Rational:
        """In the user's terms. `point`, `moments` and `certificate` map the same way."""
        return self.level + self.unit * value

    def point(self, values: Sequence[Rational]) -> tuple[Rational, ...]:
        pairs = zip(self.system.problem.variables, values, strict=True)
        return tuple(self.centres.get(name, ZERO) + self.scales.get(name, ONE) * u for name, u in pairs)

    def moments(
        self, monomials: np.ndarray, values: np.ndarray, degree: int, complete: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """If `complete`, unlisted moments are 0, and a shift lists them all."""
        rows = widen(monomials, degree).tolist()
        table = {tuple(filter(None, row)): value for row, value in zip(rows, values, strict=True)}
        if self.centres and complete:
            monomials = self.system.ring.basis(degree)
        keys = [tuple(filter(None, row)) for row in monomials.tolist()]
        for number, name in enumerate(self.system.problem.variables, 1):
            if name in self.forward:
                centre, scale, changed = self.centres.get(name, ZERO), self.scales.get(name, ONE), {}
                for key in (key for key in keys if number in key):
                    first, power = key.index(number), key.count(number)
                    terms = (
                        math.comb(power, k)
                        * centre ** (power - k)
                        * scale**k
                        * table.get(key[: first + k] + key[first + power :], 0)
                        for k in range(0 if centre else power, power + 1)
                    )
                    changed[key] = sum(terms, ZERO)
                table |= changed
        return widen(monomials, degree), np.array([table.get(key, ZERO) for key in keys], object)

    def certificate(self, certificate: Certificate) -> Certificate:
        problem, claim, proof = self.system.problem, certificate.claim, certificate.proof
        if claim.value is not None:
            sign = -1 if problem.sense == "maximize" else 1
            claim = replace(claim, value=to_fraction(sign * self.cost(sign * to_rational(claim.value))))
        if isinstance(proof, Identity):
            proof = self.identity(proof, ONE if claim.kind == "infeasible" else self.unit)
        elif isinstance(proof, Points):
            proof = Points([Atom(atom.weight, self.point(atom.point)) for atom in proof.atoms])
        elif isinstance(proof, Curve):
            proof = Curve(self.point(proof.coordinates))  # type: ignore[arg-type]
        elif isinstance(proof, Functional):
            proof = Functional([self._listed(step, certificate.degree) for step in proof.steps])
        else:
            proof = self._listed(proof.listed(), certificate.degree)
        return Certificate(problem, certificate.degree, claim, proof)

    def _listed(self, proof: Moments, degree: int) -> Moments:
        monomials, values = self.moments(proof.monomials, proof.numerators.astype(object), degree)
        numerators, denominator = integers.cleared(values)
        return Moments(monomials, numerators, denominator * proof.denominator, proof.reduced)

    def identity(self, proof: Identity, unit: Rational = ONE) -> Identity:
        factors: dict[int | None, Rational] = {k: unit / pair[1] for k, pair in enumerate(self._constraints)}
        squares = [
            Square(
                [part.substitute(self.backward) for part in square.basis],
                square.gram.times(factors.get(square.constraint, unit)),
                square.constraint,
                square.components,
            )
            for square in proof.squares
        ]
        multipliers = {k: q.substitute(self.backward) * factors[k] for k, q in proof.multipliers.items()}
        return Identity(squares, multipliers, proof.reduced)


def _varying(polynomial: Polynomial) -> Polynomial:
    return Polynomial({monomial: value for monomial, value in polynomial.terms.items() if monomial})


def _size(polynomial: Polynomial) -> float:
    return log_size(max(map(abs, polynomial.terms.values()), default=ONE))


def _is_extreme(polynomial: Polynomial) -> bool:
    return not _SMALL <= _size(polynomial) <= _LARGE


def _fitted(system: System, general: list[Polynomial], point: np.ndarray | None) -> Frame:
    problem, domain = system.problem, system.ring.domain
    free = [name for name, kind in zip(problem.variables, domain.kinds, strict=True) if kind == Kind.FREE]
    paired = {problem.variables[i] for i in np.append(domain.zero_pairs, domain.switches)}
    movable = [name for name in free if name not in paired]

    def seen_from(frame: Frame) -> list[Polynomial]:
        return [_varying(frame._cost), *map(frame._substituted, general)]

    def scales_about(centres: dict[str, Rational], noise: Rational = ZERO) -> dict[str, Rational]:
        polynomials = [_without_noise(p, noise) for p in seen_from(Frame(system, centres, {}))]
        logarithms = log_scales(polynomials, free).tolist()
        return {
            x: round_size(size)
            for x, size in zip(free, logarithms, strict=True)
            if abs(size) >= _WORTH_SCALING
        }

    scales = scales_about({})
    if point is None and (boxes := _boxes(system, scales, paired)).scales:
        rest = [name for name in free if name not in boxes.scales]
        sizes = zip(rest, log_scales(seen_from(boxes), rest).tolist(), strict=True)
        others = {name: round_size(size) for name, size in sizes if abs(size) >= _WORTH_SCALING}
        return Frame(system, boxes.centres, {x: s for x, s in {**boxes.scales, **others}.items() if s != 1})
    if point is None:
        cost, *constraints = seen_from(Frame(system, {}, scales))
        shifts = centroid([cost, *constraints] if cost.degree > 1 else constraints, movable).tolist()
        centres = {x: _short(shift) * scales.get(x, ONE) for x, shift in zip(movable, shifts, strict=True)}
    else:
        centres = {
            x: _short(value)
            for x, value in zip(problem.variables, point.tolist(), strict=True)
            if x in movable
        }
    if not (centres := {name: centre for name, centre in centres.items() if centre}):
        return Frame(system, {}, scales)
    about, kept = scales_about(centres, _NOISE * max(map(abs, centres.values()))), {}
    for name, centre in centres.items():
        scale = about.get(name, ONE)
        if abs(centre) > scale * (_WORTH_SHIFTING if point is None else ONE / 4):
            kept[name] = centre if centre.q <= 12 else (centre * 2 / scale).round() * scale / 2
    return Frame(system, kept, scales_about(kept) if kept else scales)


def _without_noise(polynomial: Polynomial, distance: Rational) -> Polynomial:
    """Less the terms just below its degree that an error of this distance in the centre would make."""
    degree, terms = polynomial.degree, polynomial.terms
    least = distance * max((abs(c) for m, c in terms.items() if len(m) == degree), default=ZERO)
    return Polynomial({m: c for m, c in terms.items() if len(m) != degree - 1 or abs(c) > least})


def _boxes(system: System, guessed: dict[str, Rational], unmoved: set[str]) -> Frame:
    """Takes each variable that has two bounds to about [-1, 1], unless they are far wider than it seems."""
    centres, scales = {}, {}
    for name, ((low, *_), (high, *_)) in linear_bounds(system).items():
        middle = ZERO if name in unmoved else (low + high) / 2
        scale = round_size(log_size(max(high - middle, middle - low)))
        if scale <= _WIDE_BOX * guessed.get(name, ONE):
            centres[name], scales[name] = (middle * 4 / scale).round() * scale / 4, scale
    return Frame(system, {name: centre for name, centre in centres.items() if centre}, scales)


def _short(value: float) -> Rational:
    """A simple fraction, if that is what the float stands for."""
    simple = Fraction(value).limit_denominator(10**5)
    return to_rational(simple) if abs(simple - value) <= 1e-11 * max(1, abs(value)) else binary_value(value)


def _keeping_rules(frame: Frame) -> Frame:
    """A constraint such as x^2 == 4 must not become a rule, on which proofs would then lean."""
    problem, general = frame.system.problem, set(frame.system.ring.domain.equalities)
    for last in (False, True):
        if not (lost := general.difference(recognise(frame.problem).equalities)):
            break
        names = (
            set().union(*(problem.system[number].polynomial.names() for number in lost))
            & frame.forward.keys()
        )
        centres = {name: centre for name, centre in frame.centres.items() if not (last and name in names)}
        doubled = {name: ONE if last else 2 * frame.scales.get(name, ONE) for name in names}
        frame = Frame(frame.system, centres, {**frame.scales, **doubled})
    return frame
