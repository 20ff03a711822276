"""Data to problems. Each encoding is fixed, since bounds and saved certificates depend on it."""

from sos.problems.forms import binary_quadratic, sparse_pca, split_pca, tensor_pca, ternary_pca
from sos.problems.formulas import csp, max_xor, maxsat, sat, xor
from sos.problems.graph import Graph
from sos.problems.graphs import bisection, clique, densest_subgraph, maxcut, stable_set
from sos.problems.table import Table

__all__ = [
    "Graph",
    "Table",
    "binary_quadratic",
    "bisection",
    "clique",
    "csp",
    "densest_subgraph",
    "max_xor",
    "maxcut",
    "maxsat",
    "sat",
    "sparse_pca",
    "split_pca",
    "stable_set",
    "tensor_pca",
    "ternary_pca",
    "xor",
]
