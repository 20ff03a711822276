"""A report says what was shown: about the right base, with numbers rounded to the safe side."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import sos
from sos.planted import MODELS
from tests.families import FAMILIES, instance

FAULTS = Path(__file__).parents[1] / "faults"


def report(certificate):
    return sos.verify(certificate, conditioning=True).conditioning


def test_a_constant_term_hides_no_size():
    plain, offset = report(FAULTS / "chain.json"), report(FAULTS / "chain-with-offset.json")
    assert plain.verdict == offset.verdict == "ill_conditioned"
    assert plain.given == offset.given and plain.given.max_coefficient >= 2 ** (2**7 - 2)


def test_nor_does_a_term_that_is_zero_on_the_domain():
    data = json.loads((FAULTS / "chain.json").read_text()) | {"reduced": True}
    data["problem"]["maximize"] += " + 10^100*(u1^2 - u1)"
    assert report(data).verdict == "ill_conditioned"


@pytest.mark.parametrize(
    ("constraint", "said"),
    [
        ("x^4 == 5", "the base has no solution"),
        ("x^2 == 4", "the base has no solution"),
        ("x^3 == 0", "may have no solution"),
        ("x*y == 0", "may have no solution"),  # its mean on the cube is 0, as is that of each multiple
    ],
)
def test_a_base_without_solutions_is_not_complete_and_rich(constraint, said):
    data = json.loads((FAULTS / "empty-base.json").read_text())
    data["problem"] |= {"variables": ["x", "y"], "constraints": ["x^2 == 1", constraint, "y^2 == 1"]}
    data["squares"][1]["constraint"] = 3
    found = report(data)
    assert found.verdict == "unknown" and said in found.reason and found.complete is None


def test_a_redundant_equality_is_part_of_the_base_and_an_inequality_is_not():
    data = json.loads((FAULTS / "empty-base.json").read_text())
    for constraint, left_out in (("x^4 == 1", 0), ("x >= 5", 1)):
        data["problem"]["constraints"][1] = constraint
        found = report(data)
        assert (found.verdict, found.left_out) == ("well_conditioned", left_out)
        assert ("leaves out 1" in str(found)) == bool(left_out)


def test_lower_bounds_are_rounded_down_and_sizes_up():
    found = report(FAULTS / "richness.json")  # the least eigenvalue is (9 - sqrt(65)) / 8 = 0.1172177...
    assert "at least 0.117217\n" in str(found)
    numbers = found.to_dict()
    assert Fraction(numbers["richness"]) <= found.richness <= (9 - 65**0.5) / 8
    assert Fraction(numbers["trace_bound"]) >= found.trace_bound
    assert Fraction(str(found).split()[-1]) >= found.trace_bound


@pytest.mark.parametrize("family", FAMILIES)
def test_every_built_in_domain_is_known(family):
    problem = instance(family, 6, 1)
    result = sos.solve(problem, 4)
    beyond = (
        problem.at_least(result.bound + 1)
        if problem.sense == "maximize"
        else problem.at_most(result.bound - 1)
    )
    for certificate in (result.certificate, sos.solve(beyond, 4).certificate):
        assert report(certificate).verdict == "well_conditioned"


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.title())
def test_every_planted_model_has_a_distribution(model):
    assert report(sos.solve(model(6).sample().problem).certificate).distribution
