"""A slow second checker for identities, optima, moments, vectors and points, after certificates/FORMAT.md.

It uses only the standard library. A polynomial is a dict from sorted tuples of positions to Fractions.
A constraint is a matrix of polynomials, most often of one row.
"""

import base64
import copy
import re
from collections import Counter, namedtuple
from fractions import Fraction
from itertools import combinations_with_replacement, pairwise
from math import comb, prod

DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NAME = r"[^\W\d]\w*"
KINDS = ("lower_bound", "upper_bound", "infeasible", "pseudo_expectation", "no_bound")
SIGN, BIT, TERNARY = (2, 0), (2, 1), (3, 1)
Constraint = namedtuple("Constraint", "is_equality rows is_mean")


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


def degree_of(item):
    return max(degree(p) for row in item.rows for p in row)


def parse(text, names, divisors=None):
    """With a list for them, divisor k gives the unknown -1 - k, which stands for its reciprocal."""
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

    def reciprocal(p):
        if divisors is None or not degree(p):
            return inverse(p)
        if p not in divisors:
            divisors.append(p)
        return {(-1 - divisors.index(p),): Fraction(1)}

    def product():
        result = signed()
        while tokens[-1] in ("*", "/"):
            result = times(result, signed() if tokens.pop() == "*" else reciprocal(signed()))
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


def parse_quotient(text, names):
    """The numerator and the denominator, which is None for a polynomial."""
    p, q = parse(text, names, divisors := []), constant(1)
    for k, divisor in reversed(list(enumerate(divisors))):
        most, sides = max(m.count(-1 - k) for m in [(), *p, *q]), []
        for side in (p, q):
            terms = []
            for m, value in side.items():
                terms.append({tuple(x for x in m if x != -1 - k): value})
                for _ in range(most - m.count(-1 - k)):
                    terms[-1] = times(terms[-1], divisor)
            sides.append(add(*terms))
        p, q = sides
    need(q)
    return (p, q if p else None) if degree(q) else (times(p, constant(1 / q[()])), None)


def parse_constraints(text, names):
    """Each mean is first read as a new unknown times what is inside it."""
    mean = r"(?<!\w)E\s*\[([^][]*)\]"
    insides, count = [parse(inside, names) for inside in re.findall(mean, text)], len(names)
    unknowns = [f"{'_' * len(text)}{k}" for k in range(len(insides))]
    if insides:
        outside = re.findall(rf"{DECIMAL}|({NAME})", re.sub(mean, " ", text))
        need(not any(outside))
        waiting = zip(unknowns, re.findall(mean, text), strict=True)
        text = re.sub(mean, lambda _: "({}*({}))".format(*next(waiting)), text)

    def read(side):
        return parse(side, names + unknowns)

    def linear(p):
        need(all(sum(x > count for x in m) <= 1 for m in p))
        return collect((tuple(x for x in m if x <= count), value) for m, value in p.items())

    def matrix(side):
        if not (match := re.fullmatch(r"\s*\[\s*\[(.*)\]\s*\]\s*", side, re.S)):
            need(not read(side))
            return None
        return [list(map(read, row.split(","))) for row in re.split(r"\]\s*,\s*\[", match[1])]

    def constraint(is_equality, rows):
        return Constraint(is_equality, rows, bool(insides) and any(degree(p) for row in rows for p in row))

    parts = re.split("(==|<=|>=|>>|<<)", text)
    if parts[1::2] in ([">>"], ["<<"]):
        larger, smaller = map(matrix, parts[::2] if parts[1] == ">>" else parts[::-2])
        size = len(larger or smaller or [0])
        sides = [side or [[{}] * size] * size for side in (larger, smaller)]
        need(all(len(line) == size for side in sides for line in [side, *side]))
        rows = [
            [linear(add(sides[0][a][b], minus(sides[1][a][b]))) for b in range(size)] for a in range(size)
        ]
        need(is_symmetric(rows))
        return [constraint(False, rows)]
    need(parts[1::2] in (["=="], ["<="], [">="], ["<=", "<="], [">=", ">="]))
    sides = [linear(read(side)) for side in parts[::2]]
    differences = [add(left, minus(right)) for left, right in pairwise(sides)]
    return [constraint(parts[1] == "==", [[minus(p) if parts[1] == "<=" else p]]) for p in differences]


