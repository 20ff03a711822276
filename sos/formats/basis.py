"""A basis file: one polynomial to a line."""

from sos.algebra import Polynomial, Problem, parse
from sos.algebra.parser import one_file
from sos.errors import InputError, SosError
from sos.files import PathLike
from sos.formats.source import Source


def read_basis(path: PathLike, problem: Problem) -> list[Polynomial]:
    """Blank lines and comments from # are skipped. A line may keep a list's quotes and its comma."""
    rows, declared = [], set(problem.variables)
    with one_file():
        for number, line in enumerate(Source.read(path).text.split("\n"), 1):
            if text := line.partition("#")[0].strip().rstrip(",;").strip("\"' \t"):
                try:
                    rows.append(parse(text, declared))
                except SosError as error:
                    names = ", ".join(problem.variables[:3]) + ", ..." * (len(declared) > 3)
                    cause = str(error).removesuffix(" Add it to 'variables'.")
                    raise type(error)(
                        f"{path}: Line {number}: {cause} Write one polynomial in {names} to a line, "
                        "and start any other line with #."
                    ) from error
    if not rows:
        raise InputError(f"{path}: The file holds no polynomial. Write one to a line.")
    return rows
