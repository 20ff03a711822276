"""The way from a path to a problem: tell the format, read the data, and build the KIND that is asked."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sos.algebra import Problem
from sos.algebra.arrays import real_array
from sos.errors import InputError
from sos.files import PathLike
from sos.formats import arrays, dimacs, edge_lists, networks, tables
from sos.formats.cnf import Cnf, read_formula
from sos.formats.detect import detect
from sos.formats.grid import read_grid
from sos.formats.kinds import KINDS, Builder
from sos.formats.opb import read_opb
from sos.formats.options import ReadOptions
from sos.formats.problem_files import read_json
from sos.formats.source import Source, within
from sos.problems import Graph, Table
from sos.problems.columns import AUTO

_NATURAL_KINDS = {"cnf": "sat", "wcnf": "maxsat", "rudy": "maxcut"}
_READERS: dict[str, tuple[Callable[..., Any], *tuple[str, ...]]] = {  # each with the options that it takes
    "json": (read_json, "weight"),
    "cnf": (read_formula,),
    "wcnf": (lambda source: read_formula(source, weighted=True),),
    "opb": (read_opb,),
    "dimacs": (dimacs.read_dimacs,),
    "dimacs-binary": (dimacs.read_dimacs_binary,),
    "metis": (dimacs.read_metis,),
    "numpy": (arrays.read_numpy, "item"),
    "mtx": (arrays.read_matrix_market,),
    "graph6": (networks.read_graph6, "item"),
    "gml": (networks.read_gml, "item", "weight"),
    "graphml": (networks.read_xml, "item", "weight"),
    "gexf": (networks.read_xml, "item", "weight"),
}


@dataclass(frozen=True)
class Loaded:
    problem: Problem
    kind: str | None  # None for a file that states its own problem


def read_problem(path: PathLike, kind: str | None = None, k: int | None = None, **options: Any) -> Problem:
    """The problem in a file, or the problem of the given KIND on the graph, formula, table or array in it.

    Args:
        kind: a key of `sos.formats.KINDS`. It may be left out where the file leaves no doubt.
        k: the size, for "densest-subgraph", "sparse-pca" and "ternary-pca".
        options: `samples` and `standardize` for sparse PCA, the path `linear` for "binary-quadratic",
            and the fields of `sos.formats.ReadOptions`.

    What is left out of a file or assumed about it is reported as a warning.
    """
    return read_instance(path, kind, k, **options).problem


def read_instance(
    path: PathLike | Source, kind: str | None = None, k: int | None = None, **given: Any
) -> Loaded:
    """As `read_problem`, together with the KIND that was built."""
    parameters: dict[str, Any] = {"k": k, "standardize": given.pop("standardize", None) or None}
    parameters |= {name: given.pop(name, None) for name in ("samples", "linear")}
    parameters = {name: value for name, value in parameters.items() if value is not None}
    if "linear" in parameters:
        parameters["linear"] = read_data(
            parameters["linear"], "binary-quadratic", decimal=given.get("decimal")
        )
    source, options = path if isinstance(path, Source) else Source.read(path), ReadOptions(**given)
    with _reading(source):
        name, data = _read(source, kind, options)
        if isinstance(data, Problem):
            if kind or parameters:
                raise InputError("This file states its own problem. Leave out --as and its parameters.")
            return Loaded(data, None)
        kind = kind or _natural_kind(name, source, data)
        _check_request(kind, data, parameters)
        if options.weight is None and KINDS[kind].family == "graph" and KINDS[kind].weighted:
            parameters["weight"] = None
        return Loaded(KINDS[kind].build(data, **parameters), kind)


def read_data(path: PathLike, kind: str | None = None, **options: Any) -> Any:
    """A file's content, before any encoding: a `Problem`, `Graph`, `Cnf`, `Table` or array."""
    with _reading(source := Source.read(path)):
        return _read(source, kind, ReadOptions(**options))[1]


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """Name the file in errors, and pause the collector: reading makes millions of objects and no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with within(source.path):
            yield
    finally:
        if was_enabled:
            gc.enable()


def _read(source: Source, asked: str | None, options: ReadOptions) -> tuple[str, Any]:
    if asked is not None and asked not in KINDS:
        raise InputError(f"Unknown kind {asked!r}. Choose from: {', '.join(KINDS)}.")
    name, kind = options.format or detect(source), KINDS[asked] if asked else None
    if kind and kind.family != "graph" and options.weight != AUTO:
        raise InputError(f"--weight does not apply to {asked}, only to graphs. Leave it out.")
    if kind and not kind.weighted and options.weight == AUTO:
        options = replace(options, weight=None)
    if name not in _READERS:
        return _read_delimited(source, name, kind, options)
    read, *taken = _READERS[name]
    options.refuse(
        name, *(option for option in ("header", "decimal", "item", "weight") if option not in taken)
    )
    data = read(source, options) if taken else read(source)
    if name == "mtx" and kind and kind.family == "graph":
        data = arrays.listed_graph(data)
    if options.columns is None and options.drop_columns is None:
        return name, data
    if len(getattr(data, "shape", ())) != 2:
        options.refuse(name, "columns", "drop_columns")
    columns = options.places(None, data.shape[1])
    return name, Table(real_array(data)[:, columns], [f"column {i + 1}" for i in columns])


def _read_delimited(
    source: Source, name: str | None, kind: Builder | None, options: ReadOptions
) -> tuple[str, Any]:
    if name is None and kind and kind.family == "formula":
        raise InputError("The header 'p cnf N M' is missing. Add it, or pass --format cnf or --format wcnf.")
    options.refuse("delimited text", "item")
    if name == "table" or (name is None and kind and kind.family == "array"):
        options.refuse("table", "weight")
        samples = bool(kind and "samples" in kind.parameters)
        return "table", tables.read_table(read_grid(source.text, options.decimal), options, samples)
    grid, attributes = edge_lists.read_graph_grid(source.text, options.decimal)
    may_be_rudy = not options.format and not attributes and options.header is None
    if name == "rudy" or (may_be_rudy and dimacs.is_rudy(grid)):
        options.refuse("rudy", "columns", "drop_columns", "header", "weight")
        return "rudy", dimacs.read_rudy(grid)
    if name is None and kind is None:
        raise _which_kind("a table or a list of edges", "graph", "array")
    if name == "adjacency" or (name is None and not attributes and tables.is_adjacency(grid, options)):
        options.refuse("adjacency", "weight")
        return "adjacency", tables.read_adjacency(grid, options)
    return "edges", edge_lists.read_edge_list(grid, attributes, options)


def _content(data: Any) -> tuple[str, ...]:
    """What the data is called, then the families of KINDs that take it."""
    if isinstance(data, Graph):
        return "a graph", "graph"
    return ("a formula", "formula") if isinstance(data, Cnf) else ("an array", "array", "graph")


def _which_kind(content: str, *families: str) -> InputError:
    names = ", ".join(name for name, kind in KINDS.items() if kind.family in families)
    return InputError(f"The file holds {content}. Say what to ask of it with --as, one of: {names}.")


def _natural_kind(name: str, source: Source, data: Any) -> str:
    if name == "rudy" and (source.suffix == "sparse" or any(i == j for i, j in data.weights)):
        raise InputError(
            "This may be a graph, or a 0-1 quadratic program, whose diagonal no cut would count. For a "
            "graph, pass --as maxcut. Write a program as OPB or as a problem file."
        )
    if name in _NATURAL_KINDS:
        return "maxsat" if isinstance(data, Cnf) and data.weighted else _NATURAL_KINDS[name]
    if name == "dimacs-binary" or (name == "dimacs" and source.suffix == "clq"):
        return "clique"
    if isinstance(data, np.ndarray) and data.ndim > 2:
        return "tensor-pca"
    raise _which_kind(*_content(data))


def _check_request(name: str, data: Any, parameters: dict[str, Any]) -> None:
    kind = KINDS[name]
    if kind.family not in _content(data)[1:]:
        raise _which_kind(*_content(data))
    for parameter in parameters:
        if parameter not in kind.parameters:
            users = " or ".join(other for other in KINDS if parameter in KINDS[other].parameters)
            option = "-k" if parameter == "k" else f"--{parameter}"
            raise InputError(f"{option} does not apply to {name}, only to {users}. Leave it out.")
    if "k" in kind.parameters and "k" not in parameters:
        raise InputError(f"{name} needs the size of the set to choose. Pass -k.")