def is_symmetric(matrix):
    return matrix == [list(column) for column in zip(*matrix, strict=True)]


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
        self.version, self.degree = data["version"], typed(data["degree"], int)
        need(self.degree >= 0 and self.degree % 2 == 0)
        problem = keys(data["problem"], "variables", "minimize maximize constraints claims labels symmetry")
        self.names = names = [typed(name, str) for name in typed(problem["variables"], list)]
        need(len(set(names)) == len(names) and all(re.fullmatch(NAME, name) for name in names))
        need(not ("minimize" in problem and "maximize" in problem))
        self.sense = next((key for key in ("minimize", "maximize") if key in problem), None)
        self.f, self.q = parse_quotient(typed(problem[self.sense], str), names) if self.sense else ({}, None)
        self.system = []
        for text in typed(problem.get("constraints", []), list) + typed(problem.get("claims", []), list):
            self.system += (found := parse_constraints(typed(text, str), names))
            need(self.version == 2 or (len(found) == 1 and not re.search(r"\[|>>|<<", text)))
        need(self.version == 2 or not (self.q or "products" in data or "denominator" in data))
        self.has_means = any(item.is_mean for item in self.system)
        need(not (self.q and self.has_means))
        outcomes = [self._add_product(*pair) for pair in self._pairs(data.get("products", []))]
        self.products_hold = all(outcomes)
        self.kind, value = keys(data["claim"], "kind", "value")["kind"], data["claim"].get("value")
        self.value = None if value is None else number(value)
        need(self.kind in KINDS)
        need(self.kind == "pseudo_expectation" or (value is not None) == (self.kind in KINDS[:2]))
        self.set_rules(data)

    def _pairs(self, products):
        need(all(len(typed(pair, list)) == 2 for pair in typed(products, list)))
        return [[self.system[index(k, len(self.system))] for k in pair] for pair in products]

    def _add_product(self, g, h):
        self.system.append(Constraint(False, [[times(g.rows[0][0], h.rows[0][0])]], False))
        are_plain = not any(item.is_equality or item.is_mean or len(item.rows) > 1 for item in (g, h))
        return are_plain and degree_of(g) + degree_of(h) <= self.degree

    def set_rules(self, data):
        self.reduced = typed(data.get("reduced", False), bool)
        equalities = [item.rows[0][0] for item in self.system if item.is_equality and not item.is_mean]
        self._find_rules(equalities if self.reduced else [])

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
        """From a linear functional."""
        below = mean(self.q or constant(1))
        return (
            self.kind == "pseudo_expectation"
            and below > 0
            and (self.value is None or (self.sense and self.value * below == mean(self.f)))
        )


def identity_holds(s, data):
    squares, multipliers = [], {}
    for item in typed(data.get("squares", []), list):
        keys(item, "basis gram", "constraint components")
        basis, k = [parse(text, s.names) for text in typed(item["basis"], list)], item.get("constraint")
        weight = Constraint(False, [[constant(1)]], False) if k is None else s.system[index(k, len(s.system))]
        need(("components" in item) == (len(weight.rows) > 1))
        components = [
            index(a, len(weight.rows)) for a in typed(item.get("components", [0] * len(basis)), list)
        ]
        need(len(components) == len(basis))
        squares.append((basis, read_matrix(item["gram"], len(basis), s.version), weight, components))
    for item in typed(data.get("multipliers", []), list):
        k = index(keys(item, "constraint polynomial")["constraint"], len(s.system))
        multipliers[k] = add(multipliers.get(k, {}), parse(item["polynomial"], s.names))

    if s.kind == "infeasible":
        parts = [constant(1)]
    elif (s.kind, s.sense) in (("lower_bound", "minimize"), ("upper_bound", "maximize")):
        if max(degree(s.f), degree(s.q or {})) > s.degree:
            return False
        excess = add(s.f, times(constant(-s.value), s.q or constant(1)))
        parts = [excess if s.kind == "upper_bound" else minus(excess)]
    else:
        return False
    for k, q in multipliers.items():
        is_equality, ((g, *_), *_), is_mean = s.system[k]
        if not is_equality or (is_mean and degree(q)) or (q and degree(q) + degree(g) > s.degree):
            return False
        parts.append(times(q, g))
    for basis, gram, weight, components in squares:
        if weight.is_equality or (basis and 2 * max(map(degree, basis)) + degree_of(weight) > s.degree):
            return False
        if not is_symmetric(gram) or (weight.is_mean and any(map(degree, basis))):
            return False
        for left, row, a in zip(basis, gram, components, strict=True):
            for c, h in enumerate(weight.rows[a]):
                cells = zip(row, basis, components, strict=True)
                right = collect((m, q * value) for q, b, own in cells if own == c for m, value in b.items())
                parts.append(times(times(left, right), h))
    return not s.reduce(add(*parts)) and all(is_psd(gram) for _, gram, _, _ in squares)


