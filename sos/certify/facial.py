"""Facial reduction: find where a conic program's Gram matrices are forced to be singular.

A functional L with L[1] = 0, L[cost] = 0 and PSD blocks is orthogonal to every solution, which confines
them to its kernel. With L[cost] < 0 there is no solution at all. Pruning finds the functionals that are
diagonal. Others are sought once the rows on which every such L vanishes have been set aside.
"""

from dataclasses import dataclass, replace

import numpy as np
from flint import nmod

from sos.certify.exposing import Exposed, WidestFunctional
from sos.certify.margin import Effort
from sos.conic import integers
from sos.conic.echelon import Echelon, gather_rows
from sos.conic.program import ConicProgram
from sos.relaxation.pruning import FacialStep, RowPruning

_PRIME = 2**61 - 1


@dataclass(frozen=True, eq=False)
class MinimalFace:
    """What `steps` leave of a program. If they end in a ray, it has no solution."""

    program: ConicProgram
    steps: list[FacialStep]
    ends_in_ray: bool

    @property
    def is_confirmed(self) -> bool:
        return all(step.functional is not None for step in self.steps)


def pruned_face(program: ConicProgram) -> MinimalFace:
    pruning = RowPruning(program)
    return MinimalFace(program.on_rows(pruning.rows), pruning.steps(), bool(len(pruning.unreachable)))


def reduce_face(face: MinimalFace, effort: Effort) -> MinimalFace:
    """Shrink the face until a Gram matrix can be definite on it, or none can exist."""
    while not face.ends_in_ray and effort.proceed():
        if (found := _expose(face.program.homogenised(), effort)) is None:
            break
        functional, (*kernels, gain) = found
        steps = [*face.steps, FacialStep(face.program, functional)]
        face = MinimalFace(face.program.on_face(kernels) if len(gain) else face.program, steps, not len(gain))
    return face


def _expose(cone: ConicProgram, effort: Effort) -> Exposed | None:
    """A PSD functional with L[1] = 0 and as great a rank as can be found, unless the only one is zero."""
    inner, kept = _support(cone)
    if not kept.any() or (found := (search := WidestFunctional(inner, effort)).find()) is None:
        return None
    kernels = [np.eye(len(mask), dtype=np.int64)[~mask] for mask in cone.blocks.split(kept)]
    for (block, basis), kernel in zip(inner.bases, found[1], strict=True):
        kernels[block] = np.vstack([kernels[block], integers.product(kernel, basis)])
    is_rough = found[0] is None and not search.has_used_precision
    if is_rough and not (len(kernels[-1]) and any(map(len, found[1]))):
        return None  # floats alone are not believed when they leave nothing
    return (found[0], kernels) if sum(map(len, kernels)) < cone.blocks.row_count else None


def _support(cone: ConicProgram) -> tuple[ConicProgram, np.ndarray]:
    """The program on the rows and moments that can be non-zero, and the mask of those rows.

    A zero on the diagonal makes its row zero. What vanishes at a random solution, modulo a large prime,
    vanishes at all.
    """
    (left, right), kept = cone.blocks.sides(), np.ones(cone.blocks.row_count, bool)
    modular = np.array([nmod(int(value), _PRIME) for value in cone.cleared[0]], object)
    random = np.random.default_rng(0).integers(1, _PRIME, cone.moment_count).astype(object) * nmod(1, _PRIME)
    echelon, entries, equations = Echelon(), cone.equations, []
    echelon.add({0: nmod(1, _PRIME)})
    while True:
        exact, rows = cone.rows(entries), gather_rows(entries.row, entries.moment, modular[entries.term])
        for k in sorted(rows, key=lambda k: len(rows[k])):
            if echelon.add(rows[k]) is not None:
                equations.append(exact[k])
        echelon.complete(sample := random.copy())
        cells, diagonal = cone.cells.select((left == right)[cone.cells.row]), np.zeros(len(kept), object)
        np.add.at(diagonal, left[cells.row], modular[cells.term] * sample[cells.moment])
        if not (zero := kept & (diagonal == 0)).any():
            break
        entries = cone.cells.select((kept[left] & kept[right] & (zero[left] | zero[right]))[cone.cells.row])
        kept = kept & ~zero
    live = sample.astype(bool)
    equations = [{moment: value for moment, value in row.items() if live[moment]} for row in equations]
    bare = replace(cone, cells=cone.cells.select(live[cone.cells.moment]), free_count=0)
    bare = replace(bare, equations=cone.equations.select(np.zeros(0, int)))
    return bare.with_equations(list(filter(None, equations))).on_rows(kept), kept
