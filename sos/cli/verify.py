"""`sos verify`: the exact checker on a certificate file."""

import argparse
import json
from typing import Any

import sos
from sos.cli import WRONG
from sos.cli.inputs import add_file_arguments, exact_number, load_file, refuse_options
from sos.errors import SosError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s CERTIFICATE [--problem FILE] [options]"
    add = parser.add_argument
    add("certificate", metavar="CERTIFICATE", help="a certificate file")
    add("--problem", metavar="FILE", help="also check that the certificate is about the problem of this file")
    add("--json", action="store_true", help="print the verdict as one JSON object")
    add("--patient", action="store_true", help="check a short file even if that takes much work")
    add = parser.add_argument_group("conditioning").add_argument
    add("--conditioning", action="store_true", help="also judge whether the proof's numbers are small")
    add(
        "--budget",
        type=exact_number,
        metavar="B",
        help="the largest coefficient and trace that count as small",
    )
    add("--max-bits", type=int, metavar="N", help="also limit the length of numerators and denominators")
    add("--distribution", metavar="FILE", help="a distribution on the solutions of the base system")
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        verdict = _verify(arguments)
    except SosError as error:
        if arguments.json:
            print(json.dumps({"valid": False, "claim": None, "reason": str(error)}))
        raise
    print(json.dumps(verdict.to_dict()) if arguments.json else verdict)
    return 0 if verdict.valid else WRONG


def _verify(arguments: argparse.Namespace) -> Any:
    options = {
        name: getattr(arguments, name) for name in ("conditioning", "budget", "distribution", "max_bits")
    }
    if arguments.problem is None:
        refuse_options(arguments, "describes the file given with --problem. Pass that too.")
    problem = None if arguments.problem is None else load_file(arguments.problem, arguments).problem
    return sos.verify(arguments.certificate, problem=problem, patient=arguments.patient, **options)
