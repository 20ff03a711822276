"""Each kind of condition and choice at a usual size and at about ten times as many moments.

python -m benchmarks.modelling [--only NAME ...]

The command's time is that of a whole process, from a problem file to a saved pseudo-expectation.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cvxpy
import numpy as np

import sos
from benchmarks.speed.report import hardware, table


def _form(rng, x):
    return x @ rng.integers(-9, 10, (len(x), len(x))) @ x + rng.integers(-9, 10, len(x)) @ x


def matrix(rng, n):
    x, slopes = sos.variables("x", n), rng.integers(-3, 4, (4, 4, n))
    pencil = 4 * np.eye(4) + (slopes + slopes.transpose(1, 0, 2)) @ x
    return sos.Problem(minimize=_form(rng, x), constraints=[pencil >> 0, x @ x <= 1]), 4, {}


def means(rng, n):
    x = sos.variables("x", n)
    return sos.Problem(minimize=_form(rng, x), constraints=[x**2 == 1, sos.E(x[:5]) == 0.25]), 4, {}


def quotient(rng, n):
    x = sos.variables("x", n)
    return sos.Problem(minimize=_form(rng, x) / (n + 1 + x.sum()), constraints=[x**2 == 1]), 4, {}


def products(rng, n):
    x = sos.variables("x", n)
    return sos.Problem(minimize=_form(rng, x), constraints=[sos.between(0, x, 1)]), 2, {"products": True}


def spread(rng, n):
    """Robust mean estimation."""
    w, points, kept = sos.variables("w", n), rng.standard_normal((n, 3)).round(3), n - n // 10
    points[kept:] += 6
    centred = points - w @ points / kept
    room = 2 * np.eye(3) - centred.T @ (w[:, None] * centred) / kept
    return sos.Problem(constraints=[w**2 == w, w.sum() == kept, room >> 0]), 4, {"choose": "spread"}


def convex(rng, n):
    w, wanted = sos.variables("w", n), rng.random(n)
    problem = sos.Problem(constraints=[w**2 == w, w.sum() == n // 3])
    return problem, 4, {"choose": lambda E: cvxpy.sum_squares(E(w) - wanted)}


SIZES = {
    matrix: (4, 9),
    means: (12, 22),
    quotient: (16, 28),
    products: (10, 35),
    spread: (16, 30),
    convex: (9, 16),
}


def command_seconds(problem, degree, options):
    if callable(options.get("choose")):
        return ""
    flags = [part for key, value in options.items() for part in (f"--{key}", value) if part is not True]
    with tempfile.TemporaryDirectory() as folder:
        problem.save(path := Path(folder) / "problem.json")
        command = [sys.executable, "-m", "sos", "solve", path, "--degree", str(degree), *flags]
        start = time.perf_counter()
        subprocess.run(
            [*command, "--pseudo-expectation", path.with_name("out.json")], check=True, capture_output=True
        )
        return f"{time.perf_counter() - start:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    given, rows = parser.parse_args(), ["Feature", "n", "Rows", "Status", "Gap", "Python, s", "Command, s"]
    print(f"Hardware: {hardware()}.\n\n{table(rows, [])}", end="")
    sos.solve(*matrix(np.random.default_rng(0), 2)[:2])  # so that imports are not timed
    for family, sizes in SIZES.items():
        for n in sizes if family.__name__ in (given.only or [family.__name__]) else ():
            problem, degree, options = family(np.random.default_rng(given.seed), n)
            result = sos.solve(problem, degree, **options)
            gap = "" if result.gap is None else f"{result.gap:.0e}"
            row = [family.__name__, n, result.matrix_size, result.status, gap, f"{result.seconds:.2f}"]
            print(
                "|", " | ".join(map(str, [*row, command_seconds(problem, degree, options)])), "|", flush=True
            )


if __name__ == "__main__":
    main()
