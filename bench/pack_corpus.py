"""Writes the suite that times the cost model's corpus: for each kernel, what `fix` writes and the first variants.

It takes only the kernels that model/timings.tsv has, so those that are held out of the fit stay so.
Exit codes: 0 no version is wrong, 1 one is, 2 an error.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from suite import FIXED, ROOT, Json, fail
from versions import bundle_versions, report_verdicts, write_suite

sys.path.append(str(ROOT / "bench/model"))
import timings  # noqa: E402


def bundle(rows: list[timings.Row], options: argparse.Namespace) -> Json | None:
    """Each kernel has a folder of its own, since `fix` writes a memlift.cuh with the parts that it needs."""
    row = rows[0]
    with tempfile.TemporaryDirectory() as scratch:
        source, file = Path(scratch), f"{row.kernel}.cu"
        # A second source with the kernel would have a say in its variants.
        timings.write_corpus([row], source).unlink()
        (source / FIXED).mkdir()
        shutil.copy(source / file, source / FIXED)
        # Under --eager every kernel has store hints, which would crowd out any other variants.
        only_hints = all(re.fullmatch(r"none|(store-hint@\S+ ?)+", each.rewrites) for each in rows)
        flags = [f"--max-variants={options.max_variants}", *["--eager"] * only_hints]
        plan = bundle_versions(source, file, options.arch, options.folder / row.kernel, [], flags).get(row.kernel)
    if plan:
        report_verdicts(row.kernel, plan["variants"])
    else:
        print(f"{row.kernel}: there is nothing to time", flush=True)
        shutil.rmtree(options.folder / row.kernel, ignore_errors=True)
    return plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("-o", dest="folder", type=Path, required=True, help="a new folder")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--max-variants", type=int, default=4, help="for each kernel, besides what `fix` writes")
    options = parser.parse_args()
    rows: dict[str, list[timings.Row]] = {}
    for row in timings.read_rows():
        if row.suite == "corpus":
            rows.setdefault(row.kernel, []).append(row)
    if unknown := set(options.kernels) - rows.keys():
        fail(f"{timings.TABLE} has no kernel {', '.join(sorted(unknown))} in its corpus")
    if options.folder.exists():
        fail(f"{options.folder} exists; remove it or name another folder")
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True)

    # The families take turns, so a run that is cut short has some of each.
    kernels = sorted(set(options.kernels) or rows.keys(), key=lambda name: name.rsplit("_", 1)[::-1])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        plans = dict(zip(kernels, pool.map(lambda name: bundle(rows[name], options), kernels), strict=True))
    bundled = {name: plan for name, plan in plans.items() if plan}
    write_suite(options.folder, options.arch, {"kernels": bundled}, {name: name for name in bundled})
    sys.exit(any(each["verdict"] == "wrong" for plan in bundled.values() for each in plan["variants"]))


if __name__ == "__main__":
    main()
