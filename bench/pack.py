"""Builds every version of the benchmark's kernels, checks each on the CPU, and writes the suite that times them.

Exit codes: 0 every version is the same as its plain kernel, 1 one is not, 2 an error.
"""

import argparse
import dataclasses
import shutil
import sys
import tempfile
from pathlib import Path

from suite import FIXED, HANDWRITTEN, ROOT, Case, Json, copy_examples, fail, read_cases
from versions import bundle_versions, report_verdicts, write_suite

# The least of many noisy times is too low. So the first run picks tune's winner, and the second gives the figures.
PASSES = ("selection", "measurement")


def bundle(source: Path, cases: list[Case], options: argparse.Namespace, folder: Path) -> dict[str, Json]:
    """Bundles the kernels of one file."""
    file = cases[0].file
    only = [f"--kernel={cases[0].kernel}"] if len({case.kernel for case in cases}) == 1 else []
    limit = [f"--max-variants={options.max_variants}"] if options.max_variants else []
    flags = [*limit, f"--against={HANDWRITTEN}/{file}"]
    plan = bundle_versions(source, file, options.arch, folder / Path(file).stem, only, flags)
    for kernel in dict.fromkeys(case.kernel for case in cases):
        if kernel not in plan:
            fail(f"memlift bundled no version of {kernel}")
        report_verdicts(kernel, plan[kernel]["variants"])
    return plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("-o", dest="folder", type=Path, help="a new folder; without it, the versions are only checked")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--max-variants", type=int, help="for each kernel; default: that of memlift tune")
    parser.add_argument("--examples", type=Path, default=ROOT / "examples")
    options = parser.parse_args()
    cases = read_cases(options.examples, options.kernels)
    if options.folder and options.folder.exists():
        fail(f"{options.folder} exists; remove it or name another folder")

    with tempfile.TemporaryDirectory() as scratch:
        source = copy_examples(options.examples, Path(scratch, "examples"))
        # `fix` may edit a kernel's prototype, so the headers are copied too.
        copy_examples(options.examples, source / FIXED)
        folder = (options.folder or Path(scratch, "folder")).resolve()
        folder.mkdir(parents=True)
        kernels: dict[str, Json] = {}
        steps: dict[str, str] = {}
        for file in dict.fromkeys(case.file for case in cases):
            kernels |= bundle(source, [case for case in cases if case.file == file], options, folder)
            steps |= {f"{Path(file).stem}.{each}": Path(file).stem for each in PASSES}

        plan = {"cases": [dataclasses.asdict(case) for case in cases], "kernels": kernels}
        write_suite(folder, options.arch, plan, steps | {"card": "card.sh"})
        gemms = dict.fromkeys(case.cublas for case in cases if case.cublas)
        (folder / "gemms.txt").write_text("".join(f"{gemm}\n" for gemm in gemms))
        shutil.copy(ROOT / "bench/cublas.cu", folder)
        shutil.copy(ROOT / "bench/card.sh", folder)
    sys.exit(any(each["verdict"] != "same" for case in cases for each in kernels[case.kernel]["variants"]))


if __name__ == "__main__":
    main()
