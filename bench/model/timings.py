"""The recorded timings, and what today's rules say of each variant, for the fit of the cost model.

timings.tsv has a row for each variant of a kernel at each launch. All were built for sm_90 by nvcc 13.0.
  suite       `corpus` for a kernel that corpus.py writes from seed 1, `benchmark` for one in examples/
  family      of the corpus; a kernel of the benchmark has the one that is most like it
  launch      `full` fills the GPU, `thin` has a few blocks an SM, and `large` is that of examples/benchmark.h
  blocks      of the grid, which tells the kernel's launch lines apart
  rewrites    `RULE@LINE:KNOB=VALUE,...` for each site, with every knob that mattered there, or `none`
  old_fix     1 for what `fix` wrote when the timings were taken
  registers, shared_bytes, local_bytes, and the same of the plain kernel: from ptxas
  plain_us, variant_us, noise: from one run, with a cold L2; the geometric mean, where a text was timed again
"""

import csv
import functools
import re
import subprocess
from dataclasses import dataclass, fields
from pathlib import Path

import corpus

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "bench/model/timings.tsv"
SEED = 1


@dataclass(frozen=True)
class Row:
    number: int  # From 0, as Recorded::Row.
    suite: str
    family: str
    kernel: str
    card: str
    launch: str
    blocks: int
    rewrites: str
    old_fix: int
    registers: int
    shared_bytes: int
    local_bytes: int
    plain_registers: int
    plain_shared_bytes: int
    plain_local_bytes: int
    plain_us: float
    variant_us: float
    noise: float
    loop_loads: int = 0
    plain_loop_loads: int = 0

    @property
    def speedup(self) -> float:
        return self.plain_us / self.variant_us


@dataclass(frozen=True)
class Described:
    recorded: Path  # For decodeRecorded, in Recorded.h.
    rows: list[Row]  # One for each of its entries, in their order.
    left_out: dict[Row, str]  # Those that today's rules do not give, with the reason.
    skipped: int = 0  # The entries before the first row's.


def row_of(line: dict[str, str]) -> Row:
    return Row(*(each.type(line[each.name]) for each in fields(Row) if callable(each.type) and each.name in line))


def read_rows() -> list[Row]:
    with TABLE.open() as table:
        lines = [line | {"number": str(number)} for number, line in enumerate(csv.DictReader(table, delimiter="\t"))]
    return [row_of(line) for line in lines]


def write_corpus(rows: list[Row], folder: Path) -> Path:
    """Writes the kernels, and one source that includes them all, since most of a parse goes to CUDA's headers."""
    families = {family.__name__: family for family in corpus.FAMILIES}
    lines = ["#include <cuda_fp16.h>", "#include <mma.h>"]
    for kernel, family in {row.kernel: row.family for row in rows}.items():
        (folder / f"{kernel}.cu").write_text(corpus.generate(SEED, kernel, families[family]))
        lines += [f"namespace of_{kernel} {{", f'#include "{kernel}.cu"', "}"]
    (folder / "corpus.cu").write_text("\n".join(lines) + "\n")
    return folder / "corpus.cu"


def examples_with(rows: list[Row]) -> list[Path]:
    launches = [re.compile(rf"\b{kernel}<") for kernel in {row.kernel for row in rows}]
    return [
        file for file in sorted(ROOT.glob("examples/*.cu")) if any(each.search(file.read_text()) for each in launches)
    ]


@functools.cache
def cubin_of(source: Path, _text: str, folder: Path) -> Path:
    """A run describes the same sources with and without their launches."""
    cubin = folder / f"{source.stem}.cubin"
    subprocess.run(["nvcc", "-arch=sm_90", "-cubin", source, "-o", cubin], check=True)
    return cubin


def describe(folder: Path, program: Path, prefix: str = "", launches: bool = True) -> Described:
    """Runs memlift-describe on the kernels whose names start with the prefix, and leaves its files in the folder."""
    rows = [row for row in read_rows() if row.kernel.startswith(prefix)]
    if not rows:
        raise SystemExit(f"no kernel in {TABLE} has a name that starts with '{prefix}'")
    folder.mkdir(parents=True, exist_ok=True)
    generated = [row for row in rows if row.suite == "corpus"]
    sources = [write_corpus(generated, folder)] if generated else []
    sources += examples_with([row for row in rows if row.suite == "benchmark"])
    recorded = folder / ("recorded.bin" if launches else "recorded-no-launches.bin")
    flags = [f"--output={recorded}", f"--kernels={prefix}", *["--no-launches"] * (not launches)]
    for source in sources:
        flags.append(f"--cubin={cubin_of(source, source.read_text(), folder)}")
    printed = subprocess.run([program, TABLE, *sources, *flags], check=True, stdout=subprocess.PIPE, text=True).stdout
    reasons = {int(number): why for number, why in (line.split("\t", 1) for line in printed.splitlines())}
    kept = [row for row in rows if row.number not in reasons]
    return Described(recorded, kept, {row: reasons[row.number] for row in rows if row.number in reasons})
