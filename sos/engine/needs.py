"""The conditions under which parts of a plan are run."""

from dataclasses import replace

from sos.engine import policy
from sos.engine.attempts import Need
from sos.engine.ledger import Ledger

ALWAYS = Need()
OPEN = Need("if the question is still open")
OPEN_OR_ESTIMATED = Need(
    "if the question is open, or closed only by an estimate",
    lambda ledger: not ledger.is_over or ledger.rests_on_estimate,
    once_settled=True,
)
NO_ANSWER = Need("if little or nothing is proved", lambda ledger: ledger.gap > policy.POOR_GAP)
NO_BOUND = Need("if no bound is proved", lambda ledger: not ledger.bound, once_settled=True)
NO_ITERATE = Need("if no step was taken", lambda ledger: ledger.estimate is None)
NO_SOLUTION = Need("if no solution is known", lambda ledger: ledger.solution is None)
A_SOLUTION = Need("if a solution is known", lambda ledger: ledger.solution is not None)
ROUGH_VALUE = Need(
    "if the bound is nearly the value",
    lambda ledger: ledger.bound and ledger.proved_gap and ledger.gap <= policy.EXACT_VALUE_GAP,
    once_settled=True,
)
IN_ANY_CASE = Need(once_settled=True)
POSITIVE = Need("if the denominator is proved positive", lambda ledger: ledger.low > 0, once_settled=True)
NOT_POSITIVE = Need(
    "if the denominator is not proved positive", lambda ledger: ledger.low <= 0, once_settled=True
)
NOT_CHOSEN = Need(
    "if no point inside the relaxation was found",
    lambda ledger: (
        not ledger.chosen
        and ledger.settled
        and (not ledger.problem.sense or ledger.proved_gap <= ledger.options.gap)
    ),
    once_settled=True,
)
CHOOSABLE = Need(
    "if there are pseudo-expectations to choose from",
    lambda ledger: not ledger.problem.sense or (ledger.bound and (ledger.pseudo or ledger.moments)),
    once_settled=True,
)
STILL_OPEN, STILL_NO_SOLUTION = (replace(need, once_late=True) for need in (OPEN, NO_SOLUTION))


def gap_over(gap: float) -> Need:
    return Need(f"if the gap is over {gap:g}", lambda ledger: ledger.gap >= gap)


def refutable(was_tested: bool, is_small: bool) -> Need:
    """A bound says little if nothing is feasible. That was tested earlier if no solution was known then."""

    def holds(ledger: Ledger) -> bool:
        is_known = ledger.pseudo or ledger.is_irrefutable or (was_tested and not ledger.solution)
        return not is_known and (is_small or not ledger.settled)

    return Need("if the constraints may be refutable", holds, once_settled=True)
