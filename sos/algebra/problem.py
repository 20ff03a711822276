"""A polynomial system with an optional objective, and its form as a JSON object."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sos.algebra.constraint import Constraint
from sos.algebra.conversion import flatten, to_constraints, to_objective
from sos.algebra.names import DeclaredName, require_name, shorten, shown
from sos.algebra.numbers import ONE, Rational, to_rational
from sos.algebra.parser import one_file
from sos.algebra.polynomial import Polynomial, is_sympy, natural_order
from sos.algebra.quotient import Quotient
from sos.errors import InputError, naming_arguments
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


class Problem:
    """Minimise or maximise a polynomial, or a quotient of two; with neither, decide feasibility.

    Args:
        constraints: the base system. Lists and arrays of constraints may be nested.
        claims: further constraints, the ones to be refuted.
        variables: their order; by default those that occur, sorted by name.
        labels: the user's own names for variables, used in results.
        symmetry: generators of permutations that leave the problem unchanged, each a mapping from
            variables to variables. They make solving cheaper and never change the statement.
    """

    @naming_arguments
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
        self.objective = None if goal is None else to_objective(goal, declared)
        self.denominator = self.objective.denominator if isinstance(self.objective, Quotient) else None
        self.constraints, self.claims = (
            to_constraints(constraints, declared),
            to_constraints(claims, declared),
        )
        if not isinstance(labels or {}, Mapping):
            raise InputError("'labels' must map variables to your own names for them.")
        self.labels = {str(name): label for name, label in (labels or {}).items()}
        self.symmetry = tuple(_permutation(generator) for generator in symmetry)

        used = set[str]().union(*(polynomial.names() for polynomial in self.polynomials))
        self.variables = tuple(sorted(used, key=natural_order)) if names is None else names
        if stray := used.union(self.labels, *self.symmetry).difference(self.variables):
            raise InputError(f"{min(stray)!r} is not a declared variable. Add it to 'variables'.")
        if self.labels and len({self.label(name) for name in self.variables}) < len(self.variables):
            raise InputError("Two variables have the same label. Give each its own.")
        if self.denominator and self.has_means:
            raise InputError(
                "With a condition on moments, the objective is a mean, and must be a polynomial. Add a "
                "variable r with r*denominator == numerator, and make that the objective."
            )

    @cached_property
    def system(self) -> tuple[Constraint, ...]:
        """Constraints, then claims: the numbering that certificates use."""
        return self.constraints + self.claims

    @cached_property
    def cost(self) -> Polynomial:
        """What is minimised, over `denominator` if there is one: the objective, its negative, or zero."""
        if self.objective is None:
            return Polynomial()
        above = self.objective.numerator if isinstance(self.objective, Quotient) else self.objective
        return above if self.sense == "minimize" else -above

    def cost_at(self, values: Sequence[Rational]) -> Rational | None:
        """With the denominator; None where that is not positive."""
        point = dict(zip(self.variables, values, strict=True))
        below = self.denominator.evaluate(point) if self.denominator else ONE
        return self.cost.evaluate(point) / below if below > 0 else None

    def with_cost(self, cost: Polynomial, **changes: Any) -> Problem:
        """In the same sense. Other arguments are those of `replace`."""
        goal = {self.sense: cost if self.sense == "minimize" else -cost} if self.sense else {}
        return self.replace(**goal, **changes)

    @property
    def polynomials(self) -> list[Polynomial]:
        """All that the statement has."""
        below = [self.denominator] if self.denominator else []
        return [self.cost, *below, *(entry for item in self.system for entry in item.entries)]

    @cached_property
    def has_means(self) -> bool:
        """Then it speaks of distributions over solutions, and of the objective's mean."""
        return any(item.is_mean for item in self.system)

    @cached_property
    def has_matrices(self) -> bool:
        return any(item.matrix for item in self.system)

    @property
    def is_plain(self) -> bool:
        return not (self.denominator or self.has_means or self.has_matrices)

    def require_plain(self, what: str) -> None:
        if not self.is_plain:
            found = (
                "a quotient" if self.denominator else "a mean" if self.has_means else "a matrix inequality"
            )
            raise InputError(
                f"{what} is only for polynomial objectives and constraints, but this problem has {found}. "
                "Use sos solve and sos verify, which take it."
            )

    @property
    def symbols(self) -> Any:
        """The variables as an array of polynomials, in the order of `variables`."""
        from sos.algebra.conditions import array

        return array([Polynomial.monomial([name]) for name in self.variables])

    def variable(self, label: Hashable) -> Polynomial:
        """The variable with this label, such as a graph's vertex, or else with this name."""
        known = () if isinstance(label, Polynomial) else self.labels.items()
        name = next((name for name, own in known if own == label), str(label))
        if name not in self.variables:
            listed = shorten(", ".join(repr(self.label(name)) for name in self.variables[:50]))
            raise InputError(
                f"{shorten(repr(label))} is not a variable or a label of this problem. Use {listed}."
            )
        return Polynomial.monomial([name])

    def subject_to(self, *constraints: Any) -> Problem:
        """A copy with further constraints, which may have new variables. It has no `symmetry`."""
        added = Problem(constraints=constraints)
        return self.replace(
            constraints=self.constraints + added.constraints,
            variables=dict.fromkeys(self.variables + added.variables),
            symmetry=(),
        )

    @cached_property
    def least_degree(self) -> int:
        """The smallest even degree, at least 2, that covers every polynomial."""
        highest = max(2, *(polynomial.degree for polynomial in self.polynomials))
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
        if isinstance(self.objective, Quotient):
            raise InputError(
                "A quotient takes no threshold t. Claim numerator >= t*denominator, or bound it."
            )
        return self.objective

    def _claiming(self, claim: Constraint) -> Problem:
        claim = Constraint(claim.polynomial, ">=", self.has_means and bool(claim.degree))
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
        below = self.denominator and self.denominator.terms
        return self.variables, self.sense, self.cost.terms, below, self.constraints, self.claims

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
    listed = variables.replace(",", " ").split() if isinstance(variables, str) else flatten(variables)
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
