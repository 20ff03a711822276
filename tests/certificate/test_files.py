import json
import time
from dataclasses import replace
from itertools import combinations

import jsonschema
import numpy as np
import pytest

from benchmarks.verification import dense_certificate
from sos import InputError, LimitError, Problem, verify
from sos.algebra import parser
from sos.certificate import Certificate, Claim, Moments, values
from sos.certificate.values import pack, unpack
from tests.check.documents import EXAMPLES, example, refutation

NAMES = sorted(path.stem for path in EXAMPLES.glob("*.json") if path.stem != "schema")
SCHEMA = jsonschema.Draft202012Validator(example("schema"))


def test_there_is_an_example_of_each_claim():
    SCHEMA.check_schema(example("schema"))
    kinds = {example(name)["claim"]["kind"] for name in NAMES}
    assert kinds == {"upper_bound", "lower_bound", "infeasible", "no_bound", "pseudo_expectation"}


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_valid_and_survives_saving(name, tmp_path):
    certificate = Certificate.load(EXAMPLES / f"{name}.json")
    certificate.save(tmp_path / "copy.json")
    for path in (EXAMPLES / f"{name}.json", tmp_path / "copy.json"):
        SCHEMA.validate(json.loads(path.read_text()))
        assert verify(path, problem=certificate.problem).valid
    assert Certificate.load(tmp_path / "copy.json").to_dict() == certificate.to_dict()


@pytest.mark.parametrize(
    "data",
    [
        example("upper-bound", degree=3),
        example("upper-bound", title="x"),
        example("upper-bound", moments={}),
        example("upper-bound", claim={"kind": "upper_bound", "value": "1/0"}),
        example("upper-bound", claim={"kind": "upper_bound", "value": 0.5}),
        example("upper-bound", claim={"kind": "upper_bound"}),
        example("points", reduced=True),
        example("optimum", version=1),
        example("sparse", version=1),
        example("vectors", version=1),
        example("vectors", squares=[]),
        example("matrix", version=1),
        example("quotient", version=1),
        example("products", version=1),
        example("products", products=[[0]]),
        example("quotient", denominator={}),
        example("quotient-moments", denominator={"at_least": 1}),
        example("mean-points", products=[], reduced=True),
        example("optimum", optimum={"point": [1, 1, -1]}),
        example("pseudo-expectation", version=2, optimum={"value": 2, "point": [1, 1, -1]}),
        example("no-bound-motzkin", moments={}),
        example("no-bound-motzkin", functionals=[{}]),
    ],
)
def test_the_schema_and_the_reader_refuse_the_same_shapes(data):
    assert not SCHEMA.is_valid(data)
    with pytest.raises(InputError):
        verify(data)


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    text = (EXAMPLES / "infeasible.json").read_text().replace("\n", "\r\n")
    (tmp_path / "c.json").write_bytes(text.encode("utf-8-sig"))
    assert verify(tmp_path / "c.json").to_dict() == verify(EXAMPLES / "infeasible.json").to_dict()


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "binary").write_bytes(b"\x93NUMPY\xff")
    (tmp_path / "problem").write_text('{"variables": []}')
    for name, cause in [
        ("absent", "No such file"),
        (".", "directory"),
        ("binary", "JSON"),
        ("problem", "format"),
    ]:
        with pytest.raises(InputError, match=cause):
            verify(tmp_path / name)
    monkeypatch.setattr(values, "MAX_FILE_BYTES", 100)
    with pytest.raises(LimitError, match="bytes"):
        verify(EXAMPLES / "infeasible.json")


def test_the_texts_of_a_file_share_one_allowance_for_expansion(monkeypatch):
    monkeypatch.setattr(parser, "MAX_EXPANSION", 50_000)
    constraints = [f"(x + y + {k})^30 == 0" for k in range(1, 10)]
    Certificate.from_dict(refutation("x y", constraints[:1]))
    with pytest.raises(LimitError, match="products of terms"):
        Certificate.from_dict(refutation("x y", constraints))
    assert len(Problem(constraints=constraints).system) == 9


@pytest.mark.parametrize("bits", [0, 7, 8, 15, 50, 63, 64, 200])
def test_packed_integers_keep_their_values(bits):
    integers = [-(2**bits), 2**bits - 1, 0, -1]
    packed = pack(np.array(integers, object))
    assert packed["width"] == bits // 8 + 1
    assert unpack(packed, "them").tolist() == integers


def test_packing_is_little_endian_twos_complement():
    assert pack(np.array([1, -2, 258])) == {"width": 2, "base64": "AQD+/wIB"}


@pytest.mark.parametrize(
    "gram",
    [
        {"triangle": {"width": 1, "base64": "Af8="}},
        {"triangle": {"width": 2, "base64": "Af8B"}},
        {"triangle": {"width": 1, "base64": "Af8B="}},
        {"triangle": {"width": 1, "base64": "Af8B===="}},
        {"triangle": {"width": 0, "base64": ""}},
        {"triangle": {"width": 1, "base64": "Af 8B"}},
        {"triangle": {"width": 9, "base64": "A" * 36}},
        {"cells": [[1, 0, "1"]]},
        {"cells": [[0, 2, "1"]]},
        {"cells": [[False, 0, "1"]]},
    ],
)
def test_a_damaged_packed_matrix_is_malformed(gram):
    data = example("packed")
    data["squares"][0]["gram"] |= gram
    with pytest.raises(InputError):
        verify(data)


def test_forty_binary_variables_at_degree_four_stay_small_and_quick(tmp_path):
    dense_certificate(40).save(tmp_path / "c.json")
    assert (tmp_path / "c.json").stat().st_size < 10**7
    start = time.thread_time()
    assert verify(tmp_path / "c.json").valid
    assert time.thread_time() - start < 2


def test_saving_does_not_repair_an_asymmetric_matrix():
    certificate = dense_certificate(8)
    SCHEMA.validate(certificate.to_dict())
    certificate.proof.squares[0].gram.integers[5, 0] += 1
    assert verify(certificate.to_dict()).failed_check == "symmetry"


@pytest.mark.parametrize("denominator", [1000, 10**30])
def test_many_moments_are_packed(denominator):
    problem = Problem(constraints=[f"x{i}^2 == 1" for i in range(50)])
    monomials = np.array(list(combinations(range(51), 2)))
    numerators = np.array([denominator, *range(-1, 2)] + [1] * (len(monomials) - 3), object)
    moments = Moments(np.vstack([[0, 0], monomials]), numerators, denominator, reduced=True)
    certificate = Certificate(problem, 2, Claim("pseudo_expectation"), moments)
    data = certificate.to_dict()
    SCHEMA.validate(data)
    assert "packed_moments" in data
    assert Certificate.from_dict(data).proof.numerators.tolist() == numerators.tolist()
    assert verify(data).valid
    assert not verify(replace(certificate, proof=replace(moments, denominator=1)).to_dict())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_a_certificate_is_utf_8(encoding, tmp_path):
    (tmp_path / "c.json").write_text((EXAMPLES / "infeasible.json").read_text(), encoding)
    with pytest.raises(InputError, match="UTF-8"):
        verify(tmp_path / "c.json")


def test_labels_and_permutations_may_be_partial():
    data = example("optimum")
    data["problem"] |= {"labels": {"x2": "b"}, "symmetry": [{"x1": "x2", "x2": "x1"}]}
    assert verify(data).valid
    for change in ({"labels": {"x2": "x1"}}, {"symmetry": [{"x1": "x2"}]}, {"symmetry": [{"x1": None}]}):
        with pytest.raises(InputError):
            verify(data | {"problem": data["problem"] | change})
