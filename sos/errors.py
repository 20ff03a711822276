"""The errors that users see. Each message names the cause and the fix."""

from importlib import import_module
from types import ModuleType

from sos.text import printable


class SosError(ValueError):
    """A request that is refused. The command line prints the message and exits with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))  # messages quote users' text


class InputError(SosError):
    """Malformed input, or arguments that make no sense together."""


class LimitError(SosError):
    """Input past a stated limit. This says nothing about whether a claim is true."""


class UnavailableError(SosError):
    """A missing optional package, licence or device."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"{purpose} needs the package '{module}'. Install it from the checkout of sos with: "
            f'pip install ".[{extra}]"'
        ) from error
