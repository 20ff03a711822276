"""The `sos` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import sos
from sos.errors import SosError
from sos.text import printable

COMMANDS = {
    "solve": "bound or refute a problem, with an exactly checked certificate",
    "verify": "check a certificate in exact arithmetic",
    "repair": "turn a proof or pseudo-expectation in floating point into an exact certificate",
    "generate": "write a random null or planted instance as a problem file",
    "sweep": "run a model over sizes and degrees, and plot the results",
    "low-degree": "compute the norm of a model's low-degree likelihood ratio",
    "export": "write a relaxation for another SDP solver, or a proof for Coq",
}
WRONG, REFUSED, UNKNOWN, INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 1, 2, 3, 70, 130, 141
_TAKE_EXPRESSIONS = ("--minimize", "--maximize", "--subject-to", "--at-least", "--at-most")


class _CommandLine(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it quotes the arguments


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label must not lose the result
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except SosError as error:
        return _stop(str(error), REFUSED)
    except MemoryError:
        return _stop("Out of memory. Use a lower degree or a smaller instance.", REFUSED)
    except KeyboardInterrupt:
        return _stop("Interrupted before there was a result.", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        return BROKEN_PIPE
    except OSError as error:
        return _stop(f"{error}.", REFUSED)
    except Exception as error:  # Python's own status, 1, would call a certificate wrong
        if os.environ.get("SOS_TRACEBACK"):
            raise
        return _stop(f"A fault in sos itself: {error!r}. Set SOS_TRACEBACK=1 to see where.", INTERNAL_ERROR)


def _stop(message: str, status: int) -> int:
    print(f"sos: error: {printable(message)}", file=sys.stderr)
    return status


def _run(argv: list[str]) -> int:
    parser = _CommandLine(prog="sos", description=sos.__doc__)
    parser.add_argument("--version", action="version", version=f"sos {sos.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if argv[:1] == [name]:  # only the chosen command is imported, so that `verify` loads no solver
            module = import_module(f"sos.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
    try:
        arguments = parser.parse_args(_protect_minus_signs(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    return int(module.run(arguments))


def _protect_minus_signs(argv: list[str]) -> list[str]:
    """argparse takes "-x^2" for an option, but " -x^2" for a value."""
    protected, option = [], ""
    for previous, word in zip(["", *argv], argv, strict=False):
        if word.startswith("--"):
            option = word
        elif word.startswith("-") and (
            previous in _TAKE_EXPRESSIONS or (option == "--subject-to" and "=" in word)
        ):
            word = f" {word}"
        protected.append(word)
    return protected
