"""Small polynomial problems of GlobalLib, with their data as in the collection MINLPLib.jl.

The variable that stands for the objective is substituted. Multistart local search confirms each optimum
but that of ex9_2_8, where the bounds force x2 = 1/4 and leave the objective 3/2 + 2 x3.
"""

from collections.abc import Callable
from functools import partial

from benchmarks.constrained.case import Case, box, dot, numbered
from sos import Constraint, Problem

CASES: list[Case] = []


def _case(degree: int, optimum: float) -> Callable[[Callable[[], Problem]], None]:
    return lambda build: CASES.append(Case(build.__name__, degree, build, optimum))


def _below(rows: list[list[float]], x: tuple) -> list[Constraint]:
    """Each row holds the coefficients and then the upper limit."""
    return [dot(row[:-1], x) <= row[-1] for row in rows]


@_case(4, -17)
def ex2_1_1():
    x = numbered(5)
    cost = dot([42, 44, 45, 47, 47.5], x) - 50 * dot(x, x)
    return Problem(minimize=cost, constraints=[dot([20, 12, 11, 7, 4], x) <= 40, box(x, 0, 1)])


@_case(4, -213)
def ex2_1_2():
    x = numbered(6)
    cost = -dot([10.5, 7.5, 3.5, 2.5, 1.5, 10], x) - dot(x[:5], x[:5]) / 2
    rows = [[6, 3, 3, 2, 1, 0, 6.5], [10, 0, 10, 0, 0, 1, 20]]
    return Problem(minimize=cost, constraints=[_below(rows, x), box(x, 0, [1] * 5 + [None])])


@_case(4, -11)
def ex2_1_4():
    x = numbered(6)
    rows = [
        [1, 2, 8, 1, 3, 5, 16],
        [-8, -4, -2, 2, 4, -1, -1],
        [2, 0.5, 0.2, -3, -1, -4, 24],
        [0.2, 2, 0.1, -4, 2, 2, 12],
        [-0.1, -0.5, 2, 5, -5, 3, 3],
    ]
    cost = dot([6.5, -1, -2, -3, -2, -1], x) - x[0] ** 2 / 2
    return Problem(minimize=cost, constraints=[_below(rows, x), box(x, 0, [1, None, None, 1, 1, 2])])


@_case(4, -39)
def ex2_1_6():
    x = numbered(10)
    rows = [
        [-2, -6, -1, 0, -3, -3, -2, -6, -2, -2, -4],
        [6, -5, 8, -3, 0, 1, 3, 8, 9, -3, 22],
        [-5, 6, 5, 3, 8, -8, 9, 2, 0, -9, -6],
        [9, 5, 0, -9, 1, -8, 3, -9, -9, -3, -23],
        [-8, 7, -4, -5, -9, 1, -7, -1, 3, -2, -12],
    ]
    cost = dot([48, 42, 48, 45, 44, 41, 47, 42, 45, 46], x) - 50 * dot(x, x)
    return Problem(minimize=cost, constraints=[_below(rows, x), box(x, 0, 1)])


@_case(4, -0.375)
def ex2_1_9():
    x = numbered(10)
    pairs = [(i, (i + step) % 10) for step in (1, 2) for i in range(10)] + [(0, 4), (3, 6)]
    return Problem(minimize=-sum(x[i] * x[j] for i, j in pairs), constraints=[sum(x) == 1, box(x, 0)])


def _heat_exchangers(inlet: float, flow: float, heat: float, limits: list[float]) -> Problem:
    x1, x2, x3, x4, x5, x6, x7, x8 = x = numbered(8)
    balances = [x4 + x6, x5 - x4 + x7, x8 - x5]
    constraints = [
        [balance <= limit for balance, limit in zip(balances, limits, strict=True)],
        inlet * x1 - x1 * x6 + flow * x4 <= heat,
        x2 * (x4 - x7) + 1250 * (x5 - x4) <= 0,
        x3 * (x5 - x8) - 2500 * x5 <= -1.25e6,
        box(x, [100, 1000, 1000] + [10] * 5, [10000] * 3 + [1000] * 5),
    ]
    return Problem(minimize=x1 + x2 + x3, constraints=constraints)


_ex3_1_1 = partial(_heat_exchangers, 100, 833.33252, 83333.333, [400, 400, 100])
_ex5_4_2 = partial(_heat_exchangers, 1, 833.333333333333, 83333.3333333333, [400, 300, 100])
CASES += [Case("ex3_1_1", 4, _ex3_1_1, 7049.248), Case("ex5_4_2", 4, _ex5_4_2, 7512.230)]


