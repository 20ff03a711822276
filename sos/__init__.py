"""Sum-of-squares relaxations with exactly checked certificates."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that verifying a certificate never imports a solver.
_HOMES = {
    "Constraint": "sos.algebra",
    "Polynomial": "sos.algebra",
    "Problem": "sos.algebra",
    "Program": "sos.programs.program",
    "Proof": "sos.repairs.proof",
    "repair": "sos.repairs.nearby",
    "integral": "sos.programs.integrals",
    "E": "sos.algebra.conditions",
    "array": "sos.algebra.conditions",
    "between": "sos.algebra.conditions",
    "parse": "sos.algebra",
    "variables": "sos.algebra",
    "Certificate": "sos.certificate",
    "verify": "sos.verification",
    "load": "sos.formats",
    "Relaxation": "sos.relaxation.relaxation",
    "Result": "sos.engine.result",
    "solve": "sos.engine.solve",
    "decompose": "sos.engine.decomposition",
    "explain": "sos.engine.solve",
    "refute": "sos.engine.solve",
    "relax": "sos.relaxation.build",
    "sweep": "sos.sweeps.run",
    "PseudoExpectation": "sos.moments.pseudo",
    "InputError": "sos.errors",
    "LimitError": "sos.errors",
    "SosError": "sos.errors",
    "UnavailableError": "sos.errors",
}
_SUBPACKAGES = ("export", "formats", "planted", "plots", "problems")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"sos.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'sos' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
