"""The pictures of the docs: `python -m benchmarks.figures NAME`.

Each runs its sweeps, prints the numbers behind the picture and writes docs/figures/NAME.png.
"""

import argparse
from pathlib import Path
from typing import Any

from PIL import Image

import sos
from benchmarks.figures import gaps, thresholds
from sos.sweeps.drawing import save
from sos.sweeps.summary import Group

FIGURES = {
    "tensor": gaps.tensor,
    "sparse-pca": gaps.sparse_pca,
    "max-xor": gaps.max_xor,
    "wishart": thresholds.wishart,
    "clique": thresholds.clique,
    "xor": thresholds.xor,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=FIGURES)
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[2] / "docs/figures", help="for the PNG"
    )
    parser.add_argument("--keep", type=Path, help="a folder to keep the sweeps in, and resume them from")
    parser.add_argument("--jobs", type=int, help="local processes (default: one for each core)")
    arguments = parser.parse_args()

    def run(name: str, *grid: Any, **options: Any) -> list[Group]:
        folder = arguments.keep and arguments.keep / f"{arguments.figure}-{name}"
        result = sos.sweep(
            *grid, out=folder, jobs=arguments.jobs, plots=False, **{"time_limit": 60} | options
        )
        print(f"{name}: {result}, {sum(row['seconds'] or 0 for row in result.rows):.0f} s")
        if failed := [row["reason"] for row in result.rows if row["status"] in ("error", "refused")]:
            raise SystemExit(f"{len(failed)} cells failed: {failed[0]}")
        return result.groups

    arguments.out.mkdir(parents=True, exist_ok=True)
    path = save(FIGURES[arguments.figure](run), arguments.out / f"{arguments.figure}.png")
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
