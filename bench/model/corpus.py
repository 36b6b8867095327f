"""Writes seeded CUDA kernels on which to calibrate memlift's predictions of gain.

usage: corpus.py SEED COUNT FOLDER

Each FAMILY_NNN.cu holds one kernel, a `// corpus:` line with what was drawn, and three launch lines, in this order:
  small  for the check on the CPU
  full   at least as many blocks as an H100 holds at once
  thin   1 to 3 blocks for each SM
One function of (blocks, trips) makes all three, so the check of the small one tests the others' buffer sizes.
The large ones are sized by a rough model, not by measurement: its floor is over 30 us and its guess under 400 us.
Where a tile is filled only once, `trips` repeats the work after the fill. The thin launch needs many to last that long.
"""

import random
import sys
from collections.abc import Callable
from pathlib import Path

from families.kernel import MAX_SHARED_BYTES, Draw, Kernel, Redraw, require
from families.loopless import bulkload, bulkstore, conflict, convolution, lookup, stream, transpose
from families.products import gemm, gemv, hgemm
from families.sizing import estimate, shapes
from families.sweeps import gather, nbody, nearest, prefetch, rowreduce, stencil

Family = Callable[[Draw], Kernel]

# Kernels in 150. The first eight families are tile loops that can be pipelined.
FAMILIES: dict[Family, int] = {
    gemm: 22,
    hgemm: 10,
    gemv: 8,
    rowreduce: 8,
    nbody: 5,
    nearest: 6,
    stencil: 9,
    gather: 9,
    convolution: 11,
    lookup: 8,
    transpose: 8,
    bulkload: 10,
    bulkstore: 9,
    prefetch: 9,
    stream: 9,
    conflict: 9,
}


def dim3(sizes: tuple[int, ...]) -> str:
    return str(sizes[0]) if len(sizes) == 1 else f"dim3({', '.join(map(str, sizes))})"


def indented(text: str) -> list[str]:
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        depth -= line.startswith("}")
        lines.append(line if line.startswith("#") else "  " * depth + line)
        depth += line.endswith("{")
    return lines


def source(name: str, family: Family, rng: random.Random) -> str:
    draw = Draw(rng)
    kernel = family(draw)
    require(kernel.shared <= MAX_SHARED_BYTES - 64)
    shown = draw.pick("block_shown", ["launch", "bounds", "both", "neither"])
    # Without __restrict__, a store in a tile loop makes the pipeline `unsafe`, so those kernels mostly have it.
    restrict = draw.chance("restrict", 85 if family in (stencil, bulkstore) else 60)
    parameters = ", ".join(each.replace("*", "*__restrict__ ") if restrict else each for each in kernel.parameters)
    block = dim3(kernel.block) + (f", {kernel.shared}" if kernel.dynamic else "")

    chosen = " ".join(f"{key}={value}" for key, value in draw.chosen.items())
    lines = ["// Written by corpus.py.", f"// corpus: family={family.__name__} {chosen}"]
    if family is hgemm:
        lines += ["#include <mma.h>", "", "using namespace nvcuda;"]
    elif "half" in parameters:
        lines += ["#include <cuda_fp16.h>"]
    constants = dict(kThreads=kernel.threads) | kernel.constants
    used = [
        f"{key} = {value}"
        for key, value in constants.items()
        if key in kernel.body or (key == "kThreads" and shown in ("bounds", "both"))
    ]
    lines += ["", f"constexpr int {', '.join(used)};", ""] if used else [""]
    for label, (blocks, trips) in shapes(kernel, rng).items():
        launch, (floor, guess) = kernel.launch(blocks, trips), estimate(kernel, blocks, trips)
        model = f" mb={launch.buffer_bytes / 1e6:.0f} floor_us={floor:.0f} guess_us={guess:.0f}" * (label != "small")
        arguments = ", ".join(map(str, launch.arguments))
        lines += [
            f"// {label}: blocks={blocks} trips={trips}{model}",
            f"// memlift-launch: {name}<<<{dim3(launch.grid)}, {block}>>>({arguments})",
        ]
    bounds = "__launch_bounds__(kThreads) " if shown in ("bounds", "both") else ""
    lines += indented(f"__global__ void {bounds}{name}({parameters}) {{\n{kernel.body}\n}}")
    if shown in ("launch", "both"):
        names = ", ".join(each.split()[-1].lstrip("*") for each in kernel.parameters)
        lines += [
            "",
            f"void launch_{name}(dim3 grid, {', '.join(kernel.parameters)}) {{",
            f"  {name}<<<grid, {block}>>>({names});",
            "}",
        ]
    return "\n".join(lines) + "\n"


def generate(seed: int, name: str, family: Family) -> str:
    """A kernel depends only on the seed and its name, so a larger COUNT keeps those of a smaller one."""
    rng = random.Random(f"{seed} {name}")
    for _ in range(1000):
        try:
            return source(name, family, rng)
        except Redraw:
            continue
    raise SystemExit(f"corpus.py: no draw of {name} fits the limits")


def main(arguments: list[str]) -> None:
    if len(arguments) != 3 or not arguments[0].isdigit() or not arguments[1].isdigit():
        raise SystemExit("usage: corpus.py SEED COUNT FOLDER")
    seed, count, folder = int(arguments[0]), int(arguments[1]), Path(arguments[2])
    folder.mkdir(parents=True, exist_ok=True)
    written = dict.fromkeys(FAMILIES, 0)
    for _ in range(count):
        family = min(FAMILIES, key=lambda each: (written[each] + 0.5) / FAMILIES[each])
        name = f"{family.__name__}_{written[family]:03}"
        (folder / f"{name}.cu").write_text(generate(seed, name, family))
        written[family] += 1


if __name__ == "__main__":
    main(sys.argv[1:])
