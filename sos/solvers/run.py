"""The one interface behind which every solver stands."""

from collections.abc import Callable
from typing import Protocol

from sos.conic.sdp import Iterate

Proceed = Callable[[], bool]  # False once time is up or the user has interrupted


class Run(Protocol):
    """A solver at work on one program."""

    def advance(self, factor: float, proceed: Proceed) -> Iterate | None:
        """Aim to multiply the error by `factor`. May return sooner; None when no better iterate will come."""
