"""Files of floating-point moments. Their format has its own name, so no checker takes one for a proof."""

import json
from typing import Any

import numpy as np

from sos.algebra import Problem
from sos.algebra.polynomial import monomial_text
from sos.certificate import Certificate
from sos.certificate.parts import FORMAT as CERTIFICATE_FORMAT
from sos.certificate.values import read_json
from sos.errors import InputError
from sos.files import PathLike, write_atomically
from sos.moments import given
from sos.moments.maps import Listed, MomentMap, as_floats

FORMAT, VERSION = "sos-float-moments", 1


def save_floats(path: PathLike, problem: Problem, degree: int, functional: MomentMap) -> None:
    monomials, values = functional.listed(degree)
    if not np.isfinite(values).all():
        raise InputError("A moment is infinite or not a number, so these moments cannot be saved.")
    data = {
        "format": FORMAT,
        "version": VERSION,
        "note": "Floating-point moments. They prove nothing.",
        "problem": problem.to_dict(),
        "degree": degree,
        "complete": functional.complete,
        "moments": dict(
            zip(map(monomial_text, functional.ring.decode(monomials)), values.tolist(), strict=True)
        ),
    }
    write_atomically(path, json.dumps(data, indent=1) + "\n")


def load(source: PathLike | dict[str, Any]) -> Certificate | tuple[Problem, int, MomentMap, float]:
    """A certificate if the file is exact, else the problem, degree, floats and their disagreement."""
    data, path = (source, "The object") if isinstance(source, dict) else (read_json(source), str(source))
    if not isinstance(data, dict) or data.get("format") not in (FORMAT, CERTIFICATE_FORMAT):
        raise InputError(
            f'{path} holds no pseudo-expectation: its "format" must be "{CERTIFICATE_FORMAT}" or "{FORMAT}".'
        )
    moments: Any = data.get("moments")
    has_floats = isinstance(moments, dict) and any(isinstance(value, float) for value in moments.values())
    if data["format"] == CERTIFICATE_FORMAT and not has_floats:
        return Certificate.from_dict(data)
    if data.get("version") != VERSION:
        raise InputError(f"{path} has the version {data.get('version')!r}, but only {VERSION} can be read.")
    problem, degree = Problem.from_dict(data.get("problem")), given.require_even(data.get("degree"))
    listed, disagreement = given.from_mapping(problem, degree, moments)
    complete = data.get("complete", True) is not False
    return (
        problem,
        degree,
        Listed(listed.ring, listed.monomials, as_floats(listed.values), complete),
        disagreement,
    )
