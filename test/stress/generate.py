#!/usr/bin/env python3
"""Generates kernels, has `memlift fix --eager` rewrite and check them, and prints a table of what became of them.

Fails on a wrong rewrite, one that does not compile, a crash, a hang, or an original that does not run clean.
"""

import argparse
import itertools
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from command import OLD_AND_NEW, Crash, memlift
from kernels import PREAMBLE, Kernel
from rows import OPERATIONS, ROW_HAZARDS, RowKernel, draw_rows
from shapes import HAZARDS, draw

ROOT = Path(__file__).resolve().parents[2]
FAILURES = ("wrong", "error", "crash", "bad original")
KINDS = ("tile loops", "one-shot fills", *OPERATIONS)
ALL_HAZARDS = (*HAZARDS, *ROW_HAZARDS)


AnyKernel = Kernel | RowKernel


@dataclass(frozen=True)
class Family:
    draw: Callable[[int, int], AnyKernel]
    rules: str
    # Batches take turns, so that every stage count and both the newest and the fallback code are checked.
    settings: tuple[tuple[str, ...], ...]
    # The rule that a kernel is written for.
    rule_for: Callable[[Any], str]
    admits: Callable[[Any], bool] = lambda _: True


FAMILIES = {
    "tiles": Family(
        lambda seed, number: Kernel(draw(seed, number)),
        "pipeline,async-copy,pad-tile",
        (
            ("--arch=sm_80",),
            ("--arch=sm_90", "--stages=2"),
            ("--arch=sm_80", "--stages=4"),
            ("--arch=sm_86", "--stages=2"),
            OLD_AND_NEW,
        ),
        lambda kernel: "memlift-async-copy" if kernel.shape.one_shot else "memlift-pipeline",
    ),
    "rows": Family(
        lambda seed, number: RowKernel(draw_rows(seed, number)),
        "bulk-load,bulk-store",
        (("--arch=sm_90",), ("--", "-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_90,code=sm_90")),
        lambda kernel: "memlift-bulk-load" if kernel.loads else "memlift-bulk-store",
    ),
    "row-pipelines": Family(
        lambda seed, number: RowKernel(draw_rows(seed, number)),
        "pipeline",
        tuple(("--arch=sm_90", "--set", "loader=bulk", f"--stages={stages}") for stages in (3, 2, 4)),
        lambda _: "memlift-pipeline",
        lambda kernel: kernel.loads and not kernel.shape.one_shot,
    ),
}


@dataclass
class Outcome:
    kernel: AnyKernel
    result: str
    reason: str = ""
    pipelined: bool = False


