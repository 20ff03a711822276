"""The guard on a command's output paths."""

import os
from collections.abc import Iterable
from pathlib import Path

from sos.errors import InputError


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or would replace a file in use."""
    taken = [Path(path).resolve() for path in inputs if path is not None]
    for given in (path for path in outputs if path is not None):
        path = Path(given).resolve()
        if path.is_dir() or given.endswith(os.sep):
            raise InputError(f"Cannot write {given!r}: it is a folder. Give the name of a file.")
        if path.exists() and not path.is_file():
            continue  # a device or pipe
        if not path.parent.is_dir():
            raise InputError(
                f"Cannot write {given}: the folder {path.parent} does not exist. Create it first."
            )
        if not os.access(path.parent, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {given}: permission denied. Choose another path.")
        if any(
            path == other or (path.exists() and other.exists() and path.samefile(other)) for other in taken
        ):
            raise InputError(
                f"Writing {given} would replace another file of this command. Choose another path."
            )
        taken.append(path)
