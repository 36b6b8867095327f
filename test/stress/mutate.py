#!/usr/bin/env python3
"""Breaks memlift's rewrites of Inputs/edits.cu, and requires `wrong` from `memlift verify --against` for each mutant.

The exceptions are the harmless ones in Inputs/survivors.txt, which have to be `same`.
"""

import argparse
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from command import gencode, memlift
from mutants import Mutant, mutants

INPUTS = Path(__file__).resolve().parent / "Inputs"
ROOT = INPUTS.parents[2]


def split(text: str) -> tuple[str, dict[str, str]]:
    """The text before the first kernel, and each kernel's paragraph by its name."""
    shared, kernels = [], {}
    for paragraph in text.split("\n\n"):
        if kernel := re.search(r"__global__ void (\w+)", paragraph):
            kernels[kernel[1]] = paragraph + "\n"
        else:
            shared.append(paragraph + "\n")
    return "".join(shared), kernels


def read_survivors(path: Path) -> set[str]:
    """A paragraph is a reason, as comment lines, and then the mutants that it holds for."""
    names = set()
    for paragraph in path.read_text().split("\n\n"):
        listed = [line for line in paragraph.splitlines() if not line.startswith("#")]
        if listed and not paragraph.startswith("#"):
            sys.exit(f"{path}: '{listed[0]}' needs a comment above it that says why it is harmless")
        names.update(listed)
    return names


def write_pair(folder: Path, original: str, rewritten: str, cases: list[Mutant]) -> None:
    """Writes all the cases into one pair of files, as kernels case0, case1 and so on, since nvcc is slow to start."""
    head, kernels = split(original)
    before, after = [head], [split(rewritten)[0]]
    for number, case in enumerate(cases):
        source = case.source
        if case.header:
            # The broken header goes in a namespace of its own, beside the sound one.
            header = re.sub(r"MEMLIFT_(CUH|PART_)", rf"BROKEN{number}_\1", case.header)
            (folder / f"broken{number}.cuh").write_text(re.sub(r"\bmemlift\b", f"broken{number}", header))
            source = f'#include "broken{number}.cuh"\n' + source.replace("memlift::", f"broken{number}::")
        for file, text in ((before, kernels[case.kernel]), (after, source)):
            file.append(f"// {case.name}\n" + re.sub(rf"\b{case.kernel}(?=[(<_])", f"case{number}", text))
    (folder / "original.cu").write_text("\n".join(before))
    (folder / "mutants.cu").write_text("\n".join(after))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survivors", type=Path, default=INPUTS / "survivors.txt")
    parser.add_argument("--kernel", help="only the mutants of this kernel")
    parser.add_argument("--infer", action="store_true", help="take the launch lines out, so that launches are inferred")
    parser.add_argument("--verbose", action="store_true", help="print how each mutant was caught")
    parser.add_argument(
        "--memlift", default=str(ROOT / "build/bin/memlift"), help="an absolute path, or a name on PATH"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "build/mutants", help="where the files are kept")
    options = parser.parse_args()
    if not shutil.which(options.memlift):
        parser.error(f"{options.memlift} is not a program; run ./dev build, or give --memlift")
    original = (INPUTS / "edits.cu").read_text()
    if options.infer:
        original = re.sub(r"// memlift-launch:.*\n", "", original)
    names = [name for name in split(original)[1] if options.kernel in (None, name)]
    if not names:
        parser.error(f"edits.cu has no kernel '{options.kernel}'")
    harmless = {name for name in read_survivors(options.survivors) if options.kernel in (None, name.split(":")[0])}

    folder = options.output
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "memlift.cuh").unlink(missing_ok=True)
    (folder / "edits.cu").write_text(original)
    fix = ["fix", "edits.cu", "--eager", "--simplest", "--no-verify", "--stages=3", "--arch=sm_80"]
    fix.append("--rules=pipeline,async-copy")
    knobs = re.findall(r"// knob: (\S+).*?__global__ void (\w+)", original, re.DOTALL)
    runs = [[f"--set={knob}", f"--kernel={kernel}"] for knob, kernel in knobs] + [[]]
    fixed = [memlift(options.memlift, folder, *fix, *flags) for flags in runs]
    if left := set(names) - {each["kernel"] for run in fixed for each in run["kernels"] if not each["withheld"]}:
        sys.exit(f"not rewritten: {sorted(left)} {[run['errors'] for run in fixed]}")
    rewritten = (folder / "edits.cu").read_text()
    kernels = split(rewritten)[1]
    header = (folder / "memlift.cuh").read_text()
    broken = [each for each in mutants(kernels, header) if each.kernel in names]
    # These show that a `wrong` comes from the mutation, not from the rewrite or from how the file is put together.
    controls = [Mutant(name, "unchanged", kernels[name], header) for name in names]
    cases = controls + broken

    write_pair(folder, original, rewritten, cases)
    # One target has cp.async, and the other takes the header's plain fallbacks.
    report = memlift(
        options.memlift, folder, "verify", "original.cu", "--against=mutants.cu", "--", *gencode("75", "80")
    )
    if report["errors"]:
        sys.exit(f"{folder}: {report['errors']}")
    checks = {each["kernel"]: each for each in report["kernels"]}
    problems = [
        f"{name}: is listed as a survivor, but there is no such mutant" for name in harmless - {m.name for m in broken}
    ]
    verdicts: Counter[str] = Counter()
    for number, case in enumerate(cases):
        check = checks[f"case{number}"]
        expected = "same" if case in controls or case.name in harmless else "wrong"
        verdicts[check["verdict"]] += case not in controls
        if options.verbose:
            print(f"{case.name}: {check['verdict']}: {check['reason']}")
        if check["verdict"] != expected:
            problems.append(f"{case.name}: is {check['verdict']}, not {expected} (case{number}: {check['reason']})")
    print(f"{len(broken)} mutants of {len(names)} kernels: {verdicts['wrong']} caught, {verdicts['same']} survived")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
