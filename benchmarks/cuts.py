"""Max cut at degree 2 on large sparse graphs, against two low-rank solvers that prove nothing.

python -m benchmarks.cuts [--data DATA] [--mixing PROGRAM] [--lorads PROGRAM] [--only G55 torus:200000]

Graphs are Gset files in DATA/maxcut, and fresh tori with random signs or random graphs of mean degree 5.
Our time runs from the loaded problem to both checked certificates. A peer's is its own clock, without
reading the file. The Mixing method is stopped once its value is within the gap of our pseudo-value, which
it could not tell by itself. LoRADS runs to that tolerance, and is not charged for its final test of the dual.
"""

import argparse
import math
import multiprocessing
import re
import secrets
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import networkx as nx
import numpy as np

import sos
from benchmarks.speed.report import hardware, table
from benchmarks.speed.worker import peak_megabytes

GAP = 1e-4
GSET = ["G55", "G60", "G67", "G70", "G77", "G81"]
FRESH = ["random:5000", "random:10000", "torus:20000", "torus:200000"]


def problem_of(name: str, data: Path | None, seed: int) -> sos.Problem:
    kind, _, size = name.partition(":")
    if not size:
        return sos.load(data / "maxcut" / f"{name}.txt", kind="maxcut")
    if kind == "random":
        return sos.problems.maxcut(nx.gnm_random_graph(int(size), 5 * int(size) // 2, seed=seed))
    width = round((int(size) / 2) ** 0.5)
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(width, int(size) // width, periodic=True))
    signs = np.random.default_rng(seed).choice([-1, 1], graph.size()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, signs, strict=True)), "weight")
    return sos.problems.maxcut(graph)


def ours(name: str, data: Path | None, seed: int, folder: Path) -> dict[str, float]:
    """Also writes the graph for the peers."""
    problem = problem_of(name, data, seed)
    sos.solve(problem_of("torus:1250", None, 0))  # so that imports are not timed
    start = time.perf_counter()
    result = sos.solve(problem, gap=GAP)
    found = {"seconds": time.perf_counter() - start, "peak": peak_megabytes(), "verify": 0.0}
    for certificate in (result.certificate, result.pseudo_certificate):
        certificate.save(folder / "certificate.json")
        start = time.perf_counter()
        assert sos.verify(folder / "certificate.json").valid
        found["verify"] += time.perf_counter() - start
    places = {variable: number for number, variable in enumerate(problem.variables, 1)}
    terms = problem.objective.terms.items()
    edges = [(*sorted(map(places.get, pair)), float(-2 * value)) for pair, value in terms if pair]
    _write_for_peers(folder, len(places), edges)
    return found | {
        "n": len(places),
        "bound": float(result.bound),
        "value": float(result.pseudo_value),
        "gap": result.gap,
    }


def _write_for_peers(folder: Path, n: int, edges: list[tuple[int, int, float]]) -> None:
    (folder / "graph").write_text(
        "\n".join([f"{n} {len(edges)}", *(f"{i} {j} {w:g}" for i, j, w in edges), ""])
    )
    degrees = np.zeros(n + 1)
    for i, j, weight in edges:
        degrees[[i, j]] += weight
    lines = [str(n), "1", str(n), " ".join(["1"] * n), *(f"0 1 {i} {j} {-w / 4}" for i, j, w in edges)]
    lines += [f"0 1 {i} {i} {degrees[i] / 4}" for i in range(1, n + 1) if degrees[i]]
    lines += [f"{i} 1 {i} {i} 1" for i in range(1, n + 1)]
    (folder / "graph.dat-s").write_text("\n".join([*lines, ""]))


def mixing(program: Path, folder: Path, optimum: float, cap: float) -> float:
    command = [program, "-s", "maxcut", "-e", "0", "-t", "max", folder / "graph"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            if found := re.search(r"time (\S+)\s+fval (\S+)", line):
                seconds, value = map(float, found.groups())
                if abs(value) >= (1 - GAP) * optimum or seconds >= cap:
                    run.kill()
                    return min(seconds, cap)
    return cap


def lorads(program: Path, folder: Path, optimum: float, cap: float) -> float:
    command = [program, folder / "graph.dat-s", "--phase2Tol", str(GAP), "--reoptLevel", "0"]
    try:
        text = subprocess.run(command, capture_output=True, text=True, timeout=cap + 10).stdout
    except subprocess.TimeoutExpired:
        return cap
    found = re.search(r"all_time - all_dual_infea: (\S+)", text)
    return min(cap, float(found[1])) if found else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--mixing", type=Path, metavar="PROGRAM", help="built from locuslab/mixing")
    parser.add_argument("--lorads", type=Path, metavar="PROGRAM", help="built from COPT-Public/LoRADS")
    parser.add_argument("--only", nargs="+", metavar="GRAPH")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--cap", type=float, default=30, metavar="SECONDS", help="of each peer's run")
    given = parser.parse_args()
    peers = [(peer, path) for peer, path in ((mixing, given.mixing), (lorads, given.lorads)) if path]
    head = ["Graph", "Vertices", "Bound", "Gap", "Seconds", "Peak MB", "Verifying both files, s"]
    head += [f"{peer.__name__}, s" for peer, _ in peers]
    print(f"Hardware: {hardware()}. Seed {given.seed}.\n\n{table(head, [])}", end="")
    ratios = {}
    for name in given.only or [*GSET * bool(given.data), *FRESH]:
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
            found = pool.submit(ours, name, given.data, given.seed, Path(folder)).result()
            times = [peer(path, Path(folder), found["value"], given.cap) for peer, path in peers]
        row = "{n} | {bound:.2f} | {gap:.1e} | {seconds:.2f} | {peak:.0f} | {verify:.2f}".format(**found)
        theirs = "".join(
            " failed |" if seconds == math.inf else f" {'> ' * (seconds >= given.cap)}{seconds:.2f} |"
            for seconds in times
        )
        print(f"| {name} | {row} |{theirs}", flush=True)
        ratios[name] = min(times, default=0) / found["seconds"]
    for title, names in (("Gset", GSET), ("Fresh", FRESH)):
        if peers and (own := [ratios[name] for name in names if name in ratios]):
            print(
                f"\n{title}: the faster peer takes {geometric_mean(own):.1f} times as long (geometric mean)."
            )


if __name__ == "__main__":
    main()
