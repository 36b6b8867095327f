"""Builds every version of the benchmark's kernels, checks each on the CPU, and writes the folder that times them.

Exit codes: 0 every version is the same as its plain kernel, 1 one is not, 2 an error.
"""

import argparse
import dataclasses
import json
import shutil
import sys
import tempfile
from pathlib import Path

from suite import FIXED, HANDWRITTEN, ROOT, Case, fail, memlift, output, read_cases


def bundle(source: Path, cases: list[Case], options: argparse.Namespace, folder: Path) -> bool:
    """Bundles the kernels of one file, and says whether all their versions are the same."""
    file = cases[0].file
    only = [f"--kernel={cases[0].kernel}"] if len(cases) == 1 else []
    limit = [f"--max-variants={options.max_variants}"] if options.max_variants else []
    twins = [f"--against={version}/{file}" for version in (FIXED, HANDWRITTEN)]
    memlift(source / FIXED, options.arch, "fix", file, *only, "--device=cpu")
    target = source.parent / Path(file).stem
    report = memlift(source, options.arch, "bundle", "--variants", file, *only, *limit, *twins, "-o", target)
    # A file's variants are much alike, and would not fit the folder's limit as they are.
    shutil.make_archive(str(folder / "bundles" / target.name), "gztar", target.parent, target.name)
    variants = {entry["kernel"]: entry["variants"] for entry in report["tuning"]}
    all_same = True
    for case in cases:
        if case.kernel not in variants:
            fail(f"memlift bundled no version of {case.kernel}")
        others = [each for each in variants[case.kernel] if each["verdict"] != "same"]
        total = len(variants[case.kernel])
        print(f"{case.kernel}: {total - len(others)} of {total} versions are the same", flush=True)
        for each in others:
            print(f"  {each['name']} is {each['verdict']}: {each['reason']}")
        all_same &= not others
    return all_same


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
        source = Path(scratch, "examples")
        for copy in (source, source / FIXED):
            shutil.copytree(options.examples, copy, ignore=shutil.ignore_patterns("build"))
        folder = (options.folder or Path(scratch, "folder")).resolve()
        (folder / "bundles").mkdir(parents=True)
        files = dict.fromkeys(case.file for case in cases)
        same = [bundle(source, [case for case in cases if case.file == file], options, folder) for file in files]

        plan = {
            "arch": options.arch,
            "nvcc": output("nvcc", "--version").split("release ")[1].split(",")[0],
            "cases": [dataclasses.asdict(case) for case in cases],
        }
        (folder / "plan.json").write_text(json.dumps(plan, indent=1))
        (folder / "gemms.txt").write_text("".join(f"{case.cublas}\n" for case in cases if case.cublas))
        shutil.copy(ROOT / "bench/cublas.cu", folder)
        shutil.copy(ROOT / "bench/run.sh", folder / "run")
    sys.exit(0 if all(same) else 1)


if __name__ == "__main__":
    main()
