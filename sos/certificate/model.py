"""A certificate as a whole, and its ways to and from a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sos.algebra import Problem
from sos.algebra.parser import one_file
from sos.certificate.limits import LARGE_FILE, SMALL_EXPANSION, growth
from sos.certificate.parts import AnyProof, Claim, Denominator, Optimum
from sos.certificate.reading import read_parts
from sos.certificate.values import read_json, short_length
from sos.certificate.writing import to_dict, to_text
from sos.errors import InputError
from sos.files import PathLike, write_atomically
from sos.memory import collector_paused


@dataclass(frozen=True, eq=False)
class Certificate:
    """A claim about a problem at a degree, with its proof. Only `sos.verify` says whether it is right."""

    problem: Problem
    degree: int
    claim: Claim
    proof: AnyProof
    optimum: Optimum | None = None
    products: Sequence[tuple[int, int]] = ()  # of inequalities; they are numbered after the problem's own
    denominator: Denominator | None = None
    characters: int | None = field(default=None, init=False)  # of its file, if that was not large

    def to_dict(self) -> dict[str, Any]:
        """The JSON object of a certificate file."""
        return to_dict(
            self.problem, self.degree, self.claim, self.proof, self.optimum, self.products, self.denominator
        )

    def save(self, path: PathLike) -> None:
        write_atomically(path, to_text(self.to_dict()))

    @staticmethod
    @collector_paused()
    def from_dict(data: Any) -> Certificate:
        characters = short_length(data)
        with one_file(SMALL_EXPANSION * growth(characters or LARGE_FILE)):
            certificate = Certificate(*read_parts(data))
        object.__setattr__(certificate, "characters", characters)
        return certificate

    @staticmethod
    @collector_paused()
    def load(path: PathLike) -> Certificate:
        """Read a certificate file, without checking its proof."""
        return Certificate.from_dict(read_json(path, "utf-8-sig"))

    @staticmethod
    def read(source: Certificate | PathLike | dict[str, Any]) -> Certificate:
        """A certificate from itself, its file or its JSON object."""
        if isinstance(source, Certificate):
            return source
        if isinstance(source, str | os.PathLike):
            return Certificate.load(source)
        if isinstance(source, dict):
            return Certificate.from_dict(source)
        raise InputError(f"Expected a certificate, its path or its JSON object, not {type(source).__name__}.")

    def __repr__(self) -> str:
        value = "" if self.claim.value is None else f" {self.claim.value}"
        return f"<Certificate of degree {self.degree}: {self.claim.kind}{value}; {self.problem!r}>"