def judge(kernel: AnyKernel, rule: str, report: dict[str, Any]) -> Outcome:
    def own(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [each for each in entries if re.search(rf"\b{kernel.name}\b", each["kernel"])]

    checks, findings = own(report["kernels"]), own(report["findings"])
    for check in checks:
        if check["verdict"] == "wrong":
            return Outcome(kernel, "wrong", check["reason"])
    for error in report["errors"]:
        named = re.findall(r"\bkernel\d+", error["message"])
        if kernel.name in named or not named:
            return Outcome(kernel, "error", error["message"])
    for check in checks:
        if check["withheld"]:
            return Outcome(kernel, "left", check["reason"])
        if missing := [line for line in kernel.launch_lines() if line not in check["launchLines"]]:
            return Outcome(kernel, "bad original", f"{missing[0]} did not count: {check['reason']} {check['notes']}")
        if check["verdict"] != "same":
            return Outcome(kernel, "unchecked", check["reason"])
    refusal = next((each["reason"] for each in sorted(findings, key=lambda each: each["rule"] != rule)), "no finding")
    pipelined = any("memlift-pipeline" in check["rules"] for check in checks)
    return Outcome(kernel, "same" if checks else "left", refusal, pipelined)


def run_batch(options: argparse.Namespace, kernels: list[AnyKernel], settings: tuple[str, ...]) -> list[Outcome]:
    family = FAMILIES[options.family]
    folder = options.output / f"{kernels[0].shape.number}-{kernels[-1].shape.number}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in ("original.cu", "rewritten.cu"):
        (folder / name).write_text("\n".join([PREAMBLE, *(kernel.text() for kernel in kernels)]))
    try:
        flags = [
            "--eager",
            "--missed",
            f"--rules={options.rules or family.rules}",
            *["--unsafe"] * options.unsafe,
            *settings,
        ]
        report = memlift(options.memlift, folder, "fix", "rewritten.cu", *flags, device=options.device)
        outcomes = [judge(kernel, family.rule_for(kernel), report) for kernel in kernels]
    except Crash as crash:
        outcomes = [Outcome(kernel, "crash", str(crash)) for kernel in kernels]
    if len(kernels) > 1 and all(each.result in ("crash", "error") for each in outcomes):
        # One kernel can take a whole file down. Halving finds it, and still counts the others.
        half = len(kernels) // 2
        parts = run_batch(options, kernels[:half], settings) + run_batch(options, kernels[half:], settings)
        return parts if any(each.result in FAILURES for each in parts) else outcomes
    for each in outcomes:
        if each.result in FAILURES:
            print(f"{folder}: {each.kernel.name}: {each.result}: {each.reason}", flush=True)
    return outcomes


def kind_of(kernel: AnyKernel) -> str:
    if isinstance(kernel, RowKernel):
        return kernel.shape.operation
    return "one-shot fills" if kernel.shape.one_shot else "tile loops"


def print_table(outcomes: list[Outcome]) -> None:
    safe = [each for each in outcomes if not each.kernel.shape.hazard]
    groups = {
        "no hazard": safe,
        **{f"- {kind}": [each for each in safe if kind_of(each.kernel) == kind] for kind in KINDS},
        **{hazard: [each for each in outcomes if each.kernel.shape.hazard == hazard] for hazard in ALL_HAZARDS},
        "all": outcomes,
    }
    print("| kind | kernels | rewritten and `same` | of those, pipelined | `unchecked` | left alone | failed |")
    print("|---|---|---|---|---|---|---|")
    for kind, members in groups.items():
        if members:
            count = Counter(each.result for each in members)
            same = f"{count['same']} ({count['same'] / len(members):.1%})"
            pipelined, failed = sum(each.pipelined for each in members), sum(count[each] for each in FAILURES)
            cells = (kind, len(members), same, pipelined, count["unchecked"], count["left"], failed)
            print("|", " | ".join(map(str, cells)), "|")


def print_reasons(title: str, outcomes: list[Outcome]) -> None:
    numbers: dict[str, list[int]] = {}
    for each in outcomes:
        numbers.setdefault(re.sub(r"'[^']*'", "'…'", each.reason), []).append(each.kernel.shape.number)
    if numbers:
        print(f"\n{title}:")
    for reason, kernels in sorted(numbers.items(), key=lambda item: -len(item[1]))[:12]:
        print(f"{len(kernels):5}  {reason} (such as {', '.join(map(str, kernels[:3]))})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many kernels (default: %(default)s)")
    parser.add_argument("--family", choices=FAMILIES, default="tiles", help="of kernels (default: %(default)s)")
    parser.add_argument("--rules", help="in place of the family's own, such as prefetch")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hazard", choices=["any", *ALL_HAZARDS], help="only kernels with this hazard")
    parser.add_argument("--unsafe", action="store_true", help="pass it to memlift, so that aliased outputs go wrong")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="gpu checks on both")
    parser.add_argument("--batch", type=int, default=50, help="kernels in one file (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=2, help="files at once (default: %(default)s)")
    parser.add_argument("--require", type=int, default=70, metavar="PERCENT", help="of hazard-free kernels `same`")
    parser.add_argument("--show", type=int, metavar="NUMBER", help="only print this kernel, as a file of its own")
    parser.add_argument(
        "--memlift", default=str(ROOT / "build/bin/memlift"), help="an absolute path, or a name on PATH"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "build/stress", help="where each batch's files are kept")
    options = parser.parse_args()
    family = FAMILIES[options.family]
    if options.show is not None:
        print(PREAMBLE, family.draw(options.seed, options.show).text(), sep="\n", end="")
        return
    if min(options.count, options.batch, options.jobs) < 1:
        parser.error("--count, --batch and --jobs have to be at least 1")
    if not shutil.which(options.memlift):
        parser.error(f"{options.memlift} is not a program; run ./dev build, or give --memlift")

    def is_wanted(kernel: AnyKernel) -> bool:
        hazard = kernel.shape.hazard
        return family.admits(kernel) and (not options.hazard or bool(hazard) and options.hazard in ("any", hazard))

    drawn = (family.draw(options.seed, number) for number in itertools.count())
    if not any(is_wanted(family.draw(options.seed, number)) for number in range(2000)):
        parser.error(f"no kernel of the family '{options.family}' has the hazard '{options.hazard}'")
    kernels = list(itertools.islice(filter(is_wanted, drawn), options.count))
    turns = zip(range(0, options.count, options.batch), itertools.cycle(family.settings))
    with ThreadPoolExecutor(options.jobs) as pool:
        batches = [
            pool.submit(run_batch, options, kernels[start : start + options.batch], settings)
            for start, settings in turns
        ]
    outcomes = [each for batch in batches for each in batch.result()]

    print_table(outcomes)
    safe = [each for each in outcomes if not each.kernel.shape.hazard]
    print_reasons("No hazard, but left alone", [each for each in safe if each.result == "left"])
    loops = [each for each in safe if each.result == "same" and family.rule_for(each.kernel) == "memlift-pipeline"]
    print_reasons("No hazard, and rewritten but not pipelined", [each for each in loops if not each.pipelined])
    print_reasons("Unchecked", [each for each in outcomes if each.result == "unchecked"])
    if failed := Counter(each.result for each in outcomes if each.result in FAILURES):
        sys.exit(f"failed: {dict(failed)}")
    if 100 * sum(each.result == "same" for each in safe) < options.require * len(safe):
        sys.exit(f"fewer than {options.require}% of the kernels with no hazard are rewritten and same")


if __name__ == "__main__":
    main()
