"""What `lint` costs: against Clang's own parse, as a file grows, and with two jobs.

Usage: bench/lint_time.py [MEMLIFT] [--rounds N]

The commands of a comparison take turns, and each figure is a median. All but the last use the processor time of a
command and its children, so a busy machine matters little. The last is elapsed time, and needs two idle cores.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
# The docs' times are of these files, with eleven kernels, whatever else the folder gains.
SOURCES = [
    EXAMPLES / f"{name}.cu"
    for name in ("attention", "convolution", "gather", "gemv", "hgemm", "nbody", "nearest", "sgemm", "stencil")
]
FEW_COPIES = 10
FILES = 24

Command = Sequence[str | Path]


@dataclass
class Cost:
    processor: float
    elapsed: float
    megabytes: float


def run(command: Command) -> Cost:
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    # `lint` exits with 1 if there is something to fix.
    if not 0 <= os.waitstatus_to_exitcode(status) <= int("lint" in command):
        sys.exit(f"unexpected result from: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def compare(rounds: int, *commands: Command) -> list[Cost]:
    turns = [[run(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.processor for cost in costs),
            statistics.median(cost.elapsed for cost in costs),
            statistics.median(cost.megabytes for cost in costs),
        )
        for costs in zip(*turns, strict=True)
    ]


def write_copies(path: Path, copies: int) -> int:
    """Writes SOURCES that many times over, each in its own namespace. Returns the number of kernels."""
    sources = [source.read_text() for source in SOURCES]
    directive = re.compile(r"^#include.*\n", re.MULTILINE)
    text = "".join(sorted({line for source in sources for line in directive.findall(source)}))
    for index, source in enumerate(sources * copies):
        text += f"namespace copy{index} {{\n{directive.sub('', source)}}}\n"
    path.write_text(text)
    return text.count("__global__")


def report(name: str, top: float, bottom: float, unit: str) -> None:
    print(f"{name:<48}{top:8.2f} /{bottom:7.2f} {unit:<2} = {top / bottom:5.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memlift", nargs="?", type=Path, default=ROOT / "build/bin/memlift")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--clang", default="clang++-22", help="the Clang of the LLVM that memlift was built with")
    given = parser.parse_args()
    steps = subprocess.run(
        ["nvcc", "--dryrun", "-x", "cu", "-c", os.devnull], check=True, capture_output=True, text=True
    )
    (toolkit,) = re.findall(r"^#\$ TOP=(.*)", steps.stderr, re.MULTILINE)

    def lint(path: Path, jobs: int = 1) -> Command:
        flags = ["--", "-arch=sm_80", f"-I{EXAMPLES}"]
        return [given.memlift, "lint", "--no-cache", "--missed", f"-j{jobs}", path, *flags]

    def clang(path: Path) -> Command:
        device = [f"--cuda-path={toolkit}", "--cuda-device-only", "--cuda-gpu-arch=sm_80"]
        return [given.clang, *device, "-fsyntax-only", "-w", f"-I{EXAMPLES}", f"-I{toolkit}/include/cccl", path]

    with tempfile.TemporaryDirectory() as scratch:
        one, few, many = (Path(scratch, name, "kernels.cu") for name in ("one", "few", "many"))
        kernels = {}
        for path, copies in ((one, 1), (few, FEW_COPIES), (many, 10 * FEW_COPIES)):
            path.parent.mkdir()
            kernels[path] = write_copies(path, copies)

        lints = {}
        for path in (one, few, many):
            lints[path], parse = compare(given.rounds, lint(path), clang(path))
            report(f"lint / clang, {kernels[path]} kernels", lints[path].processor, parse.processor, "s")
        growth = f"{kernels[many]} / {kernels[few]} kernels"
        report(f"{growth}, time", lints[many].processor, lints[few].processor, "s")
        report(f"{growth}, peak memory", lints[many].megabytes, lints[few].megabytes, "MB")

        for index in range(1, FILES):
            shutil.copy(one, one.with_stem(f"kernels{index}"))
        serial, parallel = compare(given.rounds, lint(one.parent), lint(one.parent, jobs=2))
        report(f"-j 1 / -j 2, {FILES} files, elapsed", serial.elapsed, parallel.elapsed, "s")
        # Two cores of a virtual machine may slow each other down, which this figure leaves out.
        report("-j 2, processor / elapsed", parallel.processor, parallel.elapsed, "s")
        print(f"load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
