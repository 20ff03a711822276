"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import signature
from types import ModuleType
from typing import ParamSpec, TypeVar

from sos.text import printable

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class SosError(ValueError):
    """A request that is refused. The command line prints the message and exits with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))  # messages quote users' text


class InputError(SosError):
    """Malformed input, or arguments that make no sense together."""


class UsageError(InputError, TypeError):
    """An operation or an argument that does not exist."""


class LimitError(SosError):
    """Input past a stated limit. This says nothing about whether a claim is true."""


class UnavailableError(SosError):
    """A missing optional package, licence or device."""


def naming_arguments(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """A call with the wrong arguments gets an error that lists the right ones."""

    @wraps(function)
    def checked(*given: Arguments.args, **named: Arguments.kwargs) -> Value:
        try:
            return function(*given, **named)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # it came from within
                raise
            parameters = [p for p in signature(function).parameters.values() if p.name != "self"]
            names = (p.name + "=" * (p.kind is p.KEYWORD_ONLY) for p in parameters if p.kind < p.VAR_KEYWORD)
            raise UsageError(f"{error}. It takes: {', '.join(names)}.") from None

    return checked


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"{purpose} needs the package '{module}'. Install it from the checkout of sos with: "
            f'pip install ".[{extra}]"'
        ) from error
