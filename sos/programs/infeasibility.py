"""Prove that no unknowns meet a program's requirements, by a certificate about one polynomial problem.

Give requirement r a variable z_r, and multiply its polynomial P_r and its set's constraints by a power
w_r of z_r: for a sum of squares the even one that raises its degree to a common D, for an equality z_r
itself. Write sum_r w_r P_r = f + sum_j u_j h_j in the unknowns u_j. If some u meets the requirements,
that sum has a proof of degree D. Then f has the bound 0 at degree D subject to the multiplied constraints
and every h_j = 0. So a `no_bound` certificate for that problem shows that there is no such u.
"""

from collections.abc import Sequence
from itertools import count

from sos.algebra import Constraint, Polynomial, Problem
from sos.budget import TooLarge
from sos.certificate import Certificate
from sos.certify.facial import pruned_face, reduce_face
from sos.certify.margin import Effort
from sos.certify.witness import no_bound_certificate
from sos.check import verify
from sos.programs.requirements import Requirement
from sos.programs.unknowns import affine_parts
from sos.relaxation.layout import dense_layout
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.system import System

_MAX_ROWS = 1500  # of the combined problem's moment matrix, which the checker builds at every step


def combined_problem(requirements: Sequence[Requirement]) -> tuple[Problem, int]:
    """The problem that has the bound 0 if the requirements can be met, and the degree of that proof."""
    taken = {
        name
        for each in requirements
        for name in (each.domain.variables if each.domain else each.polynomial.names())
    }
    stem = next("z" * k for k in count(1) if not any(name.startswith("z" * k) for name in taken))
    degrees = {each: each.proof_degree for each in requirements}
    degree = 2 * (max(degrees.values()) // 2 + 1)
    total, constraints = Polynomial(), []
    for each in requirements:
        weight = Polynomial.monomial(
            [f"{stem}{each.number}"] * (degree - degrees[each] if each.domain else 1)
        )
        total += weight * each.polynomial
        region = each.domain.constraints if each.domain else ()
        constraints += [Constraint(weight * item.polynomial, item.relation) for item in region]
    parts = affine_parts(total)
    cost = parts.pop(None, Polynomial())
    # Only numbers may multiply an h_j, so it needs the full degree. The padding is itself constrained to 0.
    padding = Polynomial.monomial([f"{stem}0", *[f"{stem}{requirements[0].number}"] * (degree - 1)])
    constraints += [part + padding * (part.degree < degree) == 0 for part in parts.values()]
    constraints += [padding == 0] * any(part.degree < degree for part in parts.values())
    return Problem(minimize=cost, constraints=constraints), degree


def infeasibility_certificate(requirements: Sequence[Requirement], effort: Effort) -> Certificate | None:
    """One that the checker has accepted for `combined_problem`."""
    problem, degree = combined_problem(requirements)
    system = System(problem)
    try:
        tables = Relaxation(system, degree, dense_layout(system, degree, _MAX_ROWS)).tables
    except TooLarge:
        return None
    face = reduce_face(pruned_face(tables.program), effort)
    certificate = no_bound_certificate(tables, face.steps) if face.ends_in_ray else None
    return certificate if certificate and verify(certificate, problem).valid else None
