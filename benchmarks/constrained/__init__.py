"""Constrained problems of the kinds that users bring."""

from benchmarks.constrained import discrete, functions, globallib, power_flow, resources
from benchmarks.constrained.case import Case

CASES: dict[str, Case] = {
    case.name: case
    for family in (globallib, functions, power_flow, resources, discrete)
    for case in family.CASES
}
