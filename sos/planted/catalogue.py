"""The built-in models by name."""

import inspect
from typing import Any

from sos.errors import InputError
from sos.planted.formulas import Csp, Xor
from sos.planted.graphs import BlockModel, Clique, DensestSubgraph
from sos.planted.model import Model
from sos.planted.parameters import field_named
from sos.planted.parities import Parity
from sos.planted.samples import SignedSpikePca, WishartPca
from sos.planted.satisfiability import Sat
from sos.planted.sparse import BooleanSparsePca, HollowWignerPca, WignerPca
from sos.planted.tensors import BooleanTensorPca, SphericalTensorPca, TensorPca

# The first variant of a name is its default.
MODELS: tuple[type[Model], ...] = (
    Clique,
    Xor,
    Csp,
    Parity,
    Sat,
    BlockModel,
    DensestSubgraph,
    TensorPca,
    SphericalTensorPca,
    BooleanTensorPca,
    WishartPca,
    SignedSpikePca,
    WignerPca,
    HollowWignerPca,
    BooleanSparsePca,
)
NAMES = tuple(dict.fromkeys(kind.name for kind in MODELS))


def model_class(name: str | type[Model], variant: str | None = None) -> type[Model]:
    """The class of a built-in model, or the user's own class once it is seen to be complete."""
    if isinstance(name, type) and issubclass(name, Model) and variant is None:
        if inspect.isabstract(name):
            raise InputError(f"The model {name.title()} lacks {', '.join(sorted(name.__abstractmethods__))}.")
        return name
    if name not in NAMES:
        raise InputError(f"Unknown model {name!r}. Give a subclass of Model, or one of: {', '.join(NAMES)}.")
    variants = {kind.variant: kind for kind in MODELS if kind.name == name}
    if variant is not None and variant not in variants:
        known = f"Its variants are: {', '.join(variants)}." if any(variants) else "Leave the variant out."
        raise InputError(f"The model {name} has no variant {variant!r}. {known}")
    return next(iter(variants.values())) if variant is None else variants[variant]


def make(name: str | type[Model], n: Any, variant: str | None = None, **parameters: Any) -> Model:
    """A model by its name on the command line, as in `make("sparse-pca", 100, "wigner", k=8)`."""
    kind = model_class(name, variant)
    for key in parameters:
        field_named(kind, key)
    return kind(n=n, **parameters)
