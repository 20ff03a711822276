"""Formulas: DIMACS CNF with XOR lines, and WCNF with or without a header."""

import re
from dataclasses import dataclass
from itertools import takewhile

from sos.algebra import Problem, Rational
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.formats.source import Source, check_count, fail, integers, number
from sos.problems import maxsat, sat
from sos.problems.parts import note

_HEADER = re.compile(r"p ([cx]nf \+?\d+ \+?\d+|wcnf \+?\d+ \+?\d+( \S+)?)")


@dataclass(eq=False)
class Clause:
    line: int
    literals: list[int]
    weight: Rational | None = ONE  # None if the clause is hard
    is_xor: bool = False  # true when an odd number of its literals is


@dataclass(frozen=True, eq=False)
class Cnf:
    n: int
    clauses: list[Clause]
    weighted: bool

    def to_sat(self) -> Problem:
        if self.weighted:
            note("With --as sat the weights are not used: every clause must hold, soft or hard.")
        return sat([clause.literals for clause in self.clauses if not clause.is_xor], self.n, xors=self.xors)

    def to_maxsat(self) -> Problem:
        hard = [clause.literals for clause in self.clauses if clause.weight is None]
        soft = [clause for clause in self.clauses if clause.weight is not None and not clause.is_xor]
        weights = [clause.weight for clause in soft] if self.weighted else None
        return maxsat([clause.literals for clause in soft], weights, hard, self.n, xors=self.xors)

    @property
    def xors(self) -> list[list[int]]:
        return [clause.literals for clause in self.clauses if clause.is_xor]


def read_formula(source: Source, weighted: bool = False) -> Cnf:
    """Clauses end at 0, wherever the lines break. A header overrules `weighted`."""
    clauses: list[Clause] = []
    header = n = top = current = None
    lines = source.lines(("c", "#"))
    for line, words in takewhile(lambda item: item[1] != ["%"], lines):
        if words[0] == "p" and not (header or clauses or current):
            if not _HEADER.fullmatch(" ".join(words)):
                fail(line, "expected the header 'p cnf VARS CLAUSES' or 'p wcnf VARS CLAUSES [TOP]'.")
            header, weighted, (n, count) = line, words[1] == "wcnf", integers(line, words[2:4])
            top = number(line, words[4]) if words[4:] else None
            continue
        for word in words:
            if current is None and weighted:
                current = Clause(line, [], _weight(line, word, top))
                continue
            if current is None:
                current, word = Clause(line, [], is_xor=word[0] == "x"), word.removeprefix("x")
            if word == "0":
                clauses.append(current)
                current = None
            elif word:
                current.literals.append(_literal(line, word, n))
    for line, words in lines:
        if words != ["0"]:
            fail(line, "a clause follows the end mark '%'. Remove one of them.")
    if current is not None:
        fail(current.line, "the last clause does not end with 0. Get the complete file, or add the 0.")
    if header:
        # Some published files end in a stray 0. Only the header tells it from the empty, false clause.
        while len(clauses) > count and not clauses[-1].literals:
            clauses.pop()
        check_count(header, "clauses", count, len(clauses), sum(not clause.is_xor for clause in clauses))
    elif not clauses:
        raise InputError("The file holds no clauses.")
    if n is None:
        n = max((abs(literal) for clause in clauses for literal in clause.literals), default=0)
    return Cnf(n, clauses, weighted)


def _weight(line: int, word: str, top: Rational | None) -> Rational | None:
    """None for a hard clause: one that starts with h, or whose weight reaches the header's `top`."""
    if word == "h":
        return None
    if (weight := number(line, word)) < 0:
        fail(line, f"the weight {word} is negative. In WCNF a clause starts with its weight, or h if hard.")
    return None if top is not None and weight >= top else weight


def _literal(line: int, word: str, n: int | None) -> int:
    try:
        literal = int(word)
    except ValueError:
        literal = 0
    if not literal:
        fail(line, f"{shorten(word, 30)!r} is not a literal. Write clauses as '1 -2 0', comments after 'c'.")
    if n is not None and abs(literal) > n:
        fail(line, f"there is no variable {abs(literal)}: the header announces {n}.")
    return literal
