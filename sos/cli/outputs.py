"""The guard on a command's output paths."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from sos.errors import InputError
from sos.files import STDOUT, descriptor_of, is_same, require_writable


@contextmanager
def guard_outputs(outputs: Sequence[str | None], inputs: Iterable[str | None] = ()) -> Iterator[None]:
    """Check the paths, and print the report to standard error if a file is to go to standard output."""
    check_outputs(outputs, inputs)
    descriptors = (descriptor_of(path) for path in outputs if path is not None)
    is_taken = any(number is not None and is_same(number, STDOUT) for number in descriptors)
    with redirect_stdout(sys.stderr if is_taken else sys.stdout):
        yield


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or would change a file in use."""
    read = [path for path in inputs if path is not None]
    written: list[str] = []
    for path in (path for path in outputs if path is not None):
        require_writable(path)
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a device or pipe
        # Outputs through descriptors follow each other, so they may share a file.
        rivals = [other for other in written if None in (descriptor_of(path), descriptor_of(other))]
        if any(is_same(path, other) or _is_one_name(path, other) for other in read + rivals):
            raise InputError(
                f"Writing {path} would replace another file of this command. Choose another path."
            )
        written.append(path)


def _is_one_name(first: str, second: str) -> bool:
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))
