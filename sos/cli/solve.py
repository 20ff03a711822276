"""`sos solve`: from a file or a typed problem to a checked result."""

import argparse
import json
from typing import Any

from sos.cli import UNKNOWN
from sos.cli.inputs import add_expression_arguments, add_file_arguments, load_problem, note
from sos.cli.outputs import guard_outputs
from sos.cli.solving import add_solver_arguments, explain_instance, solve_instance
from sos.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (FILE | --minimize POLYNOMIAL [--subject-to CONSTRAINT ...]) [options]"
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a problem file, graph, formula, table or array"
    )
    add_expression_arguments(parser)
    add_solver_arguments(parser)
    add = parser.add_argument_group("output").add_argument
    add("--certificate", metavar="OUT", help="save the proof of the result")
    add("--pseudo-expectation", metavar="OUT", help="save the pseudo-expectation, exactly if possible")
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--explain", action="store_true", help="print the plan and its estimates, and solve nothing")
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.explain:
        plan = explain_instance(load_problem(arguments), arguments)
        print(json.dumps(plan.to_dict()) if arguments.json else plan)
        return 0
    outputs = [arguments.certificate, arguments.pseudo_expectation]
    with guard_outputs(outputs, [arguments.file, arguments.linear, arguments.basis]):
        result = solve_instance(load_problem(arguments), arguments)
        saved: list[str] = []
        try:
            _save(result, arguments, saved)
        finally:  # a full disk must not lose the result, nor a closed pipe the files
            print(json.dumps(result.to_dict()) if arguments.json else "\n".join([str(result), *saved]))
    return UNKNOWN if result.status == "unknown" else 0


def _save(result: Any, arguments: argparse.Namespace, saved: list[str]) -> None:
    if path := arguments.certificate:
        if result.certificate is None:
            note(f"This run gave no certificate, so {path} was not written.")
        else:
            result.certificate.save(path)
            saved.append(f"Saved the certificate to {printable(path)}.")
    if path := arguments.pseudo_expectation:
        if result.pseudo_certificate is not None:
            result.pseudo_certificate.save(path)
            saved.append(f"Saved the exact pseudo-expectation to {printable(path)}.")
        elif result.pseudo_expectation is not None:
            result.pseudo_expectation.save(path)
            note(f"No exact pseudo-expectation was found. {path} holds floats, which prove nothing.")
        else:
            note(f"This run gave no pseudo-expectation, so {path} was not written.")