@_case(4, -30665.539)
def ex3_1_2():
    x1, x2, x3, x4, x5 = x = numbered(5)
    ranged = [
        0.0056858 * x2 * x5 - 0.0022053 * x3 * x5 + 0.0006262 * x1 * x4,
        0.0071317 * x2 * x5 + 0.0021813 * x3**2 + 0.0029955 * x1 * x2,
        0.0047026 * x3 * x5 + 0.0019085 * x3 * x4 + 0.0012547 * x1 * x3,
    ]
    constraints = box(ranged, [-85.334407, 9.48751, 10.699039], [6.665593, 29.48751, 15.599039])
    cost = 0.8356891 * x1 * x5 + 37.293239 * x1 + 5.3578547 * x3**2 - 40792.141
    return Problem(minimize=cost, constraints=constraints + box(x, [78, 33, 27, 27, 27], [102] + [45] * 4))


@_case(4, -310)
def ex3_1_3():
    x1, x2, x3, x4, x5, x6 = x = numbered(6)
    squares = [(v - centre) ** 2 for v, centre in zip(x, [2, 2, 1, 4, 1, 4], strict=True)]
    constraints = [(x3 - 3) ** 2 + x4 >= 4, (x5 - 3) ** 2 + x6 >= 4, x1 - 3 * x2 <= 2, x2 - x1 <= 2]
    constraints += box([x1 + x2], 2, 6) + box(x, [0, 0, 1, 0, 1, 0], [None, None, 5, 6, 5, 10])
    return Problem(minimize=-dot([25, 1, 1, 1, 1, 1], squares), constraints=constraints)


@_case(6, -7.487312)
def ex4_1_1():
    (x,) = numbered(1)
    cost = dot([0.1, -1, -3.95, 7.1, 0.4875, -2.08, 1], [x**k for k in range(7)])
    return Problem(minimize=cost, constraints=box([x], -2, 11))


@_case(4, -16.738893)
def ex4_1_8():
    x, y = numbered(2)
    return Problem(minimize=y**2 - 7 * y - 12 * x, constraints=[2 * x**4 + y == 2, box([x, y], 0, [2, 3])])


@_case(8, -5.508013)
def ex4_1_9():
    x, y = numbered(2)
    curves = [2 * x**4 - 8 * x**3 + 8 * x**2 + 2, 4 * x**4 - 32 * x**3 + 88 * x**2 - 96 * x + 36]
    return Problem(minimize=-x - y, constraints=[[y <= curve for curve in curves], box([x, y], 0, [3, 4])])


def _haverly(demand: int, price: int) -> Problem:
    x1, x2, x3, x4, x5, x6, x7, x8, x9 = x = numbered(9)
    constraints = [x8 + x9 == x3 + x4, x1 == x5 + x8, x2 == x6 + x9, x7 * (x8 + x9) == 3 * x3 + x4]
    constraints += [x7 * x8 + 2 * x5 <= 2.5 * x1, x7 * x9 + 2 * x6 <= 1.5 * x2]
    constraints += box(x, 0, [demand, 200] + [500] * 7)
    return Problem(minimize=dot([-9, -15, 6, price, 10, 10], x[:6]), constraints=constraints)


CASES.append(Case("ex5_2_2_case2", 4, partial(_haverly, 600, 16), -600))
CASES.append(Case("ex5_2_2_case3", 4, partial(_haverly, 100, 13), -750))


@_case(4, -450)
def ex5_2_4():
    x1, x2, x3, x4, x5, x6, x7 = x = numbered(7)
    price, sulphur = 6 * x1 + 16 * x2 + 15 * x3, 3 * x1 + x2 + x3
    constraints = [x3 * (x4 + x5) <= 50, x4 + x6 <= 100, x5 + x7 <= 200, x1 + x2 + x3 == 1]
    constraints += [(sulphur - 2.5) * x4 <= x6 / 2, (sulphur - 1.5) * x5 + x7 / 2 <= 0]
    constraints += box(x, 0, [1, 1, 1, 100, 200, 100, 200])
    return Problem(minimize=(price - 9) * x4 + (price - 15) * x5 + x6 - 5 * x7, constraints=constraints)


def _complementary(slacks: tuple, prices: tuple) -> list[Constraint]:
    return [slack * price == 0 for slack, price in zip(slacks, prices, strict=True)]


