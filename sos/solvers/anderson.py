"""Anderson acceleration of a fixed-point iteration z <- z + f(z)."""

from collections.abc import Sequence

import numpy as np

from sos.solvers.backend import Array, Backend


class Anderson:
    """Moves to the combination of the last few images z + f(z) whose steps f cancel best.

    If that makes the step longer, it goes back to the last plain image and forgets the rest.
    """

    def __init__(self, like: Sequence[Array], memory: int, backend: Backend) -> None:
        """`like` are z, and any arrays that depend linearly on it."""
        self.backend, self.memory = backend, memory
        self._steps, *self._images = (
            backend.xp.empty((memory, len(part)), dtype=part.dtype, device=backend.device)
            for part in (like[0], *like)
        )
        self._products = np.zeros((memory, memory))
        self.forget()

    def forget(self) -> None:
        self._count = 0
        self._length = np.inf

    def extrapolate(self, image: Sequence[Array], step: Array, length: float) -> None:
        """Overwrite an image by the next point, given the step that led to it and that step's length."""
        pairs = list(zip(image, self._images, strict=True))
        if self._count > 1 and length > 1.5 * self._length:
            for part, history in pairs:
                part[...] = history[(self._count - 1) % self.memory]
            self.forget()
            return
        slot, used = self._count % self.memory, min(self._count + 1, self.memory)
        self._count, self._length = self._count + 1, length
        self._steps[slot] = step
        self._products[slot, :used] = self._products[:used, slot] = self.backend.numpy(
            self._steps[:used] @ step
        )
        products = self._products[:used, :used]
        # Least squares in the differences from the newest step. The ridge pulls towards the plain iteration,
        # which matters when the steps hardly differ.
        overlaps = products[slot] - products[slot, slot]
        differences = products - products[slot] - overlaps[:, None]
        ridge = 1e-4 * np.diag(products) + 1e-300
        weights = np.linalg.solve(differences + np.diag(ridge), -overlaps)
        weights[slot] += 1 - weights.sum()
        for part, history in pairs:
            history[slot] = part
            shares = self.backend.array(weights, part.dtype == self.backend.xp.float32)
            self.backend.xp.matmul(shares[None], history[:used], out=part[None])
