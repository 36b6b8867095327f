"""Sets what `fix` writes for each kernel with no tile beside its hand-written twin, in the executor's counts.

It needs no GPU. The counts are of the small launch in the kernel's own file, and are no times.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from suite import (
    HANDWRITTEN,
    MANUAL,
    STREAMS,
    Case,
    Json,
    copy_examples,
    fail,
    markdown,
    memlift,
    read_cases,
    replace_section,
)

ARCH = "sm_90"
TARGET = 1.1


def counts(report: Json, case: Case, version: str) -> list[tuple[int, int]]:
    """The sectors, round trips and instructions of the plain kernel and of a version, which has to be the same."""
    (row,) = report["kernels"]
    if row["verdict"] != "same":
        fail(f"the {version} {case.kernel} is {row['verdict']}: {row['reason']}")
    traffic = row["traffic"]
    pairs = [(traffic["before"][each], traffic["after"][each]) for each in ("sectors", "roundTrips")]
    return [*pairs, (traffic["instructions"]["before"], traffic["instructions"]["after"])]


def compare(case: Case) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = copy_examples(STREAMS, Path(scratch, "streams"))
        twin = memlift(copy, ARCH, "verify", case.file, "--no-infer", "--against", f"{HANDWRITTEN}/{case.file}")
        report = memlift(copy, ARCH, "fix", case.file, "--device=cpu")
    theirs = counts(twin, case, "hand-written")
    rules, ours = "none", [(plain, plain) for plain, _ in theirs]
    if any(not row["withheld"] or row["verdict"] != "same" for row in report["kernels"]):
        rules = ", ".join(each.removeprefix("memlift-") for each in report["kernels"][0]["rules"])
        ours = counts(report, case, "rewritten")
        if report["kernels"][0]["traffic"]["launch"] != twin["kernels"][0]["traffic"]["launch"]:
            fail(f"the launch line in {case.file} is too short to run the rewrite of {case.kernel}")
    cells, ratios = [], []
    for (plain, fixed), (_, by_hand) in zip(ours, theirs, strict=True):
        ratios.append(fixed / by_hand)
        cells.append(f"{plain} → {fixed} / {by_hand}" + f" (**{ratios[-1]:.2f}×**)" * (ratios[-1] > TARGET))
    return [case.kernel, rules, *cells, "yes" if max(ratios) <= TARGET else "**no**"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("--jobs", type=int, default=1, help="kernels at once (default: %(default)s)")
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    options = parser.parse_args()
    cases = {case.kernel: case for case in read_cases(STREAMS, options.kernels)}
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        rows = list(pool.map(compare, cases.values()))
    table = markdown([["kernel", "rules", "sectors", "round trips", "instructions", "within 10%"], *rows])
    print(table, end="")
    if options.write:
        replace_section(MANUAL, "traffic", table)


if __name__ == "__main__":
    main()
