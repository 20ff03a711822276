"""The options that name a planted model and its parameters, for `generate`, `sweep` and `low-degree`."""

import argparse
import dataclasses
from collections import defaultdict
from typing import Any

from sos.planted.catalogue import MODELS, NAMES, make
from sos.planted.model import Model
from sos.text import printable

_ALIASES = {"samples": ["-m"], "signal": ["--lambda"]}


def _parameters() -> dict[str, str]:
    """The help of each parameter of a built-in model."""
    helps = {}
    users: dict[str, dict[str, None]] = defaultdict(dict)
    for kind in MODELS:
        for field in dataclasses.fields(kind)[1:]:
            helps[field.name], users[field.name][kind.name] = field.metadata["help"], None
    return {name: f"{text} ({', '.join(users[name])})" for name, text in helps.items()}


def add_model_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    parser.add_argument("model", metavar="MODEL", choices=NAMES, help=", ".join(NAMES))
    parser.add_argument(
        "-n", required=True, metavar="N", help="sizes, like 10,15,20" if several else "the size"
    )
    note = "Each has a default. A value is a number or a power of n, like 2*n^0.5."
    group = parser.add_argument_group("the model's parameters", note + several * " Give several with commas.")
    variants = {
        name: [kind.variant for kind in MODELS if kind.name == name and kind.variant] for name in NAMES
    }
    choices = "; ".join(f"{name}: {', '.join(listed)}" for name, listed in variants.items() if listed)
    group.add_argument("--variant", help=f"{choices} (the first is the default)")
    for name, text in _parameters().items():
        flags = [f"-{name}"] * (len(name) == 1) + [f"--{name.replace('_', '-')}", *_ALIASES.get(name, ())]
        group.add_argument(*flags, dest=name, help=text)


def given_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _parameters() if (value := getattr(arguments, name)) is not None}


def chosen_model(arguments: argparse.Namespace) -> Model:
    return make(arguments.model, arguments.n, arguments.variant, **given_parameters(arguments))


def describe(model: Model) -> str:
    values = (
        f"{name} = {value:.12g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in model.parameters().items()
    )
    return printable(f"{model.title()} with {', '.join(values)}")
