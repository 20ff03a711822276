"""Other solvers. Each prepares its input, untimed, and returns the call that is timed.

So a peer is not charged for our reduction of the problem, and it proves nothing. The call returns the
relaxation's least cost, or None if the solver did not converge.
"""

import io
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import sparse

from sos import Polynomial, Relaxation
from sos.export import to_sdpa
from sos.solvers.external import moment_constraints
from sos.solvers.registry import SOLVERS

Call = Callable[[], float | None]
_MAX_ITERATIONS = 10**7  # only the time cap stops a peer


class TooLargeError(Exception):
    """The peer would pass the memory cap."""


def _require(needed: float, memory: float) -> None:
    if needed > memory:
        raise TooLargeError(f"needs about {needed / 2**30:,.0f} GB")


def _cost_sign(relaxation: Relaxation) -> int:
    return -1 if relaxation.problem.sense == "maximize" else 1


def scs_direct(relaxation: Relaxation, tolerance: float, memory: float) -> Call:
    """The moment side with E[1] = 1 substituted, and one triangle of each block."""
    import scs

    sdp = relaxation.sdp
    sizes, starts = sdp.blocks.sizes, sdp.blocks.cell_starts[:-1]
    cells, weights = [starts[sizes == 1]], [np.ones((sizes == 1).sum())]
    for start, size in zip(starts[sizes > 1], sizes[sizes > 1], strict=True):
        row, column = np.triu_indices(size)
        cells.append(start + row * size + column)
        weights.append(np.where(row == column, 1, np.sqrt(2)))
    cone_rows = sparse.diags_array(np.concatenate(weights)) @ sdp.operator[np.concatenate(cells)]
    rows = sparse.csc_matrix(sparse.vstack([sdp.equalities[1:], cone_rows]))
    data = {"A": -rows[:, 1:], "b": rows[:, 0].toarray().ravel(), "c": sdp.cost[1:]}
    cone = {"z": sdp.equalities.shape[0] - 1, "l": len(cells[0]), "s": sizes[sizes > 1].tolist()}

    def call() -> float | None:
        settings = {"eps_abs": tolerance, "eps_rel": tolerance, "max_iters": _MAX_ITERATIONS}
        info = scs.SCS(data, cone, verbose=False, **settings).solve()["info"]
        return info["pobj"] + sdp.cost[0] if info["status"] == "solved" else None

    return call


def through_cvxpy(solver: str, relaxation: Relaxation, tolerance: float, memory: float) -> Call:
    import cvxpy as cp

    _require(SOLVERS[solver].estimate(relaxation.shape).memory, memory)
    sdp = relaxation.sdp
    settings = {
        "scs": {"eps_abs": tolerance, "eps_rel": tolerance, "max_iters": _MAX_ITERATIONS},
        "clarabel": dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance),
    }[solver]

    def call() -> float | None:
        moments = cp.Variable(len(sdp.cost))
        program = cp.Problem(cp.Minimize(sdp.cost @ moments), moment_constraints(sdp, moments))
        program.solve(solver=solver.upper(), **settings)
        return program.value if program.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE) else None

    return call