@_case(4, -16)
def ex9_1_2():
    x, y, *rest = every = numbered(10, first=2)
    s, p = rest[:4], rest[4:]
    constraints = [y - x + s[0] == 3, x + 2 * y + s[1] == 12, 4 * x - y + s[2] == 12, s[3] == y]
    constraints += [dot([1, 2, -1, -1], p) == -1, *_complementary(s, p), *box(every, 0)]
    return Problem(minimize=-x - 3 * y, constraints=constraints)


@_case(4, 0.5)
def ex9_2_4():
    x2, x3, x4, x5, x6, x7, x8, x9 = x = numbered(8, first=2)
    constraints = [x3 == x4 + x5, x6 == x4, x7 == x5, x8 == x2 + x4, x9 == x2 + 1]
    constraints += _complementary(x[4:6], x[6:]) + box(x[1:], 0, [None] * 3 + [200] * 4)
    return Problem(minimize=((x4 - 2) ** 2 + (x5 - 2) ** 2) / 2, constraints=constraints)


@_case(4, 5)
def ex9_2_5():
    (y,), (x, *rest) = numbered(1), numbered(7, first=3)
    s, p = rest[:3], rest[3:]
    constraints = [y - 2 * x + s[0] == 1, x - 2 * y + s[1] == 2, 2 * y + x + s[2] == 14]
    constraints += [2 * y + dot([1, -2, 2], p) == 10, *_complementary(s, p), *box([x], 0, 8), *box(rest, 0)]
    return Problem(minimize=(x - 3) ** 2 + (y - 2) ** 2, constraints=constraints)


@_case(4, 1.5)
def ex9_2_8():
    x2, x3, x4, x5, x6, x7 = x = numbered(6, first=2)
    constraints = [x4 == x3, x3 + x5 == 1, 4 * x2 - x6 + x7 == 1, *_complementary(x[2:4], x[4:])]
    constraints += box(x, 0, [1, None, 20, 20, 0, 0])
    return Problem(minimize=3 * x3 - 4 * x2 * x3 + 2 * x2 + 1, constraints=constraints)


@_case(4, 0)
def ex14_1_1():
    x, y, error = numbered(3)
    residuals = [4 * x**3 + 4 * x * y + 2 * y**2 - 42 * x - 14, 4 * y**3 + 4 * x * y + 2 * x**2 - 26 * y - 22]
    return Problem(minimize=error, constraints=box(residuals, -error, error) + box([x, y], -5, 5))


@_case(4, -20 / 3)
def st_e01():
    x, y = numbered(2)
    return Problem(minimize=-x - y, constraints=[x * y <= 4, box([x, y], 0, [6, 4])])


@_case(4, 7049.249)
def st_e05():
    x1, x2, x3, x4, x5 = x = numbered(5)
    constraints = [
        100000 * x4 - 120 * x1 * (300 - x4) == 10**7,
        100000 * (x5 - x4) == 80 * x2 * (400 - x5),
        4000 * x3 + 100000 * x5 == 5 * 10**7,
        box(x, [0, 0, 0, 100, 100], [15834, 36250, 10000, 300, 400]),
    ]
    return Problem(minimize=x1 + x2 + x3, constraints=constraints)


@_case(6, 0.741782)
def st_e08():
    x, y = numbered(2)
    constraints = [16 * x * y >= 1, 4 * x**2 + 4 * y**2 >= 1, box([x, y], 0, 1)]
    return Problem(minimize=2 * x + y, constraints=constraints)


@_case(4, -0.5)
def st_e09():
    x, y = numbered(2)
    return Problem(minimize=-2 * x * y, constraints=[4 * x * y + 2 * x + 2 * y <= 3, box([x, y], 0, 1)])


@_case(4, 10)
def st_bpv1():
    x1, x2, x3, x4 = x = numbered(4)
    constraints = [x1 + 3 * x2 >= 30, 2 * x1 + x2 >= 20, x4 - 1.6667 * x3 >= 10, x3 + x4 <= 15]
    return Problem(minimize=x1 * x3 + x2 * x4, constraints=constraints + box(x, 0, [27, 16, 10, 10]))


@_case(4, -230.117284)
def st_ph1():
    x = numbered(6)
    rows = [
        [6, 1, 0, 9, 3, 5, 96],
        [1, 0, 7, 6, 2, 2, 72],
        [5, 4, 1, 3, 8, 0, 84],
        [9, 1, 0, 2, 7, 6, 100],
        [2, 0, 0, 6, 3, 9, 80],
    ]
    return Problem(minimize=sum(x) - dot(x, x) / 2, constraints=[_below(rows, x), box(x, 0)])
