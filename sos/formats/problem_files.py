"""JSON: problem files, the POEMA format, graphs, and arrays as nested lists."""

import json
import re
from decimal import Decimal
from typing import Any

import numpy as np

from sos.algebra import Constraint, Polynomial, Problem
from sos.algebra.arrays import exact_array
from sos.algebra.names import misleads, shown
from sos.algebra.polynomial import MAX_DEGREE, shorten
from sos.certificate.values import without_repeats
from sos.errors import InputError, LimitError, SosError
from sos.formats.networks import read_node_link
from sos.formats.options import ReadOptions
from sos.formats.source import Source, fail
from sos.problems import Graph
from sos.problems.parts import note, numbered


def read_json(source: Source, options: ReadOptions) -> Problem | Graph | np.ndarray:
    try:
        data = json.loads(source.text, object_pairs_hook=without_repeats, parse_float=Decimal)
    except json.JSONDecodeError as error:
        fail(error.lineno, f"this is not valid JSON at column {error.colno}: {error.msg}.")
    except SosError:
        raise
    except (RecursionError, ValueError, ArithmeticError) as error:
        raise LimitError("The JSON is nested too deeply, or holds a number that is too long.") from error
    if isinstance(data, list):
        return exact_array(data)
    if isinstance(data, dict) and ("nodes" in data or "elements" in data):
        return read_node_link(data, options)
    if isinstance(data, dict) and ("nvar" in data or data.get("type") in ("polynomial", "moment", "sdp")):
        return _read_poema(data)
    if isinstance(data, dict) and "problem" in data and "variables" not in data:
        degree = f" To solve at its degree, pass --degree {data['degree']}." if "degree" in data else ""
        note(f"Only the key 'problem' was read.{degree}")
        data = data["problem"]
    problem = Problem.from_dict(data)
    if odd := next(filter(misleads, problem.variables), None):
        note(f"{shown(odd)} is read as one variable, since the file declares it. Write powers like x^2.")
    return problem


def is_certificate(source: Source) -> bool:
    return re.search(rb'"format"\s*:\s*"sos-certificate"', source.data) is not None


def _read_poema(data: dict[str, Any]) -> Problem:
    if (kind := data.get("type", "polynomial")) != "polynomial":
        raise InputError(f"Only POEMA files of type 'polynomial' are read, not {shorten(repr(kind))}.")
    names = data.get("variables") or (numbered(data["nvar"]) if type(data.get("nvar")) is int else None)
    if not isinstance(names, list) or len(names) != data.get("nvar", len(names)):
        raise InputError("A POEMA file needs 'nvar', and if it lists 'variables', that many.")
    try:
        x, labels = list(Problem(variables=names).variables), {}
    except InputError:  # names such as x[1], which Julia writes
        x = numbered(len(names))
        labels = dict(zip(x, map(str, names), strict=True))
    if not isinstance(entries := data.get("constraints", []), list):
        raise InputError("The POEMA 'constraints' must be a list.")

    goal: dict[str, Any] = {}
    if data.get("objective") is not None:
        sense, objective = _entry(data["objective"], x, "The objective")
        if sense not in ("inf", "sup"):
            raise InputError(f"The objective's 'set' is {shorten(repr(sense))}. Use 'inf' or 'sup'.")
        goal["minimize" if sense == "inf" else "maximize"] = objective
    constraints = []
    for i, entry in enumerate(entries, 1):
        allowed, polynomial = _entry(entry, x, f"Constraint {i}")
        if allowed in (">=0", "<=0", "=0"):
            signed = -polynomial if allowed == "<=0" else polynomial
            constraints.append(Constraint(signed, "==" if allowed == "=0" else ">="))
        elif isinstance(allowed, list) and len(allowed) == 2:
            low, high = map(Polynomial.constant, allowed)
            constraints += [polynomial >= low, polynomial <= high]
        else:
            advice = "Use '>=0', '<=0', '=0' or [a, b]."
            raise InputError(f"Constraint {i} has the 'set' {shorten(repr(allowed))}. {advice}")
    return Problem(variables=x, labels=labels, constraints=constraints, **goal)


def _entry(entry: Any, x: list[str], where: str) -> tuple[Any, Polynomial]:
    """The `set` and the polynomial of an objective or constraint."""
    match entry:
        case {"polynomial": {"coeftype": modulus}} if str(modulus).isdigit():
            raise InputError(f"{where} has coefficients modulo a prime. Only real ones are supported.")
        case {"set": allowed, "polynomial": {"terms": list(listed)}}:
            terms = (_term(term, x, f"{where}, term {i}") for i, term in enumerate(listed, 1))
            allowed = allowed.replace(" ", "") if isinstance(allowed, str) else allowed
            return allowed, Polynomial.from_terms(terms)
    raise InputError(f"{where} needs a 'set' and a 'polynomial' with 'terms'.")


def _term(term: Any, x: list[str], where: str) -> tuple[list[str], Any]:
    if not (isinstance(term, list) and 1 <= len(term) <= 3 and all(type(part) is list for part in term[1:])):
        raise InputError(f"{where}: write a term as [c], [c, exponents] or [c, exponents, indices].")
    coefficient, exponents = term[0], term[1] if term[1:] else []
    indices = term[2] if term[2:] else range(1, len(x) + 1) if term[1:] else []
    if len(exponents) != len(indices) or not all(type(power) is int and power >= 0 for power in exponents):
        raise InputError(f"{where}: give one exponent, 0, 1, 2, ..., for each variable.")
    if not all(type(i) is int and 1 <= i <= len(x) for i in indices):
        raise InputError(f"{where}: variables are numbered from 1 to {len(x)}.")
    if type(coefficient) not in (int, Decimal, str):
        raise InputError(f"{where}: the coefficient {shorten(repr(coefficient))} is not a finite number.")
    if sum(exponents) > MAX_DEGREE:
        raise LimitError(f"{where}: its degree passes the limit of {MAX_DEGREE}.")
    return [x[i - 1] for i, power in zip(indices, exponents, strict=True) for _ in range(power)], coefficient