def denominator_holds(s, data):
    if "denominator" not in data:
        return not (s.q and s.kind in KINDS[:2])
    part, below = keys(data["denominator"], "at_least", "squares multipliers reduced"), copy.copy(s)
    below.kind, below.sense, below.f, below.q = "lower_bound", "minimize", s.q or {}, None
    below.value = number(part["at_least"])
    need(below.value > 0)
    below.set_rules(part)
    return identity_holds(below, part) and s.q and s.kind in KINDS[:2]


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

    if max(degree(s.f), degree(s.q or {}), *map(degree_of, s.system)) > s.degree:
        return False
    if mean(constant(1)) != 1 or not s.has_value(mean):
        return False
    for item in [*s.system, Constraint(False, [[constant(1)]], False)]:
        room = 0 if item.is_mean else s.degree - degree_of(item)
        if item.is_equality:
            if any(mean(times(m, item.rows[0][0])) for m in s.basis(room)):
                return False
        else:
            basis = s.basis(room // 2)
            lines = [(row, a) for row in item.rows for a in basis]
            if not is_psd([[mean(times(times(a, b), p)) for p in row for b in basis] for row, a in lines]):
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
    equalities = [item.rows[0][0] for item in s.system if item.is_equality]
    are_rules = all(not g or (len(g) == 2 and degree(g) == 2 and not s.reduce(g)) for g in equalities)
    is_plain = not (s.q or s.has_means or any(len(item.rows) > 1 for item in s.system))
    return is_plain and are_signs and are_rules and moments_hold(s, {"moments": moments})


def at(p, point):
    return sum(value * prod(point[x] for x in m) for m, value in p.items())


def average(p, atoms):
    return sum((weight * at(p, point) for weight, point in atoms), Fraction(0))


def is_distribution(s, atoms):
    """Whether these weighted points are solutions, and meet the conditions on moments."""
    for item in s.system:
        for part in [atoms] if item.is_mean else [[(1, point)] for _, point in atoms]:
            values = [[average(p, part) for p in row] for row in item.rows]
            if not (values == [[0]] if item.is_equality else is_psd(values)):
                return False
    return not s.q or all(at(s.q, point) > 0 for _, point in atoms)


def is_spacing(s, spacing):
    f, rewritten = s.reduce(s.f), {}
    for m, value in f.items():
        term = constant(value / spacing)
        for x in m:
            term = times(term, {(): 1, (x,): -2} if s.power.get(x) == SIGN else {(x,): 1})
        rewritten = add(rewritten, term)
    return all(x in s.power for m in f for x in m) and all(c % 1 == 0 for m, c in rewritten.items() if m)


def bound_holds(s, data):
    is_proved = all([identity_holds(s, data), denominator_holds(s, data)])
    if "optimum" not in data:
        return is_proved
    optimum = keys(data["optimum"], "value point", "spacing")
    need(data["version"] == 2 and len(typed(optimum["point"], list)) == len(s.names))
    value, point = number(optimum["value"]), [None, *map(number, optimum["point"])]
    spacing = number(optimum["spacing"]) if "spacing" in optimum else None
    need(spacing is None or spacing > 0)
    if not (is_proved and s.kind in KINDS[:2] and is_distribution(s, [(1, point)])):
        return False
    if at(s.f, point) != value * at(s.q or constant(1), point):
        return False
    if spacing is None:
        return value == s.value
    if s.q or s.has_means:
        return False
    return abs(value - s.value) < spacing and is_spacing(Statement(data | {"reduced": True}), spacing)


def points_hold(s, data):
    atoms = []
    for item in typed(data["points"], list):
        need(len(typed(keys(item, "weight point")["point"], list)) == len(s.names))
        atoms.append((number(item["weight"]), [None, *map(number, item["point"])]))

    return (
        all(weight > 0 for weight, _ in atoms)
        and sum(weight for weight, _ in atoms) == 1
        and is_distribution(s, atoms)
        and s.has_value(lambda p: average(p, atoms))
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
    holds, allowed = next(found, (bound_holds, "squares multipliers reduced optimum denominator"))
    try:
        keys(data, "format version problem degree claim", f"products {allowed}")
        return "valid" if holds(s := Statement(data), data) and s.products_hold else "invalid"
    except Malformed:
        return "malformed"
