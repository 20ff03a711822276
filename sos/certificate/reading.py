"""A JSON object to a certificate. certificates/FORMAT.md is the specification."""

from typing import Any

import numpy as np

from sos.algebra import Polynomial, Problem, Rational, parse, to_fraction
from sos.algebra.names import shorten
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import MAX_DEGREE
from sos.certificate.limits import MAX_FACTORS, clear_denominators, require_size, require_within
from sos.certificate.parts import (
    FORMAT,
    VERSIONS,
    AnyProof,
    Atom,
    Claim,
    Curve,
    Denominator,
    ExactMatrix,
    Functional,
    Identity,
    Moments,
    Optimum,
    Points,
    SparseMatrix,
    Square,
    Vectors,
    newer_key,
)
from sos.certificate.values import fields, malformed, read_number, typed, unpack

_HEAD = ("format", "version", "problem", "degree", "claim")
_OTHER_PROOFS = ("moments", "packed_moments", "vectors", "points", "curve", "functionals")


def read_parts(
    data: Any,
) -> tuple[Problem, int, Claim, AnyProof, Optimum | None, list[Any], Denominator | None]:
    if isinstance(data, dict) and type(data.get("format")) is str and data["format"] == "sos-float-moments":
        malformed("its format is for floating-point moments. Make them exact with: sos repair FILE -o OUT")
    if not isinstance(data, dict) or type(data.get("format")) is not str or data["format"] != FORMAT:
        malformed(f'it must be a JSON object with "format": "{FORMAT}"')
    if typed(data.get("version"), int, "the version") not in VERSIONS:
        malformed(
            f"this checker reads the versions {VERSIONS[0]} to {VERSIONS[-1]}. For a later one, upgrade sos"
        )
    if data["version"] == 1 and (key := newer_key(data)):
        malformed(f"the key {key!r} needs version 2")
    kind = next((key for key in _OTHER_PROOFS if key in data), None)
    keys = ("products", *(("squares", "multipliers", "optimum", "denominator") if kind is None else (kind,)))
    fields(data, "it", _HEAD, keys if kind in ("vectors", "points", "curve") else (*keys, "reduced"))
    degree = typed(data["degree"], int, "the degree")
    if degree < 0 or degree % 2:
        malformed("the degree must be 0, 2, 4, ...")
    require_within(degree, MAX_DEGREE, "on the degree")
    claim = fields(data["claim"], "the claim", ("kind",), ("value",))
    value = None if claim.get("value") is None else to_fraction(read_number(claim["value"]))
    problem = Problem.from_dict(data["problem"])
    if data["version"] == 1:
        texts = [*data["problem"].get("constraints", ()), *data["problem"].get("claims", ())]
        has_marks = any("[" in text or ">>" in text or "<<" in text for text in texts)
        if has_marks or problem.denominator or len(texts) < len(problem.system):
            malformed("a quotient, a mean, a matrix inequality or a range needs version 2")
    reader = _Reader(problem, degree, data)
    stated, optimum = Claim(typed(claim["kind"], str, "a kind"), value), None
    if "optimum" in data:
        optimum = _optimum(fields(data["optimum"], "the optimum", ("value", "point"), ("spacing",)))
    products = [
        tuple(typed(pair, list, "a product")) for pair in typed(data.get("products", []), list, "'products'")
    ]
    denominator = None
    if "denominator" in data:
        part = fields(
            data["denominator"], "'denominator'", ("at_least",), ("squares", "multipliers", "reduced")
        )
        denominator = Denominator(
            read_number(part["at_least"]), _Reader(problem, degree, part).identity(part)
        )
    return problem, degree, stated, reader.proof(kind, data), optimum, products, denominator


def _optimum(data: dict[str, Any]) -> Optimum:
    spacing = read_number(data["spacing"]) if "spacing" in data else None
    return Optimum(read_number(data["value"]), _point(data["point"]), spacing)


def _point(values: Any) -> list[Rational]:
    return [read_number(value) for value in typed(values, list, "a point")]


