"""`sos generate`: a random instance as a problem file."""

import argparse
import json

from sos.cli.models import add_model_arguments, chosen_model, describe
from sos.cli.outputs import guard_outputs
from sos.errors import InputError
from sos.files import write_atomically
from sos.problems.parts import require_terms
from sos.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL -n N [--planted] [--seed S] [parameters] -o FILE"
    add_model_arguments(parser)
    add = parser.add_argument
    add("--planted", action="store_true", help="plant a solution (default: draw from the null law)")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same file (default: 0)")
    add("-o", "--out", required=True, metavar="FILE", help="the problem file to write")
    add("--solution", metavar="FILE", help="also write the planted solution, as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.solution is not None and not arguments.planted:
        raise InputError("A null instance has no hidden solution. Add --planted, or leave out --solution.")
    with guard_outputs([arguments.out, arguments.solution]):
        _generate(arguments)
    return 0


def _generate(arguments: argparse.Namespace) -> None:
    model = chosen_model(arguments)
    require_terms(round(model.terms()), "The problem")
    instance = model.sample(arguments.seed, arguments.planted)
    instance.problem.save(arguments.out)
    if arguments.solution is not None and instance.solution is not None:
        point = dict(zip(instance.problem.variables, instance.solution.tolist(), strict=True))
        write_atomically(arguments.solution, json.dumps(point, indent=1) + "\n")
    law = "planted" if arguments.planted else "null"
    side = "least" if instance.problem.sense == "maximize" else "most"
    print(f"Wrote {printable(arguments.out)}: a {law} instance of {describe(model)}.")
    if instance.problem.sense:
        print(f"With 99% probability a planted solution has a value of at {side} {instance.threshold:.6g}.")
