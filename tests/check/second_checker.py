"""A slow second checker for identities, optima, moments, vectors and points, after certificates/FORMAT.md.

It uses only the standard library. A polynomial is a dict from sorted tuples of positions to Fractions.
"""

import base64
import re
from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb, prod

DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NAME = r"[^\W\d]\w*"
KINDS = ("lower_bound", "upper_bound", "infeasible", "pseudo_expectation", "no_bound")
SIGN, BIT, TERNARY = (2, 0), (2, 1), (3, 1)


class Malformed(Exception):
    pass


def need(condition):
    if not condition:
        raise Malformed


def typed(value, kind):
    need(type(value) is kind)
    return value


def keys(value, required, optional=""):
    need(set(required.split()) <= set(typed(value, dict)) <= {*required.split(), *optional.split()})
    return value


def index(value, count):
    need(0 <= typed(value, int) < count)
    return value


def number(value):
    need(type(value) is int or re.fullmatch(rf"[-+]?([0-9]+/0*[1-9][0-9]*|{DECIMAL})", typed(value, str)))
    return Fraction(value)


def unpack(data, widest=10**4):
    width = typed(keys(data, "width base64")["width"], int)
    try:
        raw = base64.b64decode(typed(data["base64"], str), validate=True)
    except ValueError:
        raise Malformed from None
    need(base64.b64encode(raw).decode() == data["base64"])
    need(1 <= width <= widest and len(raw) % width == 0)
    return [int.from_bytes(raw[k : k + width], "little", signed=True) for k in range(0, len(raw), width)]


def collect(terms):
    total = {}
    for monomial, value in terms:
        total[monomial] = total.get(monomial, 0) + value
    return {monomial: value for monomial, value in total.items() if value}


def add(*polynomials):
    return collect(term for polynomial in polynomials for term in polynomial.items())


def times(p, q):
    return collect((tuple(sorted(m + n)), a * b) for m, a in p.items() for n, b in q.items())


def constant(value):
    return collect([((), Fraction(value))])


def minus(p):
    return times(constant(-1), p)


def degree(p):
    return max(map(len, p), default=0)


def parse(text, names):
    tokens = ["", *reversed(re.findall(rf"{NAME}|{DECIMAL}|\*\*|\S", str(text)))]
    need(type(text) in (str, int))

    def summed():
        parts = [product()]
        while tokens[-1] in ("+", "-"):
            parts.append(product() if tokens.pop() == "+" else minus(product()))
        return add(*parts)

    def inverse(p):
        need(p and not degree(p))
        return constant(1 / p[()])

    def product():
        result = signed()
        while tokens[-1] in ("*", "/"):
            result = times(result, signed() if tokens.pop() == "*" else inverse(signed()))
        return result

    def signed():
        if tokens[-1] in ("+", "-"):
            return signed() if tokens.pop() == "+" else minus(signed())
        base = atom()
        if tokens[-1] not in ("^", "**"):
            return base
        tokens.pop()
        exponent, result = signed(), constant(1)
        count = exponent.get((), 0)
        need(not degree(exponent) and count == int(count))
        for _ in range(abs(int(count))):
            result = times(result, base if count > 0 else inverse(base))
        return result

    def atom():
        token = tokens.pop()
        if token == "(":
            inner = summed()
            need(tokens.pop() == ")")
            return inner
        if re.fullmatch(DECIMAL, token):
            return constant(token)
        need(token in names)
        return {(names.index(token) + 1,): Fraction(1)}

    result = summed()
    need(tokens == [""])
    return result


def is_psd(matrix):
    while matrix:
        (pivot, *row), *rest = matrix
        if pivot < 0 or (pivot == 0 and any(row)):
            return False
        factors = [line[0] / pivot if pivot else 0 for line in rest]
        matrix = [
            [a - factor * b for a, b in zip(line[1:], row, strict=True)] if factor else line[1:]
            for line, factor in zip(rest, factors, strict=True)
        ]
    return True


