"""The way from a path to a problem: tell the format, read the data, and build the KIND that is asked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sos.algebra import Problem
from sos.algebra.arrays import real_array
from sos.errors import InputError, SosError
from sos.files import PathLike
from sos.formats import arrays, dimacs, edge_lists, networks, tables
from sos.formats.cnf import Cnf, read_formula
from sos.formats.detect import detect
from sos.formats.grid import read_grid
from sos.formats.kinds import KINDS
from sos.formats.opb import read_opb
from sos.formats.options import ReadOptions
from sos.formats.problem_files import read_json
from sos.formats.source import Source
from sos.memory import collector_paused
from sos.problems import Graph, Table
from sos.problems.columns import AUTO

_PARAMETERS = ("k", "standardize", "samples", "linear")  # of a KIND; other options say how to read
_CONTENTS = {Graph: ("a graph", "graph"), Cnf: ("a formula", "formula")}  # and the family that takes each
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
FORMATS = ("edges", "adjacency", "rudy", "table", *_READERS)  # the first four are delimited text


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
    return read_instance(path, kind, k=k, **options).problem


def read_instance(path: PathLike | Source, kind: str | None = None, **given: Any) -> Loaded:
    """As `read_problem`, together with the KIND that was built."""
    given["standardize"] = given.get("standardize") or None  # False is the same as leaving it out
    parameters = {name: value for name in _PARAMETERS if (value := given.pop(name, None)) is not None}
    if (linear := parameters.get("linear")) is not None:
        parameters["linear"] = read_data(linear, "binary-quadratic", decimal=given.get("decimal"))
    source, options = path if isinstance(path, Source) else Source.read(path), ReadOptions(**given)
    with _reading(source):
        name, data = _read(source, kind, options)
        if isinstance(data, Problem):
            if kind or parameters:
                raise InputError("This file states its own problem. Leave out --as and its parameters.")
            return Loaded(data, None)
        kind = _check_request(kind or _natural_kind(name, source, data), data, parameters)
        if options.weight is None and KINDS[kind].family == "graph" and KINDS[kind].weighted:
            parameters["weight"] = None
        return Loaded(KINDS[kind].build(data, **parameters), kind)


def read_data(path: PathLike, kind: str | None = None, **options: Any) -> Any:
    """A file's content, before any encoding: a `Problem`, `Graph`, `Cnf`, `Table` or array."""
    with _reading(source := Source.read(path)):
        return _read(source, kind, ReadOptions(**options))[1]


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """Name the file in errors."""
    try:
        with collector_paused():
            yield
    except SosError as error:
        raise type(error)(f"{source.path}: {error}") from error


def _read(source: Source, kind: str | None, options: ReadOptions) -> tuple[str, Any]:
    """The file's format and its content."""
    if kind is not None and kind not in KINDS:
        raise InputError(f"Unknown kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    if options.format not in (None, *FORMATS):
        raise InputError(f"Unknown format {options.format!r}. Choose from: {', '.join(FORMATS)}.")
    name, family = options.format or detect(source), KINDS[kind].family if kind else None
    if family not in (None, "graph") and options.weight != AUTO:
        raise InputError(f"--weight does not apply to {kind}, only to graphs. Leave it out.")
    if kind and not KINDS[kind].weighted and options.weight == AUTO:
        options = replace(options, weight=None)
    if name is None and family == "formula":
        raise InputError("The header 'p cnf N M' is missing. Add it, or pass --format cnf or --format wcnf.")
    if name == "table" or (name is None and family == "array"):
        options.refuse("table", "item", "weight")
        samples = bool(kind and "samples" in KINDS[kind].parameters)
        return "table", tables.read_table(read_grid(source.text, options.decimal), options, samples)
    if name not in _READERS:
        return _read_layout(source, name, bool(kind), options)
    read, *taken = _READERS[name]
    options.refuse(name, *sorted({"header", "decimal", "item", "weight"} - set(taken)))
    data = read(source, options) if taken else read(source)
    if name == "mtx" and family == "graph":
        data = arrays.listed_graph(data)
    if options.columns is None and options.drop_columns is None:
        return name, data
    if len(getattr(data, "shape", ())) != 2:
        options.refuse(name, "columns", "drop_columns")
    columns = options.places(None, data.shape[1])
    return name, Table(real_array(data)[:, columns], [f"column {i + 1}" for i in columns])


def _read_layout(source: Source, name: str | None, asked: bool, options: ReadOptions) -> tuple[str, Any]:
    """A graph in delimited text: rudy, an adjacency matrix or a list of edges. Only rudy needs no KIND."""
    options.refuse("delimited text", "item")
    grid, attributes = edge_lists.read_graph_grid(source.text, options.decimal)
    may_be_rudy = not options.format and not attributes and options.header is None
    if name == "rudy" or (may_be_rudy and dimacs.is_rudy(grid)):
        options.refuse("rudy", "columns", "drop_columns", "header", "weight")
        return "rudy", dimacs.read_rudy(grid)
    if name is None and not asked:
        raise _which_kind("a table or a list of edges", "graph", "array")
    if name == "adjacency" or (name is None and not attributes and tables.is_adjacency(grid, options)):
        options.refuse("adjacency", "weight")
        return "adjacency", tables.read_adjacency(grid, options)
    return "edges", edge_lists.read_edge_list(grid, attributes, options)


def _which_kind(content: str, *families: str) -> InputError:
    names = ", ".join(name for name, kind in KINDS.items() if kind.family in families)
    return InputError(f"The file holds {content}. Say what to ask of it with --as, one of: {names}.")


def _natural_kind(name: str, source: Source, data: Any) -> str | None:
    if name == "rudy" and (source.suffix == "sparse" or any(i == j for i, j in data.weights)):
        advice = "For a graph, pass --as maxcut. Write a program as OPB or as a problem file."
        raise InputError(f"This may be a 0-1 quadratic program, whose diagonal no cut would count. {advice}")
    if isinstance(data, Cnf):
        return "maxsat" if data.weighted or name == "wcnf" else "sat"
    if name == "dimacs-binary" or (name == "dimacs" and source.suffix == "clq"):
        return "clique"
    if isinstance(data, np.ndarray) and data.ndim > 2:
        return "tensor-pca"
    return "maxcut" if name == "rudy" else None


def _check_request(kind: str | None, data: Any, parameters: dict[str, Any]) -> str:
    """The KIND, if it fits the data and the parameters."""
    content, *families = _CONTENTS.get(type(data), ("an array", "array", "graph"))
    if kind is None or KINDS[kind].family not in families:
        raise _which_kind(content, *families)
    for parameter in parameters:
        if parameter not in KINDS[kind].parameters:
            users = " or ".join(other for other in KINDS if parameter in KINDS[other].parameters)
            option = "-k" if parameter == "k" else f"--{parameter}"
            raise InputError(f"{option} does not apply to {kind}, only to {users}. Leave it out.")
    if "k" in KINDS[kind].parameters and "k" not in parameters:
        raise InputError(f"{kind} needs the size of the set to choose. Pass -k.")
    return kind
