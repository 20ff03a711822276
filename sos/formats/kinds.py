"""What can be asked of a data file: each KIND's builder, the data it takes and its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sos import problems
from sos.algebra import Problem
from sos.formats.cnf import Cnf


@dataclass(frozen=True)
class Builder:
    family: Literal["graph", "formula", "array"]
    build: Callable[..., Problem]
    parameters: tuple[str, ...] = ()
    weighted: bool = True  # whether the weights of edges can change the answer


KINDS = {
    "clique": Builder("graph", problems.clique, weighted=False),
    "stable-set": Builder("graph", problems.stable_set, weighted=False),
    "maxcut": Builder("graph", problems.maxcut),
    "bisection": Builder("graph", problems.bisection),
    "densest-subgraph": Builder("graph", problems.densest_subgraph, ("k",)),
    "sat": Builder("formula", Cnf.to_sat),
    "maxsat": Builder("formula", Cnf.to_maxsat),
    "tensor-pca": Builder("array", problems.tensor_pca),
    "sparse-pca": Builder("array", problems.sparse_pca, ("k", "samples", "standardize")),
    "ternary-pca": Builder("array", problems.ternary_pca, ("k", "samples", "standardize")),
    "binary-quadratic": Builder("array", problems.binary_quadratic, ("linear",)),
}
