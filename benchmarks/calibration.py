"""Random SAT, sparse PCA at degree 2 and pseudo-calibration, at a usual size and at ten times that.

python -m benchmarks.calibration [--seed S] [--only clique sat ...]
python -m benchmarks.calibration --reach [--seed S] [--only clique xor ...]

"Ten times" counts the vertices of a graph at degree 2, and elsewhere the cells of the moment matrix or the
clauses. With --reach it prints the table of docs/calibration.md instead: medians over three null instances.
"""

import argparse
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import sos
from benchmarks.speed.report import hardware, table
from sos import planted

TIME_LIMIT = 60


def command(text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "sos", *text.split()], cwd=folder, check=True, capture_output=True
        )
    return "done"


def decide(model: planted.Model, seed: int, degree: int, law: bool = False) -> str:
    decision = planted.distinguish(model.sample(seed, law), degree=degree, time_limit=TIME_LIMIT)
    return decision.result.status + ("" if decision.statistic is None else f" by {decision.statistic:.2f}")


def calibrate(n: int, seed: int, then: Callable[[Any], str]) -> str:
    """A clique of 0.47 sqrt(n) is 21 at n = 2,000, just inside the limit of sqrt(n) / 2."""
    return then(
        planted.pseudo_calibrate(planted.Clique(n, k=int(0.47 * n**0.5)).sample(seed), 2, 2, local=True)
    )


def checked(E: Any) -> str:
    verdict = E.verify()
    return f"value {verdict.claim.value}" if verdict.valid else "rejected"


def through_a_file(E: Any) -> str:
    with tempfile.TemporaryDirectory() as folder:
        E.save(path := Path(folder, "pseudo.json"))
        command(f"verify {path}")
        return f"{path.stat().st_size / 1e6:.1f} MB"


def search(model: planted.Model, seed: int, degree: int, size: int, **options: Any) -> str:
    found = planted.strongest_calibration(model.sample(seed), degree, size, **options)
    return "none" if found is None else f"value {float(found.value):.1f}"


WORK: dict[str, tuple[tuple[int, int], Callable[[int, int], Any]]] = {
    "clique: calibrate and check": ((200, 2000), lambda n, seed: calibrate(n, seed, checked)),
    "clique: calibrate, save, sos verify": ((200, 2000), lambda n, seed: calibrate(n, seed, through_a_file)),
    "clique: search": ((200, 2000), lambda n, seed: search(planted.Clique(n), seed, 2, 2, local=True)),
    "block-model: search": ((100, 1000), lambda n, seed: search(planted.BlockModel(n), seed, 2, 1)),
    "xor: search at degree 4": ((30, 54), lambda n, seed: search(planted.Xor(n, density=4), seed, 4, 2)),
    "sat: refute": ((20, 36), lambda n, seed: decide(planted.Sat(n), seed, 4)),
    "sat: a planted formula": ((20, 36), lambda n, seed: decide(planted.Sat(n), seed, 4, True)),
    "sat: sos sweep, 8 cells": (
        (20, 36),
        lambda n, seed: command(f"sweep sat -n {n} --density 3,8 --trials 2 --seed {seed} --out s"),
    ),
    "sat: sos generate": ((1000, 10_000), lambda n, seed: command(f"generate sat -n {n} -o p.json")),
    "sat: sos low-degree": (
        (10**5, 10**6),
        lambda n, seed: command(f"low-degree sat -n {n} --instance-degree 10 --level 2"),
    ),
    "sparse-pca: degree 2": ((20, 64), lambda n, seed: decide(planted.WishartPca(n), seed, 2)),
    "sparse-pca: sos sweep, 2 cells": (
        (20, 64),
        lambda n, seed: command(f"sweep sparse-pca -n {n} --degree 2 --trials 1 --seed {seed} --out s"),
    ),
}

REACH: list[tuple[planted.Model, int, int, dict[str, bool]]] = [
    *((planted.Clique(n), 2, 2, {"local": True}) for n in (200, 500)),
    *((planted.Clique(500), 2, size, {"independent": True}) for size in (2, 3, 4)),
    (planted.Clique(500), 2, 3, {"by_vertices": True}),
    (planted.Clique(50), 4, 4, {"local": True}),
    (planted.BlockModel(200), 2, 1, {}),
    (planted.BlockModel(20), 4, 2, {}),
    (planted.Xor(200, arity=2, density=4), 2, 1, {}),
    *((planted.Xor(30, density=density), 4, 2, {}) for density in (2, 8)),
    (planted.DensestSubgraph(60), 2, 1, {}),
    (planted.BooleanTensorPca(14), 4, 2, {}),
    (planted.WignerPca(10), 4, 2, {}),
]


def reach(model: planted.Model, degree: int, size: int, options: dict[str, bool], seed: int) -> str:
    rows = []
    for instance in map(model.sample, range(seed, seed + 3)):
        found = planted.strongest_calibration(instance, degree, size, **options)
        assert found is not None
        result = sos.solve(found.expectation.problem, degree, gap=1e-2, time_limit=TIME_LIMIT)
        rows.append([found.value, result.best_value, result.bound])
    values = " | ".join(f"{float(median(column)):.1f}" for column in zip(*rows, strict=True))
    return f"| {model!r} | {degree} | {size} {' '.join(options)} | {values} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], metavar="START", help="of the rows' names")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--reach", action="store_true")
    given = parser.parse_args()
    print(f"Hardware: {hardware()}. Seed {given.seed}.\n")
    if given.reach:
        print(table(["Model", "Degree", "Truncation", "Calibrated", "Best found", "SoS bound"], []), end="")
        for row in REACH:
            if row[0].name.startswith(tuple(given.only)):
                print(reach(*row, given.seed), flush=True)
        return
    print(table(["Work", "n", "Outcome", "Seconds"], []), end="")
    for name, (sizes, work) in WORK.items():
        for n in sizes if name.startswith(tuple(given.only)) else ():
            start = time.perf_counter()
            outcome = work(n, given.seed)
            print(f"| {name} | {n:,} | {outcome} | {time.perf_counter() - start:.2f} |", flush=True)


if __name__ == "__main__":
    main()
