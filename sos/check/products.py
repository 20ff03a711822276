"""Products of two inequalities. They hold at every solution, so a proof may use them as constraints."""

from dataclasses import replace

from sos.algebra import Constraint
from sos.certificate import Certificate
from sos.certificate.limits import arithmetic, common_bits, height, require_numbers
from sos.check.verdict import Rejected


def with_products(certificate: Certificate) -> Certificate:
    """The same certificate, about the problem that has its products as further claims."""
    problem, products = certificate.problem, []
    for pair in certificate.products:
        items = [problem.system[number] for number in pair]
        if not all(item.is_plain and not item.is_equality for item in items):
            raise Rejected("constraint", f"the product {list(pair)} needs two polynomial inequalities")
        if (degree := sum(item.degree for item in items)) > certificate.degree:
            raise Rejected("degree", f"the product {list(pair)} has degree {degree}, above the stated one")
        g, h = (item.polynomial for item in items)
        count, bits = 8 + len(g.terms) * len(h.terms), height(g.coefficients) + height(h.coefficients)
        sums = max(bits, common_bits([*g.coefficients, *h.coefficients]) // 2)
        require_numbers(count, bits, count * (1000 + 50 * degree) + arithmetic(count, sums))
        products.append(Constraint(g * h, ">="))
    if not products:
        return certificate
    return replace(certificate, problem=problem.replace(claims=[*problem.claims, *products]), products=())
