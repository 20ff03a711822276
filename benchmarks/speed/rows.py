"""The families of instances, and the target that each is held to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations_with_replacement
from math import factorial, prod
from pathlib import Path
from typing import Any

import numpy as np

import sos

Draw = Callable[[int, int, bool], sos.Problem]  # from n, the seed and whether to plant
_CLAUSES_PER_VARIABLE = 300 / 36
_SUPPORT = 4


def quadratic(n: int, seed: int, planted: bool) -> sos.Problem:
    """Gaussian Q and e. The spike is twice the size at which an eigenvalue leaves the bulk."""
    random = np.random.default_rng(seed)
    upper, linear = np.triu(random.normal(size=(n, n))), random.normal(size=n)
    hidden = random.choice([-1, 1], n)
    spike = 2 * planted / np.sqrt(n) * np.outer(hidden, hidden)
    return sos.problems.binary_quadratic(upper + np.triu(upper, 1).T - spike, linear)


def quartic(n: int, seed: int, planted: bool) -> sos.Problem:
    """A Gaussian coefficient on every monomial up to degree 4; the planted term is -n (v'x)^4."""
    random, x = np.random.default_rng(seed), [f"x{i + 1}" for i in range(n)]
    hidden = dict(zip(x, random.choice([-1, 1], n) / np.sqrt(n), strict=True))

    def spike(monomial: tuple[str, ...]) -> float:
        orderings = 24 / prod(map(factorial, Counter(monomial).values()))
        return n * orderings * prod(map(hidden.get, monomial)) if planted and len(monomial) == 4 else 0.0

    monomials = (each for degree in range(5) for each in combinations_with_replacement(x, degree))
    objective = sos.Polynomial.from_terms((each, random.normal() - spike(each)) for each in monomials)
    sphere = sos.Polynomial.from_terms(((name, name), 1) for name in x) == 1
    return sos.Problem(minimize=objective, constraints=[sphere], variables=x)


def xor(n: int, seed: int, planted: bool, count: int | None = None) -> sos.Problem:
    """A planted assignment satisfies nine equations in ten."""
    random, count = np.random.default_rng(seed), count or round(_CLAUSES_PER_VARIABLE * n)
    clauses = np.array([random.choice(n, 3, replace=False) for _ in range(count)])
    agreement = 0.9 if planted else 0.5
    noise = random.choice([1, -1], count, p=[agreement, 1 - agreement])
    return sos.problems.max_xor(clauses, noise * random.choice([-1, 1], n)[clauses].prod(axis=1), n=n)


def dense_xor(n: int, seed: int, planted: bool) -> sos.Problem:
    """About n^2 / 4.3 equations: 300 at n = 36, and 450 at n = 44."""
    return xor(n, seed, planted, max(2 * n, 50 * round(n * n / 216)))


def manisdp_quadratic(path: Path) -> sos.Problem:
    """From the file of Q, which lies beside that of the linear term."""
    linear = path.with_name(path.name.replace("_Q_", "_e_"))
    return sos.problems.binary_quadratic(*(np.loadtxt(each, delimiter=",") for each in (path, linear)))


def from_model(name: str, **parameters: int) -> Draw:
    return lambda n, seed, planted: (
        sos.planted.make(name, n, **parameters).sample(seed, planted=planted).problem
    )


def sparse_pca(n: int, seed: int, planted: bool) -> sos.Problem:
    samples = sos.planted.WishartPca(n, k=_SUPPORT).sample(seed, planted=planted).data
    return sos.problems.sparse_pca(samples, _SUPPORT, samples=True)


@dataclass(frozen=True)
class Row:
    """Seeded instances from `draw`, or else the public `files`, which `read` turns into problems."""

    title: str
    draw: Draw
    degree: int
    sizes: tuple[int, ...] = ()
    files: tuple[str, ...] = ()
    read: Callable[[Path], sos.Problem] = sos.load
    is_loose: bool = False  # only null instances whose bound is clearly above the best point count
    until_optimal: bool = False
    gap: float = 1e-4
    peer_tolerance: float = 1e-4
    eighs: float | None = None  # the most time allowed, in eigendecompositions
    seconds: dict[str, float] = field(default_factory=dict)  # the most time allowed, by size or file
    speedup: float | None = None  # the least ratio to the best peer
    speedup_sizes: tuple[int, ...] | None = None  # where that applies; by default everywhere
    rival: str | None = None  # the one peer that the ratio is to, if not the best
    peer_floor: float = 0.0  # a peer that needs fewer seconds than this sets no target

    def problem(self, case: str, seed: int, planted: bool, data: Path | None) -> sos.Problem:
        if data and case in self.files:
            return self.read(data / case)
        return self.draw(int(case), seed, planted)


def _against_peers(title: str, draw: Draw, degree: int, *sizes: int) -> Row:
    return Row(title, draw, degree, sizes, speedup=10, peer_floor=2)


def _loose(title: str, draw: Draw, degree: int, *sizes: int, **targets: Any) -> Row:
    return Row(f"loose {title}", draw, degree, sizes, is_loose=True, **targets)


def _cut(n: int, seed: int, planted: bool) -> sos.Problem:
    return sos.problems.maxcut(sos.planted.BlockModel(n).sample(seed, planted=planted).data)


_GSET = ("maxcut/G1.txt", "maxcut/G11.txt", "maxcut/G14.txt")
_MANN, _read_clique = "clique/MANN_a9.clq", partial(sos.load, kind="clique")
_TENSOR = "tensor PCA, order 4", from_model("tensor-pca", order=4), 4
_CUBE = "quadratics on {-1,1}^n"

CPU_ROWS = {
    "quadratics": Row(
        _CUBE,
        quadratic,
        4,
        (20, 30, 40, 60),
        gap=1e-6,
        peer_tolerance=1e-5,
        eighs=15,
        speedup=10,
        speedup_sizes=(20,),
        rival="scs",
    ),
    "quartics": Row(
        "quartics on the sphere", quartic, 4, (20, 30, 40), gap=1e-6, peer_tolerance=1e-6, eighs=60
    ),
    "hard-quadratic": Row(
        _CUBE, quadratic, 4, files=("manisdp/bqp_Q_60_2.txt",), read=manisdp_quadratic, gap=1e-6, eighs=60
    ),
    "loose-xor": _loose("3XOR", dense_xor, 4, 36, 44, gap=1e-3, eighs=80, speedup=7, rival="scs"),
    "loose-tensor": _loose(*_TENSOR, 40, 50, gap=1e-3, eighs=80),
    "large-tensor": _loose(*_TENSOR, 64, gap=1e-2, eighs=50),
    "loose-clique": _loose("clique on G(n, 1/2)", from_model("clique"), 2, 200, 500, eighs=120),
    "until-optimal": Row(
        "clique, until optimal",
        from_model("clique"),
        4,
        files=(_MANN,),
        read=_read_clique,
        until_optimal=True,
        seconds={_MANN: 15},
    ),
    "xor-4": Row("3XOR, 25n/3 clauses", xor, 4, (30,), gap=1e-3),
    "clique": _against_peers("clique on G(n, 1/2)", from_model("clique"), 4, 40, 60),
    "tensor-3": _against_peers("tensor PCA, order 3", from_model("tensor-pca", order=3), 4, 20),
    "tensor-4": _against_peers("tensor PCA, order 4", from_model("tensor-pca", order=4), 4, 20),
    "ternary-pca": _against_peers("ternary sparse PCA", from_model("sparse-pca", k=_SUPPORT), 4, 15),
    "sparse-pca": _against_peers("sparse PCA", sparse_pca, 4, 15),
    "quadratics-6": _against_peers(_CUBE, quadratic, 6, 14),
    "xor-6": _against_peers("3XOR, 25n/3 clauses", xor, 6, 14),
    "maxcut-2": Row("max cut", _cut, 2, files=_GSET, read=partial(sos.load, kind="maxcut"), speedup=2),
    "clique-2": Row(
        "clique",
        from_model("clique"),
        2,
        files=("clique/brock200_2.clq",),
        read=_read_clique,
        speedup=3,
        rival="scs",
    ),
}
GPU_ROWS = {
    "gpu": Row(_CUBE, quadratic, 4, (60, 100), gap=1e-6, peer_tolerance=1e-5, seconds={"60": 5, "100": 120}),
    "gpu-tensor": _loose(*_TENSOR, 128, gap=1e-2, seconds={"128": 180}),
}
ROWS = CPU_ROWS | GPU_ROWS
