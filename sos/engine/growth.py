"""One round of a growing basis: take the rows that the last moments ask for, and solve from there."""

from dataclasses import replace

import numpy as np

from sos.conic.sdp import Iterate
from sos.engine import policy
from sos.engine.bounding import close_round
from sos.engine.feasibility import decide
from sos.engine.workspace import Round, Workspace
from sos.moments.maps import Listed
from sos.moments.scores import ranked_rows
from sos.reductions.layouts import Pruned
from sos.relaxation.estimate import certifying
from sos.relaxation.partial import chosen_layout, neighbours
from sos.relaxation.relaxation import Relaxation
from sos.relaxation.size import Growing


def grow(work: Workspace, size: int, is_last: bool) -> str | None:
    growing, task, ledger, last = work.relaxation, work.stage.task, work.ledger, work.last_round
    assert isinstance(growing, Growing)
    rows = growing.first if last is None else _next_rows(growing, last, size)
    layout = chosen_layout(task.system, task.degree, rows, growing.most)
    inner = work.on(Relaxation(task.system, task.even_degree, layout))
    if pruning := Pruned.apply(inner.stage.task):
        inner = work.on(pruning.task.relaxation)
    inner.warm = _carried(last, inner.relaxation) if last else None
    work.last_round = Round(rows, inner.relaxation, None)
    if not inner.relaxation.matrix_size or (task.problem.sense and pruning and pruning.rules_out_bounds):
        return "a term of the cost is out of reach"
    ledger.note_size(max(inner.relaxation.matrix_size, ledger.matrix_size or 0))
    work.budget.reserve(len(work.chain) * certifying(inner.relaxation).seconds)
    try:
        if task.problem.sense:
            return close_round(inner, is_last)
        decide(inner)
        return None
    finally:
        work.last_round = replace(work.last_round, iterate=inner.iterate)
        if not is_last:  # other rows will move it
            ledger.forget_estimate()


def _next_rows(growing: Growing, last: Round, size: int) -> np.ndarray:
    """The added rows that the last proof used least make way for others."""
    system, ring, tables, fixed = growing.system, growing.ring, last.relaxation.tables, len(growing.first)
    candidates = neighbours(ring, last.rows)
    if last.iterate is None or not len(candidates):
        return growing.extended(system, last.rows, candidates, size)
    moments = Listed(ring, tables.monomials, last.iterate.moments, complete=False)
    diagonal = tables.blocks.diagonal
    uses = last.iterate.gram[diagonal] * (last.relaxation.sdp.operator[diagonal] @ last.iterate.moments)
    totals = dict.fromkeys(ring.keys(last.rows[fixed:], tables.degree).tolist(), 0.0)
    for key, use in zip(ring.keys(tables.rows, tables.degree).tolist(), uses.tolist(), strict=True):
        if key in totals:
            totals[key] += use
    by_use = fixed + np.argsort(-np.array(list(totals.values())), kind="stable")
    kept, spare = np.split(by_use, [len(by_use) - int(policy.EXCHANGED_SHARE * len(by_use))])
    ranked = np.vstack([ranked_rows(moments, last.rows, candidates), last.rows[spare]])
    return growing.extended(system, np.vstack([growing.first, last.rows[np.sort(kept)]]), ranked, size)


def _carried(last: Round, relaxation: Relaxation) -> Iterate | None:
    """The last iterate in the new layout, with 0 for what is new."""
    if last.iterate is None:
        return None
    old, new, ring = last.relaxation.tables, relaxation.tables, relaxation.ring
    places, gram = old.find(new.monomials), np.zeros(new.blocks.cell_count)
    homes: dict[tuple[int | None, int], tuple[np.ndarray, dict[int, int]]] = {}  # a row's largest block
    for part, matrix in reversed(list(zip(new.parts, new.blocks.matrices(gram), strict=True))):
        numbers = {key: k for k, key in enumerate(ring.keys(part.basis, new.degree).tolist())}
        homes |= {(part.constraint, key): (matrix, numbers) for key in numbers}
    for part, matrix in zip(old.parts, old.blocks.matrices(last.iterate.gram), strict=True):
        if part.components is not None:
            continue
        keys = ring.keys(part.basis, new.degree).tolist()
        if home := next(filter(None, (homes.get((part.constraint, key)) for key in keys)), None):
            rows = np.array([home[1].get(key, -1) for key in keys])
            home[0][np.ix_(rows[rows >= 0], rows[rows >= 0])] += matrix[np.ix_(rows >= 0, rows >= 0)]
    return Iterate(np.where(places >= 0, last.iterate.moments[places], 0), gram, last.iterate.multipliers[:1])
