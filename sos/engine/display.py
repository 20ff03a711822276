"""A run's progress as one line on standard error, at a prompt, in a notebook or from the command line."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sos.budget import Progress
from sos.errors import InputError

_INTERVAL = 0.1  # seconds


@contextmanager
def listening(progress: Any) -> Iterator[Callable[[Progress], None] | None]:
    """For the option `progress`: True, False, None or a function."""
    if progress is True:
        with live_line() as show:
            yield show
    elif callable(progress) or not progress:
        yield progress or None
    else:
        raise InputError(f"progress must be True, False or a function of one report, not {progress!r}.")


@contextmanager
def live_line(delay: float = 0) -> Iterator[Callable[[Progress], None]]:
    """With a delay, a quick run shows nothing, and the line goes at the end."""
    from tqdm import tqdm

    size = {"ncols": shutil.get_terminal_size().columns - 1, "nrows": 2}
    pace = {"delay": delay, "mininterval": _INTERVAL, "miniters": 0}
    with tqdm(bar_format="{elapsed} {desc}", leave=not delay, **size, **pace) as line:

        def show(progress: Progress) -> None:
            figures = (
                ("bound", progress.bound, ".8g"),
                ("estimate", progress.estimate, ".8g"),
                ("gap", progress.gap, ".1e"),
            )
            known = [f"{name} {value:{form}}" for name, value, form in figures if value is not None]
            line.set_description_str("  ".join([progress.stage, *known]), refresh=False)
            line.update()

        yield show
