"""Disable each check of the trusted core in turn, in a copy, and see that a test fails. Not run by pytest.

    python -m tests.fuzz.mutants [MODULE ...]

A mutant loses one rejection, one call of a check, or one part of a condition that guards a rewrite rule or
the fast proof. Limits on resources are left alone: they decide nothing about truth.
"""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKS = (
    "_demand",
    "check",
    "_check",
    "require_well_formed",
    "require_matrices",
    "require_optimum",
    "_polynomials",
    "_moments",
    "_sparse_matrix",
    "_listed_cells",
    "_identity",
)
GUARDS = (
    "_recognise",
    "proves_definite",
    "dominant_remainder",
    "spanning_columns",
    "without_whole_relations",
    "is_psd",
    "with_optimum",
    "is_normal",
    "sparse_is_psd",
    "has_few_cells",
    "with_products",
)
CONDITIONS = ("combined", "bound.valid")


def changes(function):
    """Pairs of a node and the text that disables it."""
    for node in ast.walk(function):
        if isinstance(node, ast.Raise) and "LimitError" not in ast.unparse(node):
            yield node, "pass"
        elif isinstance(node, ast.Return) and ast.unparse(node) == "return False":
            yield node, "return True"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if ast.unparse(node.value.func).split(".")[-1].startswith(CHECKS):
                yield node, "pass"
        elif function.name in GUARDS:
            if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
                yield from ((part, "True") for part in node.values)
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
                yield from ((node, f"({ast.unparse(part)})") for part in (node.left, node.right))
            elif isinstance(node, ast.If | ast.IfExp) and ast.unparse(node.test).startswith(CONDITIONS):
                yield node.test, "True"


def mutants(source):
    lines = source.splitlines(keepends=True)
    for function in ast.walk(ast.parse(source)):
        for node, text in changes(function) if isinstance(function, ast.FunctionDef) else ():
            start = len("".join(lines[: node.lineno - 1])) + node.col_offset
            end = len("".join(lines[: node.end_lineno - 1])) + node.end_col_offset
            yield (
                f"{node.lineno}: {ast.unparse(node)[:70]} -> {text[:40]}",
                source[:start] + text + source[end:],
            )


def tests_pass(folder):
    command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:hypothesispytest", "--ff", "tests/check"]
    command += ["--ignore", "tests/check/test_differential.py"]  # each check needs a test of its own
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True).returncode == 0


def main():
    total = survivors = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("sos", "tests/check", "tests/faults", "benchmarks", "certificates"):
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        if not tests_pass(folder):
            raise SystemExit("The tests fail before any mutation.")
        for path in sorted((folder / "sos/check").glob("*.py")):
            source = path.read_text()
            for label, mutant in mutants(source) if not sys.argv[1:] or path.stem in sys.argv[1:] else ():
                path.write_text(mutant)
                total += 1
                if tests_pass(folder):
                    survivors += 1
                    print(f"survived  {path.name}:{label}", flush=True)
            path.write_text(source)
    print(f"{total - survivors} of {total} mutants made a test fail.")
    raise SystemExit(survivors > 0)


if __name__ == "__main__":
    main()
