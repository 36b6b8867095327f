"""What a second run of an unchanged project costs, as a share of the first, whose cache is empty.

Usage: bench/cache_time.py [--memlift PROGRAM] [--rounds N] [-- ARGUMENT...]

The arguments choose the files, as for `lint`. Without any, it takes nine examples. A figure is the processor time of a
command and its children, in the round with the median ratio. Both runs have to print the same.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from lint_time import ROOT, SOURCES, Command, report

GOALS = {("lint",): 1 / 10, ("fix", "--diff"): 1 / 5}


def run(command: Command, cache: str) -> tuple[float, tuple[int, bytes, bytes]]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, env=os.environ | {"MEMLIFT_CACHE_DIR": cache}, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, (done.returncode, done.stdout, done.stderr)


def twice(command: Command) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        (first, output), (second, again) = run(command, cache), run(command, cache)
    if output != again:
        sys.exit(f"the second run printed something else: {' '.join(map(str, command))}")
    if output[0] not in (0, 1):
        print(f"exit code {output[0]}; what failed is done again", file=sys.stderr)
    return second, first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memlift", type=Path, default=ROOT / "build/bin/memlift")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("arguments", nargs="*")
    given = parser.parse_args()
    files = given.arguments or [*SOURCES, "--", "-arch=sm_80"]
    missed = False
    for action, goal in GOALS.items():
        rounds = [twice([given.memlift, *action, "--device=cpu", *files]) for _ in range(given.rounds)]
        second, first = sorted(rounds, key=lambda times: times[0] / times[1])[len(rounds) // 2]
        report(f"{' '.join(action)}, second / first; goal {goal}", second, first, "s")
        missed |= second >= goal * first
    sys.exit(missed)


if __name__ == "__main__":
    main()
