"""How long the CPU check of a tiled SGEMM takes, inference included, against nvcc compiling its two versions.

Usage: bench/check_time.py [MEMLIFT]

The check's time is that of `fix --diff` less that of `fix --diff --no-verify`. All three commands take turns, and
each figure is the median of the processor time that a command and its children use, so a busy machine matters little.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 7


def seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    memlift = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/bin/memlift"
    source = (ROOT / "test/Inputs/cases/copy/sgemm-tiled.cu").read_text().replace("memlift-launch:", "")
    with tempfile.TemporaryDirectory() as scratch:
        original, rewritten = Path(scratch, "original.cu"), Path(scratch, "rewritten.cu")
        original.write_text(source)
        rewritten.write_text(source)
        fix: list[str | Path] = [memlift, "fix", "--eager", "--set=sites=predicted", "--device=cpu", "--arch=sm_80"]
        fix.append("--no-cache")
        report = subprocess.run([*fix, "--format=json", rewritten], check=True, stdout=subprocess.PIPE)
        (kernel,) = json.loads(report.stdout)["kernels"]
        if kernel["verdict"] != "same":
            sys.exit(f"the rewrite is {kernel['verdict']}, so there is nothing to time: {kernel['reason']}")
        checks, compiles = [], []
        for _ in range(ROUNDS):
            checks.append(seconds(*fix, "--diff", original) - seconds(*fix, "--diff", "--no-verify", original))
            compiles.append(
                sum(seconds("nvcc", "-arch=sm_80", "-c", each, "-o", f"{each}.o") for each in (original, rewritten))
            )
    check, nvcc = statistics.median(checks), statistics.median(compiles)
    print(f"check {check:.2f} s on {kernel['launches']} inferred launches, nvcc {nvcc:.2f} s, ratio {check / nvcc:.2f}")


if __name__ == "__main__":
    main()
