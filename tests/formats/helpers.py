"""What the tests of the readers share."""

import re
import shlex
import warnings
from fractions import Fraction
from itertools import product

import sos
from sos.algebra import to_fraction
from sos.formats import read_data
from sos.problems.graph import to_graph


def exact(value):
    return Fraction(str(value))


def edges_of(path, kind="maxcut", **options):
    """A graph file's weights, by the sets of their ends' names."""
    graph = to_graph(read_data(path, kind, **options))
    names = list(map(str, graph.nodes))
    return {frozenset((names[i], names[j])): to_fraction(weight) for (i, j), weight in graph.weights.items()}


def weights_of(triples):
    return {frozenset((str(u), str(v))): exact(weight) for u, v, weight in triples}


def best_cut(path, **options):
    """The maximum cut of a file's graph, by enumeration."""
    problem = sos.load(path, "maxcut", **options)
    points = product((-1, 1), repeat=len(problem.variables))
    return max(problem.objective(dict(zip(problem.variables, signs, strict=True))) for signs in points)


def advised(error):
    """The first option that an error names, as keywords of `sos.load`."""
    found = re.search(r"--(header|weight|columns|drop-columns|decimal|format) ('[^']*'|\S+)", str(error))
    value = True if found[1] == "header" else shlex.split(found[2])[0].rstrip(",")
    return {found[1].replace("-", "_"): value}


def outcome(read, path, **options):
    """What is read, or the error, and the notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = read(path, **options)
        except sos.SosError as error:
            result = error
    return result, " ".join(str(item.message) for item in caught)
