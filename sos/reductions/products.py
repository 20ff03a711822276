"""Add the products of two inequalities. They hold at every solution, and let a degree prove more."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, islice, product

from sos.algebra import Problem
from sos.budget import afford
from sos.certificate import Certificate
from sos.errors import LimitError
from sos.reductions.task import Reduction, Task

_MAX_PRODUCTS = 100_000


def fitting_pairs(problem: Problem, degree: int) -> Iterator[tuple[int, int]]:
    by_degree = defaultdict[int, list[int]](list)
    for number, item in enumerate(problem.system):
        if item.is_plain and not item.is_equality and item.degree:
            by_degree[item.degree].append(number)
    for a, b in combinations_with_replacement(sorted(by_degree), 2):
        if a + b <= degree:
            yield from combinations(by_degree[a], 2) if a == b else product(by_degree[a], by_degree[b])


class Products(Reduction):
    name, is_root = "products", True

    @classmethod
    def apply(cls, outer: Task) -> "Products | None":
        pairs = list(islice(fitting_pairs(outer.problem, outer.degree), _MAX_PRODUCTS + 1))
        if len(pairs) > _MAX_PRODUCTS:
            raise LimitError(
                f"The products of the inequalities pass the limit of {_MAX_PRODUCTS:,}. Leave out products, "
                "and add those that matter as constraints."
            )
        return cls(outer, pairs) if pairs else None

    def __init__(self, outer: Task, pairs: list[tuple[int, int]]) -> None:
        self.pairs, problem = pairs, outer.problem
        factors = [[problem.system[number].polynomial for number in pair] for pair in pairs]
        count = sum(10 + len(g.terms) * len(h.terms) for g, h in factors)
        afford("multiplying the inequalities", 3e-6 * count, 250 * count)
        claims = [*problem.claims, *(g * h >= 0 for g, h in factors)]
        super().__init__(outer, outer.about(problem.replace(claims=claims)))

    def lift(self, certificate: Certificate) -> Certificate:
        return replace(certificate, problem=self.outer.problem, products=self.pairs)
