"""A polynomial system with an optional objective, and its form as a JSON object."""

from __future__ import annotations

import json
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sos.algebra.constraint import Constraint
from sos.algebra.names import DeclaredName, require_name, shorten, shown
from sos.algebra.numbers import to_rational
from sos.algebra.parser import one_file, parse, parse_constraint
from sos.algebra.polynomial import Polynomial, is_sympy, natural_order
from sos.errors import InputError
from sos.files import PathLike, write_atomically
from sos.text import printable

_KEYS: dict[str, tuple[Any, str]] = {
    "variables": (list, "a list of names"),
    "minimize": (str, "a polynomial in quotes"),
    "maximize": (str, "a polynomial in quotes"),
    "constraints": (list, "a list of constraints in quotes"),
    "claims": (list, "a list of constraints in quotes"),
    "labels": (dict, "an object from variables to names"),
    "symmetry": (list, "a list of objects from variables to variables"),
}


def to_polynomial(value: Any, declared: Container[str] | None = None) -> Polynomial:
    """A polynomial from a polynomial, its text, a sympy expression or a number."""
    if isinstance(value, Polynomial):
        return value
    if isinstance(value, str):
        return parse(value, declared)
    if isinstance(value, np.ndarray) and value.size == 1:
        return to_polynomial(value.item(), declared)
    if is_sympy(value):
        from sos.algebra.symbolic import polynomial_from_sympy

        return polynomial_from_sympy(value, Polynomial)
    if isinstance(value, Constraint | Iterable):
        raise InputError(
            f"{shorten(repr(value))} is not one polynomial. Give a single expression, such as a sum."
        )
    return Polynomial.constant(value)


def to_constraint(value: Any, declared: Container[str] | None = None) -> Constraint:
    """A constraint from a constraint, its text or a sympy relation."""
    if isinstance(value, Constraint):
        return value
    if isinstance(value, str):
        return parse_constraint(value, declared)
    if is_sympy(value):
        from sos.algebra.symbolic import constraint_from_sympy

        return constraint_from_sympy(value, Polynomial)
    if isinstance(value, bool | np.bool_):
        raise InputError(
            f"A constraint was already evaluated to {value}. With sympy write Eq(p, q), not p == q; "
            "for arrays, compare those made by sos.variables."
        )
    raise InputError(
        f"{shorten(repr(value))} is not a constraint. Compare polynomials with ==, <= or >=, "
        'or give text such as "x^2 <= 1".'
    )


def _flatten(constraints: Any) -> Iterator[Any]:
    if type(constraints).__name__ == "And" and is_sympy(constraints):
        yield from sorted(constraints.args, key=str)
    elif isinstance(constraints, Iterable) and not isinstance(constraints, str | Polynomial):
        for item in constraints:
            yield from _flatten(item)
    else:
        yield constraints