class _Reader:
    def __init__(self, problem: Problem, degree: int, data: dict[str, Any]) -> None:
        self.numbers = {name: number for number, name in enumerate(problem.variables, 1)}
        self.degree, self.reduced = degree, typed(data.get("reduced", False), bool, "'reduced'")
        self.monomials: dict[str, Polynomial] = {}

    def proof(self, kind: str | None, data: dict[str, Any]) -> AnyProof:
        if kind is None:
            return self.identity(data)
        if kind in ("moments", "packed_moments"):
            return self.moments(data)
        if kind == "vectors":
            return self.vectors(fields(data[kind], "'vectors'", ("integers", "denominator")))
        items = typed(data[kind], list, repr(kind))
        if kind == "points":
            return read_points(items)
        if kind == "curve":
            return Curve([parse(_text(item), {"t"}) for item in items])
        return Functional([self.moments(fields(item, "a step", (), _OTHER_PROOFS[:2])) for item in items])

    def polynomial(self, value: Any) -> Polynomial:
        text = _text(value)
        if text in self.monomials:
            return self.monomials[text]
        polynomial = parse(text, self.numbers)
        if len(polynomial.terms) == 1:  # a longer one pays for its expansion each time that it is used
            self.monomials[text] = polynomial
        return polynomial

    def identity(self, data: dict[str, Any]) -> Identity:
        squares = [self.square(item) for item in typed(data.get("squares", []), list, "'squares'")]
        multipliers: dict[int, Polynomial] = {}
        for item in typed(data.get("multipliers", []), list, "'multipliers'"):
            fields(item, "a multiplier", ("constraint", "polynomial"))
            number, term = typed(item["constraint"], int, "a constraint"), self.polynomial(item["polynomial"])
            multipliers[number] = multipliers[number] + term if number in multipliers else term
        return Identity(squares, multipliers, self.reduced)

    def square(self, data: Any) -> Square:
        fields(data, "a square", ("basis", "gram"), ("constraint", "components"))
        size, gram, number = len(typed(data["basis"], list, "a basis")), data["gram"], data.get("constraint")
        read = (
            _plain_gram if not isinstance(gram, dict) else _sparse_gram if "sparse" in gram else _packed_gram
        )
        if read is not _sparse_gram:
            require_size(size)
        return Square(
            [self.polynomial(item) for item in data["basis"]],
            read(gram, size),
            None if number is None else typed(number, int, "a constraint"),
            typed(data["components"], list, "'components'") if "components" in data else None,
        )

    def moments(self, data: dict[str, Any]) -> Moments:
        if ("moments" in data) == ("packed_moments" in data):
            malformed("a step has either 'moments' or 'packed_moments'")
        if "packed_moments" in data:
            return self.packed_moments(data["packed_moments"])
        table = typed(data["moments"], dict, "'moments'")
        require_within(len(table) * self.degree, MAX_FACTORS, "factors in the monomials formed at once")
        monomials = np.zeros((len(table), self.degree), np.int32)
        for row, key in zip(monomials, table, strict=True):
            terms = self.polynomial(key).terms
            if list(terms.values()) != [ONE] or len(factors := next(iter(terms))) > self.degree:
                malformed(
                    f"the moment {shorten(repr(key))} is not a monomial of degree at most {self.degree}"
                )
            row[self.degree - len(factors) :] = sorted(self.numbers[name] for name in factors)
        numerators, denominator = clear_denominators([read_number(value) for value in table.values()])
        kind = np.int64 if max(map(abs, numerators), default=0) < 2**62 else object
        return Moments(monomials, np.array(numerators, kind), denominator, self.reduced)

    def packed_moments(self, data: Any) -> Moments:
        fields(data, "'packed_moments'", ("monomials", "numerators", "denominator"))
        monomials, numerators = (
            unpack(data["monomials"], "'monomials'"),
            unpack(data["numerators"], "'numerators'"),
        )
        denominator = read_number(data["denominator"])
        if len(monomials) != len(numerators) * self.degree or denominator.q != 1:
            malformed(
                f"packed moments need {self.degree} factors for each numerator, and an integer denominator"
            )
        return Moments(
            monomials.reshape(len(numerators), self.degree), numerators, int(denominator.p), self.reduced
        )

    def vectors(self, data: dict[str, Any]) -> Vectors:
        integers, count = unpack(data["integers"], "'integers'"), len(self.numbers) + 1
        denominator = read_number(data["denominator"])
        if len(integers) % count or denominator.q != 1:
            malformed(f"'vectors' needs {count} rows of one length, and an integer denominator")
        return Vectors(integers.reshape(count, -1), int(denominator.p))


def _text(value: Any) -> str:
    """A polynomial's text; a JSON integer stands for a constant."""
    return value if type(value) is str else str(read_number(value))


def read_points(items: list[Any]) -> Points:
    atoms = []
    for item in items:
        fields(item, "a point", ("weight", "point"))
        atoms.append(Atom(read_number(item["weight"]), _point(item["point"])))
    return Points(atoms)


def _plain_gram(rows: Any, size: int) -> ExactMatrix:
    if len(typed(rows, list, "a Gram matrix")) != size or any(
        len(typed(r, list, "a row")) != size for r in rows
    ):
        malformed(f"a Gram matrix must be {size} by {size}, like its basis")
    entries = np.fromiter((read_number(value) for row in rows for value in row), object, size * size)
    return ExactMatrix.from_rationals(entries.reshape(size, size))


def _packed_gram(data: dict[str, Any], size: int) -> ExactMatrix:
    fields(data, "a packed Gram matrix", ("scale", "triangle"), ("cells",))
    triangle = unpack(data["triangle"], "a triangle")
    if len(triangle) != size * (size + 1) // 2 or triangle.dtype == object:
        malformed(f"the triangle of {size} rows needs {size * (size + 1) // 2} integers of width at most 8")
    integers, upper = np.empty((size, size), np.int64), np.tri(size, dtype=bool).T
    integers[upper] = integers.T[upper] = triangle
    i, j, values = _upper_cells(data.get("cells", []), size)
    rows, columns = np.concatenate([i, j[i < j]]), np.concatenate([j, i[i < j]])
    return ExactMatrix(
        integers, read_number(data["scale"]), rows, columns, np.concatenate([values, values[i < j]])
    )


def _sparse_gram(data: dict[str, Any], size: int) -> SparseMatrix:
    return SparseMatrix(
        size, *_upper_cells(fields(data, "a sparse Gram matrix", ("sparse",))["sparse"], size)
    )


def _upper_cells(cells: Any, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    for cell in typed(cells, list, "a list of cells"):
        is_triple = type(cell) is list and len(cell) == 3 and type(cell[0]) is type(cell[1]) is int
        if not is_triple or not 0 <= cell[0] <= cell[1] < size:
            malformed(f"a cell must be [row, column, value] with 0 <= row <= column < {size}")
    i, j = (np.array([cell[k] for cell in cells], np.int64) for k in (0, 1))
    return i, j, np.fromiter((read_number(cell[2]) for cell in cells), object)
