"""What can be asked of a data file: each KIND's builder, the data it takes and its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from sos import problems
from sos.algebra import Problem
from sos.formats.cnf import Cnf
from sos.problems.parts import note

Family = Literal["graph", "formula", "array"]


@dataclass(frozen=True)
class Builder:
    family: Family
    build: Callable[..., Problem]
    parameters: tuple[str, ...] = ()
    weighted: bool = True  # whether the weights of edges can change the answer


def _sat(formula: Cnf) -> Problem:
    if formula.weighted:
        note("With --as sat the weights are not used: every clause must hold, soft or hard.")
    clauses = [clause.literals for clause in formula.clauses if not clause.is_xor]
    return problems.sat(clauses, formula.n, xors=_xors(formula))


def _maxsat(formula: Cnf) -> Problem:
    hard = [clause.literals for clause in formula.clauses if isinstance(clause.weight, str)]
    soft = [clause for clause in formula.clauses if not isinstance(clause.weight, str) and not clause.is_xor]
    weights: Any = [clause.weight for clause in soft] if formula.weighted else None
    return problems.maxsat(
        [clause.literals for clause in soft], weights, hard, formula.n, xors=_xors(formula)
    )


def _xors(formula: Cnf) -> list[list[int]]:
    return [clause.literals for clause in formula.clauses if clause.is_xor]


KINDS = {
    "clique": Builder("graph", problems.clique, weighted=False),
    "stable-set": Builder("graph", problems.stable_set, weighted=False),
    "maxcut": Builder("graph", problems.maxcut),
    "bisection": Builder("graph", problems.bisection),
    "densest-subgraph": Builder("graph", problems.densest_subgraph, ("k",)),
    "sat": Builder("formula", _sat),
    "maxsat": Builder("formula", _maxsat),
    "tensor-pca": Builder("array", problems.tensor_pca),
    "sparse-pca": Builder("array", problems.sparse_pca, ("k", "samples", "standardize")),
    "ternary-pca": Builder("array", problems.ternary_pca, ("k", "samples", "standardize")),
    "binary-quadratic": Builder("array", problems.binary_quadratic, ("linear",)),
}
