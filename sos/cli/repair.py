"""`sos repair`: from a file of floats to an exact certificate."""

import argparse
import json

import sos
from sos.cli import UNKNOWN
from sos.cli.outputs import guard_outputs
from sos.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a proof or pseudo-expectation in the certificate format, with floats")
    add("-o", "--output", metavar="OUT", help="where to write the exact certificate")
    add(
        "--tolerance",
        type=float,
        default=1e-2,
        help="the most that numbers may move, relatively (default: 0.01)",
    )
    add("--time-limit", type=float, metavar="SECONDS", help="for the search of an interior point")
    add("--json", action="store_true", help="print the outcome as one JSON object")


def run(arguments: argparse.Namespace) -> int:
    with guard_outputs([arguments.output], [arguments.file]):
        return _repair(arguments)


def _repair(arguments: argparse.Namespace) -> int:
    outcome = sos.repair(arguments.file, tolerance=arguments.tolerance, time_limit=arguments.time_limit)
    if outcome and arguments.output:
        outcome.certificate.save(arguments.output)
    print(json.dumps(outcome.to_dict()) if arguments.json else outcome)
    if outcome and not arguments.json:
        path = arguments.output
        print(f"Wrote {printable(path)}." if path else "Pass -o OUT to save the certificate.")
    return 0 if outcome else UNKNOWN
