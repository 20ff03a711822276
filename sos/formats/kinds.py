"""What can be asked of a data file: each KIND's builder, the data it takes and its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from sos import problems
from sos.algebra import Problem
from sos.formats.cnf import Formula
from sos.problems.parts import note

Family = Literal["graph", "formula", "array"]


@dataclass(frozen=True)
class Kind:
    family: Family
    build: Callable[..., Problem]
    parameters: tuple[str, ...] = ()
    weighted: bool = True  # whether the weights of edges can change the answer


def _sat(formula: Formula) -> Problem:
    if formula.weighted:
        note("With --as sat the weights are not used: every clause must hold, soft or hard.")
    clauses = [clause.literals for clause in formula.clauses if not clause.is_xor]
    return problems.sat(clauses, formula.n, xors=_xors(formula))


def _maxsat(formula: Formula) -> Problem:
    hard = [clause.literals for clause in formula.clauses if isinstance(clause.weight, str)]
    soft = [clause for clause in formula.clauses if not isinstance(clause.weight, str) and not clause.is_xor]
    weights: Any = [clause.weight for clause in soft] if formula.weighted else None
    return problems.maxsat(
        [clause.literals for clause in soft], weights, hard, formula.n, xors=_xors(formula)
    )


def _xors(formula: Formula) -> list[list[int]]:
    return [clause.literals for clause in formula.clauses if clause.is_xor]


KINDS = {
    "clique": Kind("graph", problems.clique, weighted=False),
    "stable-set": Kind("graph", problems.stable_set, weighted=False),
    "maxcut": Kind("graph", problems.maxcut),
    "bisection": Kind("graph", problems.bisection),
    "densest-subgraph": Kind("graph", problems.densest_subgraph, ("k",)),
    "sat": Kind("formula", _sat),
    "maxsat": Kind("formula", _maxsat),
    "tensor-pca": Kind("array", problems.tensor_pca),
    "sparse-pca": Kind("array", problems.sparse_pca, ("k", "samples", "standardize")),
    "ternary-pca": Kind("array", problems.ternary_pca, ("k", "samples", "standardize")),
    "binary-quadratic": Kind("array", problems.binary_quadratic, ("linear",)),
}
