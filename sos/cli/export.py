"""`sos export`: a relaxation for another SDP solver, or a proof for Coq."""

import argparse
import re
from pathlib import Path

import sos
from sos.certificate import Certificate, Identity
from sos.certificate.values import parse_json
from sos.cli import UNKNOWN, WRONG
from sos.cli.inputs import (
    add_expression_arguments,
    add_file_arguments,
    load_problem,
    note,
    refuse_options,
)
from sos.cli.outputs import guard_outputs
from sos.cli.solving import add_solver_arguments, solve_instance
from sos.errors import InputError
from sos.export import to_coq, to_sdpa
from sos.files import write_atomically
from sos.formats.problem_files import is_certificate
from sos.formats.source import Source
from sos.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE --to {sdpa,coq} -o OUT [options]"
    add = parser.add_argument
    add(
        "file", nargs="?", metavar="FILE", help="anything that `sos solve` reads; for coq, also a certificate"
    )
    add(
        "--to",
        required=True,
        choices=("sdpa", "coq"),
        help="the relaxation as an SDP, or the proof as a theorem",
    )
    add("-o", "--output", required=True, metavar="OUT", help="the file to write")
    add_expression_arguments(parser)
    add_solver_arguments(parser)
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with guard_outputs([arguments.output], [arguments.file, arguments.linear]):
        return _export_sdpa(arguments) if arguments.to == "sdpa" else _export_coq(arguments)


def _export_sdpa(arguments: argparse.Namespace) -> int:
    if arguments.max_degree is not None:
        raise InputError("An SDPA file holds the relaxation of one degree. Pass --degree, not --max-degree.")
    problem = load_problem(arguments).problem
    relaxation = sos.relax(problem, arguments.degree, sparsity=arguments.sparsity or "auto")
    file = to_sdpa(relaxation)
    file.save(arguments.output)
    print(f"Wrote the degree-{relaxation.degree} relaxation to {printable(arguments.output)}.")
    if problem.sense:
        print(f"Its value is {'minus ' if file.sign < 0 else ''}the optimal value of that file.")
    return 0


def _export_coq(arguments: argparse.Namespace) -> int:
    source = None if arguments.file is None else Source.read(arguments.file)
    if source and is_certificate(source):
        refuse_options(arguments, "applies to a data file, not to a certificate. Leave it out.")
        certificate = Certificate.from_dict(parse_json(source.data, source.path, "utf-8-sig"))
        if arguments.degree not in (None, certificate.degree):
            raise InputError(f"The certificate has degree {certificate.degree}. Leave out --degree.")
        if not (verdict := sos.verify(certificate)):
            print(verdict)
            return WRONG
    else:
        result = solve_instance(load_problem(arguments, source), arguments)
        certificate = result.certificate
        if certificate is None or not isinstance(certificate.proof, Identity):
            print(result)
            note(f"No bound or refutation was proved, so {arguments.output} was not written.")
            return UNKNOWN
    write_atomically(arguments.output, to_coq(certificate))
    theorem = f"sos_{certificate.claim.kind}"
    print(f"Wrote the theorem {theorem} to {printable(arguments.output)}. Check it with coqc.")
    if not re.fullmatch(r"[^\W\d][\w']*\.v", Path(arguments.output).name):
        note("coqc takes only file names like my_proof.v: letters, digits and _, then .v.")
    return 0
