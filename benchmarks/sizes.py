"""Degree 4 where the whole matrix cannot fit: on 1,200 chosen rows, and by the closure of parities.

python -m benchmarks.sizes [--data DATA] [--seed S] [--only C125.9 cut:110 parity:4500]

"Closed" is the share of the distance from the degree-2 bound to the best solution that the rows remove.
"""

import argparse
import secrets
from pathlib import Path

import networkx as nx

import sos
from benchmarks.speed.report import hardware, table
from sos import planted, problems

FILES = {
    "C125.9": "clique/C125.9.clq",
    "brock200_2": "clique/brock200_2.clq",
    "keller4": "clique/keller4.clq",
    "g05_80.0": "maxcut/g05_80.0",
    "w01_100.0": "maxcut/w01_100.0",
}
FRESH = {"clique": problems.clique, "cut": problems.maxcut}
PARITY_VARIABLES = 3200


def on_rows(problem: sos.Problem, rows: int, seconds: float) -> str:
    low = sos.solve(problem, 2)
    result = sos.solve(problem, 4, max_size=rows, until_optimal=True, time_limit=seconds)
    best, start, bound = max(low.best_value, result.best_value), float(low.bound), float(result.bound)
    closed = "optimal" if result.optimal_exactly else f"{(start - bound) / (start - best):.0%}"
    return f"{start:.2f} | {bound:.2f} | {best:g} | {closed} | {result.seconds:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--max-size", type=int, default=1200)
    parser.add_argument("--time-limit", type=float, default=90)
    given = parser.parse_args()
    names = [*FILES] * bool(given.data) + ["clique:170", "cut:110", "parity:4500", "parity:60000"]
    head = ["Problem", "Degree 2", "Proved", "Best solution", "Closed", "Seconds"]
    print(f"Hardware: {hardware()}. Seed {given.seed}.\n\n{table(head, [])}", end="")
    for name in given.only or names:
        kind, _, size = name.partition(":")
        if kind == "parity":
            model = planted.Parity(PARITY_VARIABLES, density=int(size) / PARITY_VARIABLES)
            result = sos.solve(model.sample(given.seed).problem, 4)
            row = f"| {result.status} | | | {result.seconds:.1f}"
        else:
            problem = (
                FRESH[kind](nx.gnp_random_graph(int(size), 0.5, seed=given.seed))
                if size
                else sos.load(given.data / FILES[name])
            )
            row = on_rows(problem, given.max_size, given.time_limit)
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
