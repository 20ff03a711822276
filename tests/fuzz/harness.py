"""Fuzz the polynomial parser, the certificate reader and the checker with atheris. Not run by pytest.

    python -m tests.fuzz.harness -max_total_time=120

Any error other than a refusal is a crash, and so is an input that needs over 2 GB or 25 seconds. A valid
bound or optimum is also compared with the objective on a grid. Further arguments go to libFuzzer.
"""

import copy
import json
import resource
import sys
import tempfile
from itertools import islice, product
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sos"]):
    import sos.certificate.reading
    import sos.certificate.writing
    import sos.conditioning
    import sos.verification
    from sos.algebra import parse, to_rational
    from sos.algebra.grammar import parse_constraints, parse_objective
    from sos.certificate import Certificate, Vectors
    from sos.certificate.values import parse_json
    from sos.errors import InputError, LimitError

MEMORY = 2 << 30
FOLDER = Path(__file__).resolve().parents[2] / "certificates"
EXAMPLES = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json")) if path.stem != "schema"]
TOKENS = [
    *"xyt+-*/^().e 0129",
    "x1",
    "x2",
    "**",
    "==",
    ">=",
    "<=",
    "999",
    "^40",
    "1e300",
    "1e-400",
    "(x+y+1)",
    *"[],",
    "E[",
    "E[x]",
    ">>",
    "<<",
    "[[1,x],[x,y]]",
]
VALUES = [
    None,
    True,
    False,
    0,
    1,
    2,
    4,
    -1,
    30,
    1000,
    2**63,
    1.5,
    "",
    "0",
    "1",
    "-1/2",
    "1e3000",
    "x",
    [],
    {},
    [[]],
]
KEYS = [
    "reduced",
    "constraint",
    "moments",
    "packed_moments",
    "claims",
    "value",
    "cells",
    "labels",
    "symmetry",
    "optimum",
    "spacing",
    "sparse",
    "vectors",
    "components",
    "products",
    "denominator",
    "at_least",
]
PACKED = {"monomials": {"width": 1, "base64": "AAAAAQ=="}, "numerators": {"width": 1, "base64": "AgE="}}
EXAMPLES.append(
    {key: EXAMPLES[-1][key] for key in ("format", "version", "problem", "degree")}
    | {
        "claim": {"kind": "pseudo_expectation"},
        "reduced": True,
        "packed_moments": PACKED | {"denominator": 2},
    }
)


def text(source):
    return "".join(source.PickValueInList(TOKENS) for _ in range(source.ConsumeIntInRange(0, 16)))


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutated(source):
    """An example with a few values replaced, removed, repeated or taken from another example."""
    data = copy.deepcopy(source.PickValueInList(EXAMPLES))
    for _ in range(source.ConsumeIntInRange(1, 4)):
        node, key = source.PickValueInList(list(places(data)))
        donor, slot = source.PickValueInList(list(places(source.PickValueInList(EXAMPLES))))
        value = copy.deepcopy(
            source.PickValueInList([donor[slot], source.PickValueInList(VALUES), text(source)])
        )
        action = source.ConsumeIntInRange(0, 4)
        if action == 0:
            del node[key]
        elif action == 1 and isinstance(node, list):
            node.append(copy.deepcopy(node[key]))
        elif action == 1:
            node[source.PickValueInList([*KEYS, str(slot), text(source)])] = value
        elif action == 2 and isinstance(node[key], str):
            node[key] += text(source)
        else:
            node[key] = value
    return data


def check_text(written):
    if any(relation in written for relation in ("==", ">=", "<=", ">>", "<<")):
        for item in parse_constraints(written):
            if parse_constraints(str(item)) != [item]:
                raise AssertionError("printing and parsing a constraint disagree")
        return
    objective = parse_objective(written)
    if str(parse_objective(str(objective))) != str(objective):
        raise AssertionError("printing and parsing an objective disagree")
    polynomial = parse(written)
    if parse(str(polynomial)).terms != polynomial.terms:
        raise AssertionError("printing and parsing disagree")


def check_certificate(data):
    certificate = Certificate.from_dict(data)
    verdict = sos.verification.verify(certificate, conditioning=True)
    json.dumps([str(verdict), verdict.to_dict()], allow_nan=False)
    may_change = isinstance(certificate.proof, Vectors) and not verdict.valid  # their moments may be valid
    if sos.verification.verify(certificate.to_dict()).valid != verdict.valid and not may_change:
        raise AssertionError("saving changed the verdict")
    problem, claim = certificate.problem, certificate.claim
    if verdict.valid and claim.kind in ("upper_bound", "lower_bound", "infeasible"):
        for values in islice(product([-1, 0, 1], repeat=len(problem.variables)), 100):
            point = dict(zip(problem.variables, values, strict=True))
            if all(item.holds_at(point) for item in problem.system):
                sign = 1 if claim.kind == "lower_bound" else -1
                cost = problem.cost_at(values)  # None where a denominator is not positive
                if claim.value is None or cost is None or cost < sign * to_rational(claim.value):
                    raise AssertionError(f"a false claim was accepted: {point}")
                if verdict.optimum is not None and cost < sign * to_rational(verdict.optimum):
                    raise AssertionError(f"a false optimum was accepted: {point}")


def run_one(content):
    source = atheris.FuzzedDataProvider(content[1:])
    try:
        if content[:1] == b"{":
            check_certificate(parse_json(content, "The input"))
        elif content[:1] < b"\x20":
            check_text(text(source))
        elif content[:1] < b"\x40":
            check_text(content.decode(errors="replace"))
        else:
            check_certificate(mutated(source))
    except (InputError, LimitError):
        pass


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with tempfile.TemporaryDirectory() as corpus:
        for number, data in enumerate(EXAMPLES):
            Path(corpus, f"example{number}").write_text(json.dumps(data))
            Path(corpus, f"seed{number}").write_bytes(
                bytes((number * 28 + k * k * 7) % 256 for k in range(99))
            )
        replaying = any(not argument.startswith("-") for argument in sys.argv[1:])
        options = ["-timeout=25", f"-artifact_prefix={tempfile.gettempdir()}/", *sys.argv[1:]]
        atheris.Setup([sys.argv[0], *options, *([] if replaying else [corpus])], run_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