class Problem:
    """Minimise or maximise a polynomial subject to constraints; with neither, decide feasibility.

    Args:
        constraints: the base system. Lists and arrays of constraints may be nested.
        claims: further constraints, the ones to be refuted.
        variables: their order; by default those that occur, sorted by name.
        labels: the user's own names for variables, used in results.
        symmetry: generators of permutations that leave the problem unchanged, each a mapping from
            variables to variables. They make solving cheaper and never change the statement.
    """

    def __init__(
        self,
        *,
        minimize: Any = None,
        maximize: Any = None,
        constraints: Iterable[Any] = (),
        claims: Iterable[Any] = (),
        variables: Iterable[Any] | None = None,
        labels: Mapping[Any, Hashable] | None = None,
        symmetry: Iterable[Mapping[Any, Any]] = (),
    ) -> None:
        if minimize is not None and maximize is not None:
            raise InputError("Both 'minimize' and 'maximize' were given. Keep one.")
        names = None if variables is None else _names(variables)
        declared = None if names is None else set(names)
        goal = maximize if minimize is None else minimize
        self.sense: Literal["minimize", "maximize"] | None = (
            None if goal is None else "maximize" if minimize is None else "minimize"
        )
        self.objective = None if goal is None else to_polynomial(goal, declared)
        self.constraints = tuple(to_constraint(item, declared) for item in _flatten(constraints))
        self.claims = tuple(to_constraint(item, declared) for item in _flatten(claims))
        self.labels = {str(name): label for name, label in (labels or {}).items()}
        self.symmetry = tuple(_permutation(generator) for generator in symmetry)

        used = self.cost.names().union(*(item.polynomial.names() for item in self.system))
        self.variables = tuple(sorted(used, key=natural_order)) if names is None else names
        if stray := used.union(self.labels, *self.symmetry).difference(self.variables):
            raise InputError(f"{min(stray)!r} is not a declared variable. Add it to 'variables'.")
        if self.labels and len({self.label(name) for name in self.variables}) < len(self.variables):
            raise InputError("Two variables have the same label. Give each its own.")

    @cached_property
    def system(self) -> tuple[Constraint, ...]:
        """Constraints, then claims: the numbering that certificates use."""
        return self.constraints + self.claims

    @cached_property
    def cost(self) -> Polynomial:
        """What is minimised: the objective, its negative, or zero."""
        if self.objective is None:
            return Polynomial()
        return self.objective if self.sense == "minimize" else -self.objective

    @cached_property
    def least_degree(self) -> int:
        """The smallest even degree, at least 2, that covers every polynomial."""
        highest = max(2, self.cost.degree, *(item.polynomial.degree for item in self.system))
        return highest + highest % 2

    def label(self, name: str) -> Hashable:
        return self.labels.get(name, name)

    def label_text(self, label: Hashable) -> str:
        """A label, or the name of a variable that has none, as it is safe to print."""
        return shown(str(label)) if label in self.variables else printable(label)

    def replace(self, **changes: Any) -> Problem:
        """A copy with some of the constructor's arguments changed."""
        kept = {key: getattr(self, key) for key in _KEYS if key not in ("minimize", "maximize")}
        if self.sense and not {"minimize", "maximize"} & changes.keys():
            kept[self.sense] = self.objective
        return Problem(**{**kept, **changes})

    def at_least(self, threshold: Any) -> Problem:
        """The system that claims the objective reaches `threshold`, to be refuted."""
        return self._claiming(self._claimed_objective() >= to_rational(threshold))

    def at_most(self, threshold: Any) -> Problem:
        """The system that claims the objective stays at or below `threshold`, to be refuted."""
        return self._claiming(self._claimed_objective() <= to_rational(threshold))

    def _claimed_objective(self) -> Polynomial:
        if self.objective is None:
            raise InputError("This problem has no objective to compare with a threshold. Add one first.")
        return self.objective

    def _claiming(self, claim: Constraint) -> Problem:
        return self.replace(minimize=None, claims=(*self.claims, claim))

    def to_dict(self) -> dict[str, Any]:
        """The object of a problem file."""
        data: dict[str, Any] = {"variables": list(self.variables)}
        if self.sense:
            data[self.sense] = str(self.objective)
        data["constraints"] = [str(item) for item in self.constraints]
        optional: dict[str, Any] = {
            "claims": [str(item) for item in self.claims],
            "labels": {name: plain_label(label) for name, label in self.labels.items()},
            "symmetry": list(self.symmetry),
        }
        return data | {key: value for key, value in optional.items() if value}

    @staticmethod
    def from_dict(data: Any) -> Problem:
        """Read the object of a problem file. Unknown keys and undeclared names are errors."""
        if not isinstance(data, dict) or "variables" not in data:
            raise InputError('A problem is a JSON object with the key "variables", a list of names.')
        for key, value in data.items():
            if key not in _KEYS:
                raise InputError(f"Unknown key {shorten(repr(key))}. A problem has only: {', '.join(_KEYS)}.")
            kind, description = _KEYS[key]
            texts = key in ("variables", "constraints", "claims")
            if not isinstance(value, kind) or (texts and not all(isinstance(item, str) for item in value)):
                raise InputError(f"The problem's {key!r} must be {description}.")
        images = (
            image for moves in data.get("symmetry", ()) if type(moves) is dict for image in moves.values()
        )
        if not all(isinstance(image, str) for image in images):
            raise InputError(f"The problem's 'symmetry' must be {_KEYS['symmetry'][1]}.")
        if not all(type(label) in (str, int) for label in data.get("labels", {}).values()):
            raise InputError("Each of the problem's 'labels' must be text or an integer.")
        names: Any = [name if name.isascii() else DeclaredName(name) for name in data["variables"]]
        with one_file():
            return Problem(**data | {"variables": names})

    def save(self, path: PathLike) -> None:
        write_atomically(path, json.dumps(self.to_dict(), indent=1) + "\n")

    def __eq__(self, other: object) -> bool:
        """The same statement: variables in order, objective, constraints and claims."""
        return isinstance(other, Problem) and self._statement() == other._statement()

    def __hash__(self) -> int:
        return hash((self.variables, self.sense, len(self.system)))

    def _statement(self) -> tuple[Any, ...]:
        return self.variables, self.sense, self.cost.terms, self.constraints, self.claims

    def _repr_latex_(self) -> str:
        from sos.algebra.latex import problem_latex

        return f"$${problem_latex(self)}$$"

    def __repr__(self) -> str:
        goal = f"{self.sense} {shorten(shown(str(self.objective)))}" if self.sense else "feasibility"
        claims = f", {len(self.claims)} claims" if self.claims else ""
        return (
            f"<Problem: {goal}; {len(self.variables)} variables, {len(self.constraints)} constraints{claims}>"
        )


def plain_label(label: Hashable) -> str | int:
    """A label as JSON can hold it."""
    return int(label) if isinstance(label, int | np.integer) else str(label)


def _names(variables: Iterable[Any]) -> tuple[str, ...]:
    listed = variables.replace(",", " ").split() if isinstance(variables, str) else _flatten(variables)
    names = tuple(
        require_name(str(item) if isinstance(item, Polynomial) or is_sympy(item) else item) for item in listed
    )
    if len(set(names)) < len(names):
        raise InputError("A variable is declared twice. List each once in 'variables'.")
    return names


def _permutation(generator: Any) -> dict[str, str]:
    if isinstance(generator, Mapping):
        moves = {str(source): str(image) for source, image in generator.items()}
        if set(moves) == set(moves.values()):
            return moves
    raise InputError('Each generator in \'symmetry\' must permute variables, like {"x": "y", "y": "x"}.')
