"""The timings of hand-made versions of kernels with no tile, on an H200, and how well the model picks among them.

streams.tsv has a row for each version of a kernel of streams.cu at each launch. All keep the grid and the block.
  launch      the experiment's name; where it ends in `-restrict`, the plain kernel is the one with `__restrict__`
  change      what the version does, for ByHand.cpp: `WAY[BYTES]:BUFFER,...` for the accesses that take another way
              (ahead, ring, kept, wide, warp, common or again), `batch=TRIPSxSTAGES`, `dealt=TRIPS` and `tests=COUNT`
  registers, shared_bytes, local_bytes, loop_loads, and the same of the plain kernel: as in `Built`, from nvcc 13.0
  plain_us, variant_us: from one run, with a cold L2
"""

import csv
import subprocess
from pathlib import Path

from timings import ROOT, Described, Row, row_of

TABLE = ROOT / "bench/model/streams.tsv"


def read_rows() -> list[Row]:
    """Each launch is decided by itself, as for a user with one size, so it counts as a kernel of its own."""
    with TABLE.open() as table:
        lines = list(csv.DictReader(table, delimiter="\t"))
    common = {"suite": "streams", "card": "H200", "old_fix": "0", "noise": "0"}
    return [
        row_of(line | common | {"number": str(number), "kernel": line["launch"], "rewrites": line["version"]})
        for number, line in enumerate(lines)
    ]


def describe(folder: Path, program: Path) -> tuple[Described, Described]:
    """With the launches known, and with none."""
    folder.mkdir(parents=True, exist_ok=True)
    recorded, rows = folder / "streams.bin", read_rows()
    subprocess.run([program, "--by-hand", TABLE, TABLE.with_suffix(".cu"), f"--output={recorded}"], check=True)
    return Described(recorded, rows, {}), Described(recorded, rows, {}, skipped=len(rows))
