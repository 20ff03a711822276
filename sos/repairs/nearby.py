"""`sos.repair`: from an approximate proof or pseudo-expectation to one that the checker accepts."""

import math
import numbers
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from sos.algebra.numbers import rounded_float, rounded_text, with_nulls
from sos.budget import Budget, OverBudget, checkpoint
from sos.certificate import Certificate
from sos.certificate.values import read_json
from sos.check import Verdict, verify, with_optimum
from sos.engine.options import Options
from sos.errors import InputError
from sos.moments import storage
from sos.moments.pseudo import PseudoExpectation
from sos.moments.report import Report
from sos.repairs.identities import Neighbourhood
from sos.repairs.moments import NearbyMoments
from sos.repairs.proof import Proof, ProofReport, with_floats_read

_BEYOND_REPAIR = ("claim", "constraint", "degree")  # checks that no change of the numbers can pass


@dataclass(frozen=True, eq=False, repr=False)
class Repaired:
    """The outcome of `sos.repair`. It is true when there is a certificate, which the checker has accepted."""

    report: ProofReport | Report  # on the input
    reason: str
    certificate: Certificate | None = None
    verdict: Verdict | None = None
    moved: float | None = None  # the largest change of a Gram entry or a moment
    weakened_by: Fraction | None = None  # how much worse the bound, or the objective's mean, became

    def __bool__(self) -> bool:
        return self.certificate is not None

    def to_dict(self) -> dict[str, Any]:
        """The object that `sos repair --json` prints."""
        data = {
            "repaired": bool(self),
            "claim": self.certificate and self.certificate.claim.to_dict(),
            "reason": self.reason,
            "moved": self.moved,
            "weakened_by": None if self.weakened_by is None else rounded_float(self.weakened_by, True),
            "report": self.report.to_dict(),
        }
        return with_nulls(data)

    def __str__(self) -> str:
        if self.verdict is None:
            return f"{self.report}\nNot repaired. {self.reason}"
        return f"{self.report}\nRepaired, and checked exactly: {self.verdict.conclusion}.\n{self.reason}"

    def __repr__(self) -> str:
        return f"<Repaired: {self.verdict.conclusion}>" if self.verdict else f"<Not repaired. {self.reason}>"


def repair(given: Any, *, tolerance: float = 1e-2, time_limit: float | None = None) -> Repaired:
    """Find an exact certificate near a proof or pseudo-expectation, or say why none was found.

    Args:
        given: a Proof, a PseudoExpectation, a Certificate, or the file or JSON object of one, with floats.
        tolerance: the most that the numbers and the claimed value may move, relative to their size or to 1.
        time_limit: seconds after which the search stops.
    """
    if not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise InputError(f"The tolerance must be a number of at least 0, such as 1e-4, not {tolerance!r}.")
    budget, (thing, claimed) = Budget(Options(time_limit=time_limit).time_limit), _read(given)
    report, near = thing.report(), _surroundings(thing, budget)
    closest, obstacles = math.inf, list[str]()
    with np.errstate(all="ignore"), budget.running():
        for candidate in _until_stopped(near.candidates(), obstacles):
            optimum, candidate = candidate.optimum, replace(candidate, optimum=None)
            verdict = verify(candidate)
            if isinstance(thing, Proof) and verdict.failed_check in _BEYOND_REPAIR:
                return Repaired(report, f"{verdict.reason} No change of the numbers can mend that.")
            if verdict.valid:
                (moved, size), loss = near.distance(candidate), _loss(candidate, claimed)
                distance = max(
                    moved / max(1, size), rounded_float((loss or 0) / max(1, abs(claimed or 0)), True)
                )
                if distance <= tolerance:
                    account = _account(thing, moved, loss)
                    if optimum and (stronger := with_optimum(verdict, optimum)):
                        candidate, verdict = replace(candidate, optimum=optimum), stronger
                    elif optimum:
                        account += f" The claimed optimum was dropped. {stronger.reason}"
                    return Repaired(report, account, candidate, verdict, moved, loss)
                closest = min(closest, distance)
    return Repaired(report, " ".join([*obstacles, _excuse(near, closest, budget)]))


def _until_stopped(candidates: Iterator[Certificate], obstacles: list[str]) -> Iterator[Certificate]:
    try:
        for candidate in candidates:
            checkpoint("checking a repair")
            yield candidate
    except OverBudget as error:
        obstacles.append(str(error))
    except np.linalg.LinAlgError:
        obstacles.append("The numbers left the range of floating point; rescale the input.")


def _read(given: Any) -> tuple[Proof | PseudoExpectation, Fraction | None]:
    """The thing to repair, and the value that it claims."""
    if isinstance(given, str | os.PathLike | dict):
        data = given if isinstance(given, dict) else read_json(given)
        is_moments = isinstance(data, dict) and data.get("format") == storage.FORMAT
        return _read(PseudoExpectation.load(data)) if is_moments else _wrap(*with_floats_read(data))
    if isinstance(given, Certificate):
        return _wrap(given, True)
    if isinstance(given, Proof):
        return given, given.candidate.claim.value
    if isinstance(given, PseudoExpectation):
        objective = given.problem.objective
        return given, None if objective is None else Fraction(given(objective))
    raise InputError(f"Expected a Proof, a PseudoExpectation or a file of one, not {type(given).__name__}.")


def _wrap(certificate: Certificate, is_exact: bool) -> tuple[Proof | PseudoExpectation, Fraction | None]:
    claim = certificate.claim
    if claim.kind == "pseudo_expectation":
        return PseudoExpectation.from_certificate(certificate), claim.value
    return Proof(certificate, is_exact), claim.value


def _surroundings(thing: Proof | PseudoExpectation, budget: Budget) -> Neighbourhood | NearbyMoments:
    return (
        Neighbourhood(thing.symmetrised(), budget)
        if isinstance(thing, Proof)
        else NearbyMoments(thing, budget)
    )


def _loss(certificate: Certificate, claimed: Fraction | None) -> Fraction | None:
    """When minimising, a bound gets worse by falling and a pseudo-expectation by rising."""
    if claimed is None or certificate.claim.value is None:
        return None
    is_bound = certificate.claim.kind != "pseudo_expectation"
    sign = 1 if is_bound == (certificate.problem.sense == "minimize") else -1
    return max(Fraction(0), sign * (claimed - certificate.claim.value))


def _account(thing: Proof | PseudoExpectation, moved: float, loss: Fraction | None) -> str:
    part, value = ("Gram entry", "bound") if isinstance(thing, Proof) else ("moment", "objective's mean")
    text = f"The largest change of a {part} is {moved:.2g}."
    if loss is None:
        return text
    return f"{text} The {value} is " + (
        f"worse by at most {rounded_text(loss, True, 2)}." if loss else "no worse than the one given."
    )


def _excuse(near: Neighbourhood | NearbyMoments, closest: float, budget: Budget) -> str:
    if closest < math.inf:
        return (
            f"The nearest certificate found is at a relative distance of {closest:.2g}, past the tolerance. "
            "Check the input, solve more accurately, or raise the tolerance."
        )
    if isinstance(near, NearbyMoments) and near.is_refuted:
        return "No pseudo-expectation of this degree exists: the checker accepted a refutation."
    if budget.expired:
        return "Time ran out; allow more."
    if isinstance(near, NearbyMoments):
        return "The moments must be singular, and no rational kernel was found for them. Give exact moments."
    return (
        "No exact proof was found on these bases: the claim may be false, a monomial missing, or the Gram "
        "matrices' kernel irrational. Check the report, or let sos.solve choose the bases."
    )
