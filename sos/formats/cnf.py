"""Formulas: DIMACS CNF with XOR lines, and WCNF with or without a header."""

from dataclasses import dataclass, field
from typing import Literal

from sos.algebra import Rational
from sos.algebra.numbers import ONE
from sos.algebra.polynomial import shorten
from sos.errors import InputError
from sos.formats.source import Source, check_count, fail, integers, number


@dataclass(eq=False)
class Clause:
    line: int
    weight: Rational | Literal["hard"] = ONE
    is_xor: bool = False  # true when an odd number of its literals is
    literals: list[int] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Cnf:
    n: int
    clauses: list[Clause]
    weighted: bool


@dataclass(frozen=True)
class _Header:
    line: int
    weighted: bool
    n: int
    count: int
    top: Rational | None  # the weight from which a clause is hard


def read_formula(source: Source, weighted: bool) -> Cnf:
    """Clauses end at 0, wherever the lines break. A header overrules `weighted`."""
    clauses: list[Clause] = []
    header, current = None, None
    lines = source.lines(("c", "#"))
    for line, words in lines:
        if words[0] == "p" and not (header or clauses or current):
            header = _read_header(line, words)
            weighted = header.weighted
        elif words == ["%"]:
            break
        else:
            for word in words:
                if current is None:
                    current, word = _open_clause(line, word, weighted, header)
                if word == "0":
                    clauses.append(current)
                    current = None
                elif word:
                    current.literals.append(_literal(line, word, header))
    for line, words in lines:
        if words != ["0"]:
            fail(line, "a clause follows the end mark '%'. Remove one of them.")
    if current is not None:
        fail(current.line, "the last clause does not end with 0. Get the complete file, or add the 0.")
    if header is None:
        if not clauses:
            raise InputError("The file holds no clauses.")
        return Cnf(
            max((abs(item) for clause in clauses for item in clause.literals), default=0), clauses, weighted
        )

    # Some published files end in a stray 0. Only the header tells it from the empty clause, which is false.
    while len(clauses) > header.count and not clauses[-1].literals:
        clauses.pop()
    if header.count != sum(not clause.is_xor for clause in clauses):
        check_count(header.line, "clauses", header.count, len(clauses))
    return Cnf(header.n, clauses, weighted)


def _read_header(line: int, words: list[str]) -> _Header:
    form = (words[1:2], len(words))
    if form not in ((["cnf"], 4), (["xnf"], 4), (["wcnf"], 4), (["wcnf"], 5)):
        fail(line, "expected the header 'p cnf VARIABLES CLAUSES' or 'p wcnf VARIABLES CLAUSES [TOP]'.")
    n, count = integers(line, words[2:4])
    if min(n, count) < 0:
        fail(line, "the header's counts must not be negative.")
    return _Header(line, words[1] == "wcnf", n, count, number(line, words[4]) if words[4:] else None)


def _open_clause(line: int, word: str, weighted: bool, header: _Header | None) -> tuple[Clause, str]:
    """A new clause, and what remains of its first word."""
    if not weighted:
        return Clause(line, is_xor=word[0] == "x"), word.removeprefix("x")
    if word == "h":
        return Clause(line, "hard"), ""
    weight = number(line, word)
    if weight < 0:
        fail(line, f"the weight {word} is negative. In WCNF a clause starts with its weight, or h if hard.")
    return Clause(line, "hard" if header and header.top is not None and weight >= header.top else weight), ""


def _literal(line: int, word: str, header: _Header | None) -> int:
    try:
        literal = int(word)
    except ValueError:
        literal = 0
    if not literal:
        fail(
            line,
            f"{shorten(word, 30)!r} is not a literal. Write clauses like '1 -2 0'; comments start with 'c'.",
        )
    if header and abs(literal) > header.n:
        fail(line, f"there is no variable {abs(literal)}: the header announces {header.n}.")
    return literal
