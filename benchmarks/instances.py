"""Public instances, each solved, saved, verified from its file and compared with a reference value.

python -m benchmarks.instances --data FOLDER
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import sos
from benchmarks.speed.report import figure, hardware, table

_GAP = 1e-4
_ROUNDING = 1e-6  # of the reference values, relative

# The optimum, and at degree 2 the relaxation's value (for cliques, the Lovász number of the complement).
_FILES = [
    ("clique/hamming6-4.clq", "clique", 2, 4, 16 / 3),
    ("clique/keller4.clq", "clique", 2, 11, 14.0122),
    ("clique/myciel4.col", "clique", 4, 2, None),
    ("clique/johnson8-2-4.clq", "clique", 4, 4, None),
    ("clique/hamming6-4.clq", "clique", 4, 4, None),
    ("maxcut/g05_60.0", "maxcut", 2, 536, 550.0454),
    ("maxcut/G11.txt", "maxcut", 2, 564, 629.1648),
    ("sat/uf20-01.cnf", "maxsat", 4, 91, None),
]
# The minima of the binary quadratic programs that come with Wang and Hu's ManiSDP.
_MANISDP = {
    20: (-92.013227944, -91.709960765, -86.685591764),
    30: (-164.937558918, -152.570684482, -158.390506332),
    40: (-261.370273778, -271.183893839, -235.641312689),
}


@dataclass(frozen=True)
class Instance:
    name: str
    degree: int
    load: Callable[[], sos.Problem]
    attained: float  # the value of a known solution, which a bound must not cut off
    relaxation: float | None = None  # its value, where known

    def agrees(self, bound: float, sense: str | None) -> bool:
        slack = (bound - self.attained) * (1 if sense == "maximize" else -1)
        scale = max(1, abs(bound))
        is_near = self.relaxation is None or abs(bound - self.relaxation) <= 1.1 * _GAP * scale
        return slack >= -_ROUNDING * scale and is_near


def _quadratic(folder: Path, name: str) -> sos.Problem:
    matrix, linear = (np.loadtxt(folder / f"bqp_{part}_{name}.txt", delimiter=",") for part in "Qe")
    return sos.problems.binary_quadratic(matrix, linear)


def _planted_tensor(order: int, seed: int) -> Instance:
    drawn = sos.planted.TensorPca(15, order=order).sample(seed, planted=True)
    point = dict(zip(drawn.problem.variables, drawn.solution / np.linalg.norm(drawn.solution), strict=True))
    return Instance(
        f"planted tensor of order {order}, n = 15", 4, lambda: drawn.problem, drawn.problem.objective(point)
    )


def instances(data: Path, seed: int) -> Iterator[Instance]:
    for file, kind, degree, optimum, value in _FILES:
        yield Instance(
            f"{Path(file).name} as {kind}", degree, partial(sos.load, data / file, kind), optimum, value
        )
    yield Instance(
        "pitprops, k = 5", 4, partial(sos.load, data / "spca/pitprops.csv", "sparse-pca", 5), 3.406155
    )
    for n, minima in _MANISDP.items():
        for number, minimum in enumerate(minima, 1):
            load = partial(_quadratic, data / "manisdp", f"{n}_{number}")
            yield Instance(f"ManiSDP bqp_{n}_{number}", 4, load, minimum, minimum)
    yield from (_planted_tensor(order, seed) for order in (3, 4))


def run(instance: Instance, path: Path, time_limit: float) -> list[str]:
    problem = instance.load()
    result = sos.solve(problem, instance.degree, gap=_GAP, time_limit=time_limit)
    cells = [instance.name, str(instance.degree), str(result.matrix_size)]
    if result.status != "bounded":
        return [*cells, result.status, *[""] * 6, "no"]
    result.certificate.save(path)
    start = time.perf_counter()
    verdict = sos.verify(path, problem=problem)
    seconds = time.perf_counter() - start
    return [
        *cells,
        f"{float(result.bound):.8g}",
        f"{instance.attained:.8g}",
        "" if result.gap is None else f"{result.gap:.0e}",
        "yes" if result.optimal_exactly else "no",
        *map(figure, (result.seconds, seconds, path.stat().st_size / 1e3)),
        "yes" if verdict.valid and instance.agrees(float(verdict.claim.value), problem.sense) else "no",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds clique/, maxcut/, sat/, spca/, manisdp/"
    )
    parser.add_argument("--only", nargs="+", default=[""], help="instances whose names contain one of these")
    parser.add_argument("--seed", type=int, default=0, help="of the planted tensors")
    parser.add_argument("--time-limit", type=float, default=300, help="for each instance, in seconds")
    arguments = parser.parse_args()
    head = ["Instance", "Degree", "Matrix", "Bound", "Known solution", "Gap", "Proved optimal"]
    head += ["Solve, s", "Read and verify, s", "Certificate, kB", "Verified and consistent"]
    print(f"Hardware: {hardware()}.\n\n{table(head, [])}", end="")
    sos.solve(sos.problems.binary_quadratic(np.ones((5, 5))), 4)  # so that imports are not timed
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for instance in instances(arguments.data, arguments.seed):
            if any(part in instance.name for part in arguments.only):
                try:
                    cells = run(instance, Path(folder, "certificate.json"), arguments.time_limit)
                except (sos.SosError, OSError) as error:
                    parser.error(f"{instance.name}: {error}")
                print(f"| {' | '.join(cells)} |", flush=True)
                failed |= cells[-1] != "yes"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