def clarabel_direct(relaxation: Relaxation, tolerance: float, memory: float) -> Call:
    """The side with fewer unknowns. On a sparse graph, Clarabel's chordal decomposition applies to it."""
    import clarabel

    file = to_sdpa(relaxation)
    _, _, size_line, cost_line, table = re.sub(r"(?m)^\*.*\n", "", file.text).split("\n", 4)
    sizes, costs = np.array(size_line.split(), int), np.array(cost_line.split(), float)
    entries = np.loadtxt(io.StringIO(table), ndmin=2)
    matrix, (block, row, column) = entries[:, 0].astype(int), entries[:, 1:4].T.astype(int) - 1
    starts = np.cumsum([0, *np.where(sizes > 0, sizes * (sizes + 1) // 2, -sizes)])
    cell = starts[block] + row + np.where(sizes[block] > 0, column * (column + 1) // 2, 0)
    if len(np.unique(cell)) > 0.03 * starts[-1]:
        _require(SOLVERS["clarabel"].estimate(relaxation.shape).memory, memory)
    values = -entries[:, 4] * np.where(row == column, 1, np.sqrt(2))
    rows = sparse.csc_matrix((values, (cell, matrix)), shape=(starts[-1], len(costs) + 1))
    cones = [clarabel.PSDTriangleConeT(n) if n > 0 else clarabel.NonnegativeConeT(-n) for n in sizes.tolist()]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    data = sparse.csc_matrix((len(costs),) * 2), costs, rows[:, 1:], rows[:, 0].toarray().ravel()

    def call() -> float | None:
        solution = clarabel.DefaultSolver(*data, cones, settings).solve()
        solved = str(solution.status) in ("Solved", "AlmostSolved")
        return _cost_sign(relaxation) * file.sign * solution.obj_val if solved else None

    return call


def csdp(relaxation: Relaxation, tolerance: float, memory: float) -> Call:
    """CSDP stores a dense matrix on the constraints, so it gets the side with fewer of them."""
    cells = sum(n * (n + 1) // 2 for n in relaxation.block_sizes)
    free = relaxation.moment_count - relaxation.sdp.equalities.shape[0]
    _require(8 * max(0, min(free, cells - relaxation.moment_count)) ** 2, memory)
    file, folder = to_sdpa(relaxation), Path(tempfile.mkdtemp())
    _require(8 * file.constraint_count**2, memory)
    file.save(folder / "program.dat-s")
    (folder / "param.csdp").write_text("".join(f"{key}tol={tolerance}\n" for key in ("ax", "aty", "obj")))

    def call() -> float | None:
        done = subprocess.run(["csdp", "program.dat-s"], cwd=folder, capture_output=True, text=True)
        value = re.search(r"Primal objective value: (\S+)", done.stdout)
        solved = value and done.returncode in (0, 3)  # 3 is reduced accuracy
        return _cost_sign(relaxation) * file.sign * float(value[1]) if solved else None

    return call


def ncpol(relaxation: Relaxation, tolerance: float, memory: float) -> Call:
    """It builds its own relaxation, which is timed, and solves it with SCS. Rules go in as substitutions."""
    import cvxpy  # noqa: F401
    import sympy
    from ncpol2sdpa import SdpRelaxation, generate_variables

    problem = relaxation.problem
    x = dict(
        zip(problem.variables, generate_variables("x", len(problem.variables), commutative=True), strict=True)
    )

    def symbolic(polynomial: Polynomial) -> sympy.Expr:
        return sympy.Add(*(float(c) * sympy.Mul(*map(x.get, term)) for term, c in polynomial.terms.items()))

    rules, equalities, inequalities = {}, [], []
    for constraint in problem.system:
        (leading, factor), *rest = constraint.polynomial.ordered_terms()
        if constraint.is_equality and all(abs(value) == abs(factor) for _, value in rest) and len(rest) <= 1:
            lower = (int(-value / factor) * sympy.Mul(*map(x.get, term)) for term, value in rest)
            rules[sympy.Mul(*map(x.get, leading))] = sympy.Add(*lower)
        else:
            (equalities if constraint.is_equality else inequalities).append(symbolic(constraint.polynomial))
    cost = symbolic(problem.cost)

    def call() -> float | None:
        program = SdpRelaxation(list(x.values()))
        program.get_relaxation(relaxation.degree // 2, cost, inequalities, equalities, substitutions=rules)
        settings = {"solver": "SCS", "eps": tolerance, "max_iters": _MAX_ITERATIONS}
        program.solve(solver="cvxpy", solverparameters=settings)
        return program.primal if program.status == "optimal" else None

    return call


PEERS: dict[str, Callable[[Relaxation, float, float], Call]] = {
    "scs": scs_direct,
    "cvxpy-scs": partial(through_cvxpy, "scs"),
    "clarabel": clarabel_direct,
    "cvxpy-clarabel": partial(through_cvxpy, "clarabel"),
    "csdp": csdp,
    "ncpol2sdpa": ncpol,
}


def is_installed(peer: str) -> bool:
    return bool(shutil.which(peer) if peer == "csdp" else peer != "ncpol2sdpa" or find_spec(peer))
