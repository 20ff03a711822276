"""Every solver, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from sos.conic.sdp import SDP
from sos.solvers import costs
from sos.solvers.affine import Affine
from sos.solvers.external import External
from sos.solvers.face import Face
from sos.solvers.interior import InteriorPoint
from sos.solvers.run import Cost, Given, Run, Shape, Solver
from sos.solvers.splitting import Splitting

R = TypeVar("R", bound=Run)


@dataclass(frozen=True)
class _Entry(Generic[R]):
    name: str
    _cost: Callable[[Shape], Cost]
    _run: Callable[[SDP, Given], R]

    def estimate(self, shape: Shape) -> Cost:
        return self._cost(shape)

    def start(self, sdp: SDP, given: Given | None = None) -> R:
        return self._run(sdp, given or Given())


def _affine(sdp: SDP, given: Given) -> Affine:
    return given.affine() if given.affine else Affine(sdp)


def _splitting(sdp: SDP, given: Given) -> Splitting:
    return Splitting(_affine(sdp, given), sdp.cost, given.backend, losses=given.losses, warm=given.warm)


def _face(sdp: SDP, given: Given) -> Face:
    assert given.rows is not None and given.moments is not None, "the face method needs the known optima"
    return Face(_affine(sdp, given), given.backend, given.rows, given.moments, given.loss, given.is_likely)


def _external(name: str, sdp: SDP, given: Given) -> External:
    return External(sdp, name, given.seconds_left)


INTERIOR_POINT = _Entry("interior point", costs.interior_point, lambda sdp, _: InteriorPoint(sdp))
SPLITTING = _Entry("splitting", costs.splitting, _splitting)
FACE = _Entry("face", costs.face, _face)
SCS = _Entry("scs", costs.scs, partial(_external, "scs"))
CLARABEL = _Entry("clarabel", costs.clarabel, partial(_external, "clarabel"))
MOSEK = _Entry("mosek", costs.mosek, partial(_external, "mosek"))

_ALL: tuple[Solver, ...] = (INTERIOR_POINT, SPLITTING, FACE, SCS, CLARABEL, MOSEK)
SOLVERS = {solver.name: solver for solver in _ALL}
