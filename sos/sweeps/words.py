"""A sweep's models, parameters, methods and tests in a reader's words."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

from sos.planted.catalogue import MODELS
from sos.planted.model import Model
from sos.planted.parameters import field_named, scales_with_n
from sos.sweeps.summary import Group, split

_MODELS = {
    "clique": "Planted clique",
    "block-model": "Stochastic block model",
    "xor": "Planted XOR",
    "sat": "Planted SAT",
    "csp": "Planted CSP",
    "parity": "Parity equations",
    "tensor-pca": "Tensor PCA",
    "sparse-pca": "Sparse PCA",
}
_VARIANTS = {"sphere": "spherical", "signed": "signed spike", "hollow": "hollow Wigner"}
_METHODS = {
    "spectral": "spectral method",
    "edges": "edge count",
    "unfolding": "tensor unfolding",
    "kronecker": "Kronecker squares",
    "kikuchi": "Kikuchi matrix",
    "elimination": "Gaussian elimination",
    "pca": "PCA",
    "truncated-pca": "truncated PCA",
    "diagonal": "diagonal thresholding",
    "covariance": "covariance thresholding",
}
# Where a parameter's help does not stand alone as the name of an axis.
_AXES = {
    "expected number of clauses over n": "clauses per variable",
    "edge probability inside it": "edge probability inside the planted set",
    "number of samples m": "number of samples",
    "signal strength lambda": "signal strength λ",
    "mean of a planted sign, theta": "mean θ of a planted sign",
    "the size": "instance size",
}


def _spaced(identifier: str) -> str:
    return re.sub(r"(?<=[^\W_])[-_](?=[^\W_])", " ", identifier)


def model(kind: type[Model]) -> str:
    if kind not in MODELS:
        return _spaced(re.sub("(?<=[a-z])(?=[A-Z])", " ", kind.title()))
    name = _MODELS.get(kind.name, _spaced(kind.name).capitalize())
    return f"{name} ({_VARIANTS.get(kind.variant, kind.variant.capitalize())})" if kind.variant else name


def method(group: Group) -> str:
    name = _METHODS.get(group.method) if group.kind in MODELS else None
    name = "SoS" if group.method == "sos" else name or _spaced(group.method)
    name = name if group.degree is None else f"{name}, degree {group.degree}"
    return name if group.max_size is None else f"{name}, at most {group.max_size:,} rows"


def parameter(kind: type[Model], name: str) -> str:
    """What it means, and its name if that is a symbol."""
    if not (text := field_named(kind, name).metadata.get("help")):
        return _spaced(name)
    return _AXES.get(text, text) + f" {name}" * (len(name) == 1)


def setting(group: Group, names: Iterable[str]) -> str:
    """These parameters as they were asked for. One that was left out shows its constant default."""

    def text(name: str) -> str:
        field = field_named(group.kind, name)
        value = group.asked.get(name, "default" if field.default is None else field.default)
        if scales_with_n(value):
            value = value.replace("**", "^").replace("*", "")
        label = parameter(group.kind, name) if "_" in name else name
        return f"{label} = {value:.12g}" if isinstance(value, float) else f"{label} = {value}"

    return ", ".join(map(text, names))


def given(groups: Sequence[Group], axes: Sequence[str], shared: bool) -> list[str]:
    """The parameters that were asked for, the axes aside: those that all groups share, or the others."""
    asked = [group.asked for group in groups]
    names = (field.name for field in dataclasses.fields(groups[0].kind) if field.name not in axes)
    values = {name: {each.get(name) for each in asked} for name in names}
    return [name for name, seen in values.items() if seen != {None} and (len(seen) == 1) == shared]


def title(groups: Sequence[Group], subject: str, axes: Sequence[str]) -> str:
    head = filter(None, [model(groups[0].kind), setting(groups[0], given(groups, axes, shared=True))])
    return f"{', '.join(head)}: {subject}"


def bound(groups: Sequence[Group]) -> str:
    signs = {group.shown_direction for group in groups} - {None}
    return "proved upper bound" if signs == {1} else "proved lower bound" if signs == {-1} else "proved bound"


def test(group: Group, short: bool = False) -> str:
    """The trials that `success` counts."""
    if group.empirical:
        return (
            "planted trials detected"
            if short
            else "planted trials whose statistic passes that of 95% of the null trials (an empirical test)"
        )
    return "null trials refuted" if short else "null trials refuted by a checked proof"


def tests(groups: Sequence[Group]) -> str:
    """A caption's sentences on what the plotted shares count."""
    parts = split(groups, test)
    if len(parts) > 1:
        return "The tests differ. " + " ".join(
            f"For {'a baseline' if part[0].empirical else 'SoS'}, success is the share of {text}."
            for text, part in parts.items()
        )
    has_sos = any(group.method == "sos" and group.empirical for group in groups)
    bounded = any(group.values("bound") for group in groups)
    statistic = f" The statistic of SoS is {'its bound' if bounded else 'whether it fails to refute'}."
    return f"Success is the share of {test(groups[0])}." + statistic * has_sos
