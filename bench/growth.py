"""How the processor time and the peak memory of `lint` grow when a file of each shape gets ten times as large.

Usage: bench/growth.py [MEMLIFT] [--rounds N] [--shape NAME]...

The sizes take turns, and each figure is a median. "Without start-up" takes the cost of size 1 off both figures, unless
the smaller is too close to it. It exits with 1 if a plain ratio is above the goal, or if a kernel was given up on
or a header's site is not rewritten, which would make any growth look small.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from lint_time import ROOT, Command, compare
from shapes import SHAPES

GOAL = 12
NOISE = 0.05
GIVEN_UP = ("not analysed", "too large to analyse")
# The other includers are asked only about a site that can be rewritten.
IN_HEADER, FIXABLE = ("header", "includer"), "can be rewritten"
# The larger size of each takes several times the start-up. Most are near the limit on a kernel's size.
SIZES = {
    "statements": 2000,
    "copies": 800,
    "loops": 250,
    "depth": 3000,
    "hash": 3000,
    "shared-helpers": 500,
    "table": 5000,
    "lookups": 1000,
    "instances": 50,
    "carried": 1200,
    "header": 1000,
    "includer": 3,
}


def write(folder: Path, shape: str, n: int) -> Path:
    """Returns the file to lint. `header` has two includers, and `includer` has N of a header of size 100."""
    folder.mkdir()
    if shape not in IN_HEADER:
        (folder / "u0.cu").write_text(SHAPES[shape](n))
        return folder / "u0.cu"
    size, includers = (n, 2) if shape == "header" else (100, n)
    (folder / "common.cuh").write_text(SHAPES["header"](size))
    for index in range(includers):
        (folder / f"u{index}.cu").write_text(SHAPES["includer"](index))
    return folder / "u0.cu"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memlift", nargs="?", type=Path, default=ROOT / "build/bin/memlift")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--shape", action="append", choices=SIZES)
    given = parser.parse_args()
    memlift = given.memlift.resolve()

    def lint(path: Path) -> Command:
        return [memlift, "lint", "--no-cache", "--missed", "--arch=sm_90", "-j1", path]

    missed = False
    print("| shape | N | seconds at N, 10 N | ratio | without start-up | MB at N, 10 N | ratio | without start-up |")
    print("|---" * 8 + "|")
    # Out of sight of any compile database, the files beside the named one count as its header's includers.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for shape in given.shape or SIZES:
            n = SIZES[shape]
            commands = [lint(write(Path(scratch, f"{shape}{size}"), shape, size)) for size in (1, n, 10 * n)]
            least, small, large = compare(given.rounds, *commands)
            said = subprocess.run(commands[-1], check=False, capture_output=True, text=True).stdout
            given_up = any(words in said for words in GIVEN_UP) or (shape in IN_HEADER and FIXABLE not in said)
            cells = [f"`{shape}`" + " (given up)" * given_up, f"{n:,}"]
            for measure, digits in (("processor", 2), ("megabytes", 0)):
                start, one, ten = (getattr(cost, measure) for cost in (least, small, large))
                net = f"{(ten - start) / (one - start):.0f}" if one > start * (1 + NOISE) else "-"
                cells += [f"{one:.{digits}f}, {ten:.{digits}f}", f"{ten / one:.1f}", net]
                missed |= given_up or ten / one > GOAL
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
