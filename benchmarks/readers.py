"""Time every reader and export at a usual size and at ten times that.

Run as `python -m benchmarks.readers [--scale S]`. The last column is how much the time per byte grows;
near 1 means linear. Readers are timed up to the finished problem, and exports per byte written.
"""

import argparse
import gzip
import io
import json
import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.io import mmwrite

import sos
from sos.export import to_coq, to_sdpa

Job = Callable[[], int]  # does the work and returns the number of bytes read or written


def graph(size: int) -> Any:
    return nx.gnm_random_graph(math.isqrt(8 * size), size, seed=0)


def written(write: Callable[..., Any], data: Any) -> bytes:
    stream = io.BytesIO()
    write(stream, data)
    return stream.getvalue()


def edge_lines(header: str, line: str, size: int) -> bytes:
    made = graph(size)
    lines = [header.format(len(made), size), *(line.format(u + 1, v + 1) for u, v in made.edges)]
    return "\n".join(lines).encode()


def binary_dimacs(size: int) -> bytes:
    matrix = np.tril(nx.to_numpy_array(graph(size), dtype=bool))
    header = f"p edge {len(matrix)} {size}\n".encode()
    rows = (np.packbits(row[: i + 1]).tobytes() for i, row in enumerate(matrix))
    return b"%d\n" % len(header) + header + b"".join(rows)


def metis(size: int) -> bytes:
    made = graph(size)
    lines = (" ".join(str(other + 1) for other in made[node]) for node in made)
    return "\n".join([f"{len(made)} {size}", *lines]).encode()


def clause_lines(header: str, prefix: str, size: int) -> bytes:
    rng = np.random.default_rng(0)
    literals = rng.integers(1, size // 4, (size, 3)) * rng.choice([-1, 1], (size, 3))
    lines = (f"{prefix}{a} {b} {c} 0" for a, b, c in literals.tolist())
    return "\n".join([header.format(size // 4, size), *lines]).encode()


def opb(size: int) -> bytes:
    rows = np.random.default_rng(0).integers(1, size // 4, (size, 3)).tolist()
    return "\n".join(f"+2 x{a} -1 x{b} ~x{c} >= 1 ;" for a, b, c in rows).encode()


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=shape)


def as_csv(array: np.ndarray) -> bytes:
    return written(partial(np.savetxt, delimiter=",", fmt="%.6g"), array)


def poema(size: int) -> bytes:
    made = graph(size)
    terms = [[0.25, [1, 1], [u + 1, v + 1]] for u, v in made.edges]
    return json.dumps(
        {"nvar": len(made), "objective": {"set": "inf", "polynomial": {"terms": terms}}}
    ).encode()


CUT, PCA = {"kind": "maxcut"}, {"kind": "sparse-pca", "k": 2}
READERS: dict[str, tuple[Callable[[int], bytes], dict[str, Any]]] = {
    "dimacs.col": (partial(edge_lines, "p edge {} {}", "e {} {}"), CUT),
    "dimacs.col.gz": (lambda size: gzip.compress(edge_lines("p edge {} {}", "e {} {}", size)), CUT),
    "dimacs.clq.b": (binary_dimacs, CUT),
    "rudy.txt": (partial(edge_lines, "{} {}", "{} {} -1"), CUT),
    "edges.txt": (partial(edge_lines, "# edges", "{} {}"), CUT),
    "networkx.edgelist": (partial(edge_lines, "", "{0} {1} {{'weight': {0}.{1}}}"), CUT),
    "named-edges.csv": (partial(edge_lines, "source,target,weight", "v{},v{},0.5"), CUT),
    "adjacency.csv": (lambda size: as_csv(nx.to_numpy_array(graph(size))), CUT),
    "graph.mtx": (lambda size: written(mmwrite, nx.to_scipy_sparse_array(graph(size))), CUT),
    "graph.gml": (lambda size: "\n".join(nx.generate_gml(graph(size))).encode(), CUT),
    "graph.graphml": (lambda size: "\n".join(nx.generate_graphml(graph(size))).encode(), CUT),
    "graph.metis": (metis, CUT),
    "graph.g6": (lambda size: nx.to_graph6_bytes(graph(size)), CUT),
    "graph.npz": (lambda size: written(sparse.save_npz, nx.to_scipy_sparse_array(graph(size))), CUT),
    "formula.cnf": (partial(clause_lines, "p cnf {} {}", ""), {}),
    "xor.cnf": (partial(clause_lines, "p cnf {} {}", "x"), {}),
    "formula.wcnf": (partial(clause_lines, "c new format", "3 "), {}),
    "formula.opb": (opb, {}),
    "samples.csv": (lambda size: as_csv(normal(size // 10, 20)), PCA),
    "tensor.npy": (lambda size: written(np.save, normal(*[round((4 * size) ** (1 / 3))] * 3)), {}),
    "problem.json": (lambda size: json.dumps(sos.problems.maxcut(graph(size)).to_dict()).encode(), {}),
    "poema.json": (poema, {}),
}


def reading(folder: Path, name: str, size: int) -> Job:
    make, request = READERS[name]
    count = (folder / name).write_bytes(make(size))
    return lambda: sos.load(folder / name, **request) and count


def sdpa_export(size: int) -> Job:
    """The degree-4 relaxation of max cut with about 2 * size cells."""
    relaxation = sos.relax(
        sos.problems.maxcut(nx.complete_graph(round((8 * size) ** 0.25))), 4, sparsity="none"
    )
    relaxation.sdp  # noqa: B018  (built once, outside the timing)
    return lambda: len(to_sdpa(relaxation).text)


def coq_export(size: int) -> Job:
    """A proof that x' Q x >= 0, for a dense Q with about size / 20 cells."""
    x = sos.variables("x", n := math.isqrt(size // 20))
    factor = np.rint(100 * normal(n, 2 * n)).astype(int)
    gram = factor @ factor.T
    head = {
        "format": "sos-certificate",
        "version": 1,
        "degree": 2,
        "claim": {"kind": "lower_bound", "value": "0"},
    }
    square = {"basis": list(map(str, x)), "gram": gram.astype(str).tolist()}
    certificate = sos.Certificate.read(
        head | {"problem": sos.Problem(minimize=x @ gram @ x).to_dict(), "squares": [square]}
    )
    return lambda: len(to_coq(certificate))


def measure(job: Job) -> tuple[float, int]:
    """The best of three runs, in processor seconds, and the bytes."""
    runs = []
    for _ in range(3):
        start = time.process_time()
        count = job()
        runs.append((time.process_time() - start, count))
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=10_000, help="edges or clauses at the usual size")
    size = parser.parse_args().scale
    print("| file | kB | seconds | kB, large | seconds, large | growth |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        jobs = {name: partial(reading, Path(folder), name) for name in READERS}
        for name, prepare in {**jobs, "export sdpa": sdpa_export, "export coq": coq_export}.items():
            (short, few), (long, many) = measure(prepare(size)), measure(prepare(10 * size))
            growth = long / many / (short / few)
            print(
                f"| {name} | {few / 1e3:.0f} | {short:.3f} | {many / 1e3:.0f} | {long:.3f} | {growth:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
