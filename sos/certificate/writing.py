"""A certificate to a JSON object: readable where it is small, packed where it is large."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from sos.algebra import Problem, Rational
from sos.algebra.polynomial import monomial_text
from sos.certificate.parts import (
    FORMAT,
    AnyProof,
    Claim,
    Curve,
    Denominator,
    ExactMatrix,
    Identity,
    Moments,
    Optimum,
    Points,
    SparseMatrix,
    Vectors,
    newer_key,
)
from sos.certificate.values import pack, write_number

_READABLE_ROWS = 24  # the largest Gram matrix written in full
_READABLE_ENTRIES = 20_000  # in all Gram matrices together; past this, even small ones are packed
_READABLE_MOMENTS = 1000
_DENSE_ROWS = 1000  # up to which sparse matrices and vectors are written out, for version 1


def to_dict(
    problem: Problem,
    degree: int,
    claim: Claim,
    proof: AnyProof,
    optimum: Optimum | None,
    products: Sequence[tuple[int, int]],
    denominator: Denominator | None,
) -> dict[str, Any]:
    data = {
        "problem": problem.to_dict(),
        "degree": int(degree),
        "claim": claim.to_dict(),
    }
    if optimum is not None:
        data["optimum"] = {
            "value": write_number(optimum.value),
            **({} if optimum.spacing is None else {"spacing": write_number(optimum.spacing)}),
            "point": list(map(write_number, optimum.point)),
        }
    if products:
        data["products"] = [[int(i), int(j)] for i, j in products]
    data |= _proof(proof, problem.variables, degree)
    if denominator is not None:
        data["denominator"] = {"at_least": write_number(denominator.least)} | _proof(
            denominator.proof, (), degree
        )
    is_new = newer_key(data) or not problem.is_plain
    return {"format": FORMAT, "version": 2 if is_new else 1} | data  # the oldest that can hold it


def _proof(proof: AnyProof, names: tuple[str, ...], degree: int) -> dict[str, Any]:
    if isinstance(proof, Vectors):
        if len(names) > _DENSE_ROWS:
            return {
                "vectors": {
                    "integers": pack(proof.integers),
                    "denominator": write_number(Rational(int(proof.denominator))),
                }
            }
        proof = proof.listed()
    if isinstance(proof, Points):
        atoms = [(write_number(atom.weight), list(map(write_number, atom.point))) for atom in proof.atoms]
        return {"points": [{"weight": weight, "point": point} for weight, point in atoms]}
    if isinstance(proof, Curve):
        return {"curve": [str(part) for part in proof.coordinates]}
    if isinstance(proof, Identity):
        reduced, body = proof.reduced, _identity(proof)
    elif isinstance(proof, Moments):
        reduced, body = proof.reduced, _moments(proof, names, degree)
    else:
        reduced = any(step.reduced for step in proof.steps)
        body = {"functionals": [_moments(step, names, degree) for step in proof.steps]}
    return ({"reduced": True} if reduced else {}) | body


def to_text(data: dict[str, Any]) -> str:
    """JSON with a line for each key, and for each square, multiplier, point or step."""
    lines = []
    for key, value in data.items():
        if isinstance(value, list) and value:
            lines.append(f' "{key}": [\n' + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]")
        else:
            lines.append(f' "{key}": {json.dumps(value)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _identity(proof: Identity) -> dict[str, Any]:
    few = sum(len(square.basis) ** 2 for square in proof.squares) <= _READABLE_ENTRIES
    squares = []
    for square in proof.squares:
        readable = len(square.basis) <= (_READABLE_ROWS if few else 2)
        item: dict[str, Any] = {} if square.constraint is None else {"constraint": int(square.constraint)}
        if square.components is not None:
            item["components"] = list(map(int, square.components))
        if isinstance(square.gram, SparseMatrix) and square.gram.size > _DENSE_ROWS:
            gram: Any = {"sparse": _cells(square.gram)}
        else:
            gram = (None if readable else _packed_gram(square.gram.dense())) or _plain_gram(
                square.gram.dense()
            )
        squares.append({**item, "basis": [str(part) for part in square.basis], "gram": gram})
    multipliers = [{"constraint": int(k), "polynomial": str(part)} for k, part in proof.multipliers.items()]
    return {"squares": squares, "multipliers": multipliers}


def _plain_gram(gram: ExactMatrix) -> list[list[str]]:
    return [[write_number(value) for value in row] for row in gram.to_rationals()]


def _packed_gram(gram: ExactMatrix) -> dict[str, Any] | None:
    """None if a part is not symmetric: writing one triangle would then change the matrix."""
    if (gram.integers != gram.integers.T).any():
        return None
    listed = np.zeros(gram.integers.shape, object)
    listed[gram.rows, gram.columns] = gram.values
    if (listed[gram.columns, gram.rows] != gram.values).any():
        return None
    return {
        "scale": write_number(gram.scale),
        "triangle": pack(gram.integers[np.tri(len(gram.integers), dtype=bool).T]),
        "cells": _cells(gram),
    }


def _cells(gram: ExactMatrix | SparseMatrix) -> list[list[Any]]:
    upper = gram.rows <= gram.columns
    cells = zip(gram.rows[upper].tolist(), gram.columns[upper].tolist(), gram.values[upper], strict=True)
    return [[i, j, write_number(value)] for i, j, value in cells]


def _moments(proof: Moments, names: tuple[str, ...], degree: int) -> dict[str, Any]:
    denominator = int(proof.denominator)
    if len(proof.numerators) <= _READABLE_MOMENTS:
        texts = [monomial_text(tuple(names[k - 1] for k in row if k)) for row in proof.monomials.tolist()]
        values = [write_number(Rational(numerator, denominator)) for numerator in proof.numerators.tolist()]
        return {"moments": dict(zip(texts, values, strict=True))}
    return {
        "packed_moments": {
            "monomials": pack(np.pad(proof.monomials, ((0, 0), (degree - proof.monomials.shape[1], 0)))),
            "numerators": pack(proof.numerators),
            "denominator": write_number(Rational(denominator)),
        }
    }