def read_matrix(data, size, version):
    if type(data) is not dict:
        need(len(typed(data, list)) == size and all(len(typed(row, list)) == size for row in data))
        return [[number(value) for value in row] for row in data]
    if "sparse" in data:
        need(version == 2)
        scale, triangle, cells = 0, [0] * (size * (size + 1) // 2), keys(data, "sparse")["sparse"]
    else:
        scale, triangle = number(keys(data, "scale triangle", "cells")["scale"]), unpack(data["triangle"], 8)
        cells = data.get("cells", [])
    need(len(triangle) == size * (size + 1) // 2)
    places = combinations_with_replacement(range(size), 2)
    upper, seen = {place: scale * value for place, value in zip(places, triangle, strict=True)}, set()
    for cell in typed(cells, list):
        need(len(typed(cell, list)) == 3)
        place = index(cell[0], size), index(cell[1], size)
        need(place in upper and place not in seen)
        seen.add(place)
        upper[place] += number(cell[2])
    return [[upper[min(i, j), max(i, j)] for j in range(size)] for i in range(size)]


class Statement:
    def __init__(self, data):
        need(data["format"] == "sos-certificate" and typed(data["version"], int) in (1, 2))
        self.degree = typed(data["degree"], int)
        need(self.degree >= 0 and self.degree % 2 == 0)
        problem = keys(data["problem"], "variables", "minimize maximize constraints claims labels symmetry")
        self.names = names = [typed(name, str) for name in typed(problem["variables"], list)]
        need(len(set(names)) == len(names) and all(re.fullmatch(NAME, name) for name in names))
        need(not ("minimize" in problem and "maximize" in problem))
        self.sense = next((key for key in ("minimize", "maximize") if key in problem), None)
        self.f = parse(typed(problem[self.sense], str), names) if self.sense else {}
        self.system = []
        for text in typed(problem.get("constraints", []), list) + typed(problem.get("claims", []), list):
            need(len(parts := re.split("(==|<=|>=)", typed(text, str))) == 3)
            difference = add(parse(parts[0], names), minus(parse(parts[2], names)))
            self.system.append((parts[1] == "==", minus(difference) if parts[1] == "<=" else difference))
        self.kind, value = keys(data["claim"], "kind", "value")["kind"], data["claim"].get("value")
        self.value = None if value is None else number(value)
        need(self.kind in KINDS)
        need(self.kind == "pseudo_expectation" or (value is not None) == (self.kind in KINDS[:2]))
        self.reduced = typed(data.get("reduced", False), bool)
        self._find_rules([g for is_equality, g in self.system if is_equality and self.reduced])

    def _find_rules(self, equalities):
        def is_multiple(g, left, right):
            return set(g) == {left, right} and g[left] == -g[right]

        self.power, pairs = {}, []
        for g in equalities:
            for x in max(g, key=len, default=())[:1]:
                for a, b in (SIGN, BIT, TERNARY):
                    if is_multiple(g, (x,) * a, (x,) * b):
                        self.power.setdefault(x, (a, b))
            pairs += [(g, m) for m in g if len(m) == len(set(m)) == 2]
        self.zero = [set(m) for g, m in pairs if len(g) == 1 and SIGN not in map(self.power.get, m)]
        self.switches = [
            (x, z)
            for g, m in pairs
            for x, z in (m, m[::-1])
            if is_multiple(g, m, (x,)) and x not in self.power and self.power.get(z) == BIT
            if not any(z in pair for pair in self.zero)
        ]

    def normal(self, monomial):
        """None stands for 0."""
        powers = Counter(monomial)
        if any(pair <= powers.keys() for pair in self.zero):
            return None
        for x in powers.keys() & self.power.keys():
            a, b = self.power[x]
            while powers[x] >= a:
                powers[x] -= a - b
        for x, z in self.switches:
            if powers[x]:
                powers[z] = 0
        return tuple(sorted(powers.elements()))

    def reduce(self, p):
        return collect((normal, value) for m, value in p.items() if (normal := self.normal(m)) is not None)

    def basis(self, most):
        variables = range(1, len(self.names) + 1)
        monomials = (m for k in range(most + 1) for m in combinations_with_replacement(variables, k))
        return [{m: 1} for m in monomials if self.normal(m) == m]

    def has_value(self, mean):
        return self.kind == "pseudo_expectation" and (
            self.value is None or (self.sense and self.value == mean)
        )


def identity_holds(s, data):
    squares, multipliers = [], {}
    for item in typed(data.get("squares", []), list):
        basis = [
            parse(text, s.names) for text in typed(keys(item, "basis gram", "constraint")["basis"], list)
        ]
        k = item.get("constraint")
        weight = (False, constant(1)) if k is None else s.system[index(k, len(s.system))]
        squares.append((basis, read_matrix(item["gram"], len(basis), data["version"]), *weight))
    for item in typed(data.get("multipliers", []), list):
        k = index(keys(item, "constraint polynomial")["constraint"], len(s.system))
        multipliers[k] = add(multipliers.get(k, {}), parse(item["polynomial"], s.names))

    if s.kind == "infeasible":
        parts = [constant(1)]
    elif (s.kind, s.sense) in (("lower_bound", "minimize"), ("upper_bound", "maximize")):
        excess = add(s.f, constant(-s.value))
        parts = [excess if s.kind == "upper_bound" else minus(excess)]
    else:
        return False
    for k, q in multipliers.items():
        is_equality, g = s.system[k]
        if not is_equality or (q and degree(q) + degree(g) > s.degree):
            return False
        parts.append(times(q, g))
    for basis, gram, is_equality, h in squares:
        if is_equality or (basis and 2 * max(map(degree, basis)) + degree(h) > s.degree):
            return False
        if gram != [list(column) for column in zip(*gram, strict=True)]:
            return False
        for left, row in zip(basis, gram, strict=True):
            right = collect((m, q * a) for q, b in zip(row, basis, strict=True) for m, a in b.items())
            parts.append(times(times(left, right), h))
    holds = degree(parts[0]) <= s.degree and not s.reduce(add(*parts))
    return holds and all(is_psd(gram) for _, gram, _, _ in squares)


def read_moments(s, data):
    if "moments" in data:
        parsed = [(parse(key, s.names), number(value)) for key, value in typed(data["moments"], dict).items()]
        need(all(list(p.values()) == [1] for p, _ in parsed))
        return [(next(iter(p)), value) for p, value in parsed]
    packed = keys(data["packed_moments"], "monomials numerators denominator")
    entries, numerators = unpack(packed["monomials"], 8), unpack(packed["numerators"])
    denominator = number(packed["denominator"])
    need(denominator > 0 and denominator.denominator == 1 and len(entries) == len(numerators) * s.degree)
    rows = [entries[k * s.degree : (k + 1) * s.degree] for k in range(len(numerators))]
    need(all(row == sorted(row) for row in rows) and all(0 <= x <= len(s.names) for x in entries))
    return [(tuple(filter(None, row)), top / denominator) for row, top in zip(rows, numerators, strict=True)]


def moments_hold(s, data):
    moments = dict(listed := read_moments(s, data))
    need(len(moments) == len(listed) and all(len(m) <= s.degree and s.normal(m) == m for m in moments))
    need(s.reduced or len(moments) == comb(len(s.names) + s.degree, s.degree))

    def mean(p):
        return sum((value * moments.get(m, 0) for m, value in s.reduce(p).items()), Fraction(0))

    if max(map(degree, [s.f, *(p for _, p in s.system)])) > s.degree:
        return False
    if mean(constant(1)) != 1 or not s.has_value(mean(s.f)):
        return False
    for is_equality, p in [*s.system, (False, constant(1))]:
        if is_equality:
            if any(mean(times(m, p)) for m in s.basis(s.degree - degree(p))):
                return False
        else:
            basis = s.basis((s.degree - degree(p)) // 2)
            if not is_psd([[mean(times(times(a, b), p)) for a in basis] for b in basis]):
                return False
    return True


def vectors_hold(s, data):
    """By the whole moment matrix, which the checker never forms."""
    entries, count = unpack(keys(data["vectors"], "integers denominator")["integers"]), len(s.names) + 1
    denominator, length = number(data["vectors"]["denominator"]), len(entries) // count
    need(data["version"] == s.degree == 2 and len(entries) % count == 0)
    need(denominator > 0 and denominator.denominator == 1)
    rows, names = [entries[k * length : (k + 1) * length] for k in range(count)], ["1", *s.names]
    moments, s = {"1": 1}, Statement(data | {"reduced": True})
    for i, j in combinations_with_replacement(range(count), 2):
        moment = sum(a * b for a, b in zip(rows[i], rows[j], strict=True)) / denominator
        if i == j and moment > 1:
            return False
        moments |= {f"{names[i]}*{names[j]}": str(moment)} if i < j else {}
    are_signs = all(s.power.get(x) == SIGN for x in range(1, count))
    are_rules = all(
        not g or (len(g) == 2 and degree(g) == 2 and not s.reduce(g)) for equal, g in s.system if equal
    )
    return are_signs and are_rules and moments_hold(s, {"moments": moments})


def at(p, point):
    return sum(value * prod(point[x] for x in m) for m, value in p.items())


def is_solution(s, point):
    return all(at(p, point) == 0 if equal else at(p, point) >= 0 for equal, p in s.system)


def is_spacing(s, spacing):
    f, rewritten = s.reduce(s.f), {}
    for m, value in f.items():
        term = constant(value / spacing)
        for x in m:
            term = times(term, {(): 1, (x,): -2} if s.power.get(x) == SIGN else {(x,): 1})
        rewritten = add(rewritten, term)
    return all(x in s.power for m in f for x in m) and all(c % 1 == 0 for m, c in rewritten.items() if m)


def bound_holds(s, data):
    if "optimum" not in data:
        return identity_holds(s, data)
    optimum = keys(data["optimum"], "value point", "spacing")
    need(data["version"] == 2 and len(typed(optimum["point"], list)) == len(s.names))
    value, point = number(optimum["value"]), [None, *map(number, optimum["point"])]
    spacing = number(optimum["spacing"]) if "spacing" in optimum else None
    need(spacing is None or spacing > 0)
    if not (
        identity_holds(s, data) and s.kind in KINDS[:2] and is_solution(s, point) and at(s.f, point) == value
    ):
        return False
    if spacing is None:
        return value == s.value
    return abs(value - s.value) < spacing and is_spacing(Statement(data | {"reduced": True}), spacing)


def points_hold(s, data):
    atoms = []
    for item in typed(data["points"], list):
        need(len(typed(keys(item, "weight point")["point"], list)) == len(s.names))
        atoms.append((number(item["weight"]), [None, *map(number, item["point"])]))

    return (
        all(weight > 0 for weight, _ in atoms)
        and sum(weight for weight, _ in atoms) == 1
        and all(is_solution(s, x) for _, x in atoms)
        and s.has_value(sum(weight * at(s.f, x) for weight, x in atoms))
    )


PROOFS = {
    "moments": (moments_hold, "moments reduced"),
    "packed_moments": (moments_hold, "packed_moments reduced"),
    "vectors": (vectors_hold, "vectors"),
    "points": (points_hold, "points"),
}


def answer(data):
    """One of valid, invalid and malformed, for a JSON object with no curve or functionals."""
    found = (PROOFS[key] for key in PROOFS if key in data)
    holds, allowed = next(found, (bound_holds, "squares multipliers reduced optimum"))
    try:
        keys(data, "format version problem degree claim", allowed)
        return "valid" if holds(Statement(data), data) else "invalid"
    except Malformed:
        return "malformed"
