"""Good solutions: local search from random starts or from moments, and exact points beside them."""

from sos.points.search import LocalSearch
from sos.points.solution import Solution

__all__ = ["LocalSearch", "Solution"]
