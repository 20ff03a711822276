"""The options that say which problem a command works on."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sos
from sos.algebra import Problem, Rational, to_rational
from sos.errors import InputError, SosError
from sos.text import printable

if TYPE_CHECKING:
    from sos.formats import Loaded
    from sos.formats.source import Source

_READING = (
    *("kind", "k", "samples", "standardize", "linear"),
    *("format", "columns", "drop_columns", "weight", "header", "decimal", "item"),
)


class _Choices:
    """A table of `sos.formats`, which loads only when an option or the help needs it."""

    def __init__(self, table: str) -> None:
        self.table = table

    def __iter__(self) -> Iterator[str]:
        return iter(getattr(sos.formats, self.table))


def note(message: object) -> None:
    print(f"sos: note: {printable(message)}", file=sys.stderr)


def exact_number(text: str) -> Rational:
    try:
        return to_rational(text)
    except SosError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    either = argparse.BooleanOptionalAction
    add = (asking := parser.add_argument_group("what to ask of a data file")).add_argument
    add("--as", dest="kind", choices=_Choices("KINDS"), metavar="KIND", help="one of: %(choices)s")
    add("-k", type=int, help="the size of the set, for densest-subgraph, sparse-pca and ternary-pca")
    threshold = asking.add_mutually_exclusive_group().add_argument
    threshold("--at-least", type=exact_number, metavar="T", help="refute that the objective can be T or more")
    threshold("--at-most", type=exact_number, metavar="T", help="refute that the objective can be T or less")
    add("--samples", action=either, help="whether a square table holds samples in rows or is the matrix")
    add("--standardize", action="store_true", default=None, help="use correlations, not covariances")
    add("--linear", metavar="FILE", help="the vector of the linear term, for binary-quadratic")

    add = parser.add_argument_group("how to read an ambiguous file").add_argument
    add("--format", choices=_Choices("FORMATS"), metavar="NAME", help="one of: %(choices)s")
    add(
        "--columns",
        metavar="LIST",
        help="the columns to use: names, numbers from 1 or ranges (1-4,7), or all",
    )
    add("--drop-columns", metavar="LIST", help="the columns to leave out")
    add("--weight", metavar="NAME", help="the column or attribute that holds the edges' weights, or none")
    add("--header", action=either, help="whether the first row names the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--item", metavar="NAME", help="which graph (from 1) or array of a file that holds several")


def add_expression_arguments(parser: argparse.ArgumentParser) -> None:
    typed = parser.add_argument_group("a problem typed in place of FILE")
    for sense in ("--minimize", "--maximize"):
        typed.add_argument(
            sense, action="append", metavar="POLYNOMIAL", help="the objective, such as 'x^4 - x*y'"
        )
    typed.add_argument(
        "--subject-to", action="extend", nargs="+", metavar="CONSTRAINT", help="such as 'x^2 + y^2 <= 1'"
    )


def refuse_options(arguments: argparse.Namespace, reason: str, thresholds: bool = True) -> None:
    """Stop if an option for a data file was given where there is none."""
    for name in (*_READING, "at_least", "at_most") if thresholds else _READING:
        if getattr(arguments, name) is not None:
            option = {"kind": "--as", "k": "-k"}.get(name, f"--{name.replace('_', '-')}")
            raise InputError(f"{option} {reason}")


def load_file(path: str | Source, arguments: argparse.Namespace) -> Loaded:
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: note(message)
        given = {name: value for name in _READING if (value := getattr(arguments, name)) is not None}
        instance = sos.formats.read_instance(path, **given)
    if instance.kind == "sat" and (arguments.at_least, arguments.at_most) != (None, None):
        raise InputError("A threshold needs an objective. To count satisfied clauses, pass --as maxsat.")
    return sos.formats.Loaded(_with_threshold(instance.problem, arguments), instance.kind)


def load_problem(arguments: argparse.Namespace, content: Source | None = None) -> Loaded:
    """The problem of FILE, or the one typed on the command line. `content` is FILE, if it was read."""
    goals = [(sense, text) for sense in ("minimize", "maximize") for text in getattr(arguments, sense) or ()]
    if bool(goals or arguments.subject_to) == (arguments.file is not None):
        raise InputError("Give either a FILE, or a problem with --minimize, --maximize and --subject-to.")
    if arguments.file is not None:
        return load_file(content or arguments.file, arguments)
    refuse_options(
        arguments, "applies to a data FILE, not to a typed problem. Leave it out.", thresholds=False
    )
    if len(goals) > 1:
        raise InputError("A problem has one objective. Pass --minimize or --maximize once.")
    constraints = [text.strip() for text in arguments.subject_to or ()]
    problem = Problem(constraints=constraints, **{sense: text.strip() for sense, text in goals})
    return sos.formats.Loaded(_with_threshold(problem, arguments), None)


def _with_threshold(problem: Problem, arguments: argparse.Namespace) -> Problem:
    if arguments.at_least is not None:
        return problem.at_least(arguments.at_least)
    return problem if arguments.at_most is None else problem.at_most(arguments.at_most)
