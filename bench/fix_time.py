"""How long `fix` takes on a file, as a multiple of what nvcc takes to build it. The goal is at most four.

Usage: bench/fix_time.py [--memlift PROGRAM] [--rounds N] [--arch A,B] [FILE...]

Without files, it takes nine examples. The two commands take turns, with no cache, and each time is the median of the
rounds. Processor time includes the children's, so a busy machine matters little to it. Both commands get one job.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from lint_time import ROOT, SOURCES, Command

GOAL = 4


class Times(NamedTuple):
    processor: float
    wall: float


def timed(command: Command) -> tuple[Times, bytes]:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Times(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.monotonic() - start), output


def row(name: str, fix: Times, nvcc: Times, outcome: str) -> None:
    ratios = "".join(f"{ours / theirs:11.2f}" for ours, theirs in zip(fix, nvcc, strict=True))
    print(f"{name:28}{fix.processor:8.2f}{nvcc.processor:8.2f}{ratios}  {outcome}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memlift", type=Path, default=ROOT / "build/bin/memlift")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--arch", default="90", help="the architectures to build for, such as 75,80,90")
    parser.add_argument("files", nargs="*", type=Path, default=SOURCES)
    given = parser.parse_args()
    flags = ["-O3", *(f"-gencode=arch=compute_{each},code=sm_{each}" for each in given.arch.split(","))]
    fix: Command = [given.memlift, "fix", "--diff", "--no-cache", "--device=cpu", "-j1", "--format=json"]
    print(f"{'file':28}{'fix, s':>8}{'nvcc, s':>8}{'processor':>11}{'wall':>11}  rewritten")
    over = []
    with tempfile.TemporaryDirectory() as scratch:
        for file in given.files:
            fixes, builds = [], []
            for _ in range(given.rounds):
                times, report = timed([*fix, file, "--", *flags])
                fixes.append(times)
                builds.append(timed(["nvcc", *flags, "-c", file, "-o", Path(scratch, "out.o")])[0])
            ours, theirs = (Times(*map(statistics.median, zip(*each, strict=True))) for each in (fixes, builds))
            kept = [each["kernel"] for each in json.loads(report)["kernels"] if not each["withheld"]]
            row("/".join(file.parts[-2:]), ours, theirs, ", ".join(kept) or "-")
            if ours.processor > GOAL * theirs.processor:
                over.append(str(file))
    if over:
        sys.exit(f"over {GOAL} times nvcc's time: {', '.join(over)}")


if __name__ == "__main__":
    main()
