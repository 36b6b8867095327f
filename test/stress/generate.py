#!/usr/bin/env python3
"""Generates kernels, has memlift rewrite them unchecked, judges the rewrites in two builds, and prints tables.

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

from copies import COPY_HAZARDS, draw_copies
from judge import FAILURES, AnyKernel, Batch, Outcome, Programs, launches, source
from kernels import Kernel, with_preamble
from launches import LAUNCH_HAZARDS, draw_launches
from loops import LOOP_HAZARDS, draw_loops
from rows import OPERATIONS, ROW_FORMS, ROW_HAZARDS, RowKernel, draw_rows
from shapes import HAZARDS, draw
from stream_shapes import STREAM_HAZARDS, STREAM_OPERATIONS
from streams import StreamKernel, draw_stream_kernel
from tile_twists import FORMS
from twists import TWISTS, draw_twisted

ROOT = Path(__file__).resolve().parents[2]
KINDS = ("tile loops", "one-shot fills", *OPERATIONS, *STREAM_OPERATIONS)
ALL_HAZARDS = (*HAZARDS, *ROW_HAZARDS, *COPY_HAZARDS, *LOOP_HAZARDS, *LAUNCH_HAZARDS, *STREAM_HAZARDS)


@dataclass(frozen=True)
class Family:
    draw: Callable[[int, int], AnyKernel]
    rules: str
    # Batches take turns, so that every stage count and both the newest and the fallback code are checked,
    # and so are the variants that the cost model chooses.
    # Each is the build's targets, and memlift's options.
    turns: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]
    # The rule that a kernel is written for.
    rule_for: Callable[[Any], str]
    admits: Callable[[Any], bool] = lambda _: True
    # Whether the judge adds inferred launches to the generator's.
    infers: bool = True


def tile_kernel(seed: int, number: int) -> Kernel:
    return Kernel(*draw_twisted(draw, FORMS, seed, number))


def tile_rule(kernel: Any) -> str:
    return "memlift-async-copy" if kernel.shape.one_shot else "memlift-pipeline"


def row_kernel(seed: int, number: int) -> RowKernel:
    return RowKernel(*draw_twisted(draw_rows, ROW_FORMS, seed, number))


def stream_rule(kernel: Any) -> str:
    rules = {"accumulate": "sink-store", "all pairs": "stage", "row again": "stage", "transpose": "coalesce"}
    return "memlift-" + (rules | {"fields": "vectorize"}).get(kernel.shape.operation, "run-ahead")


# Most of a kernel's time goes to compiling its unrolled batches.
SHORT_BATCHES = ("--set=run-ahead.batch=4", "--set=vectorize.batch=4", "--set=coalesce.trips=16")

FAMILIES = {
    "tiles": Family(
        tile_kernel,
        "pipeline,async-copy,pad-tile",
        (
            (("80",), ()),
            (("90",), ()),
            (("80",), ("--simplest", "--stages=4")),
            (("86",), ("--simplest",)),
            (("75", "80"), ("--stages=2",)),
            (("80", "90a", "120"), ()),
        ),
        tile_rule,
    ),
    "forms": Family(
        tile_kernel,
        "pipeline,async-copy,pad-tile",
        tuple(
            (("80",), ("--simplest", "--set=copies=unrolled", "--set=halo=wide", "--set=indices=early", stages))
            for stages in ("--stages=2", "--stages=3")
        ),
        tile_rule,
    ),
    "copies": Family(
        draw_copies,
        "pipeline,async-copy",
        ((("90",), ("--simplest",)), (("75", "80"), ("--simplest", "--stages=3"))),
        tile_rule,
    ),
    # A piece that is asked for is taken without a conflict, so that the moves meet swizzled tiles of every shape.
    "swizzles": Family(
        tile_kernel,
        "swizzle-tile,pipeline,async-copy",
        (
            (("90",), ("--set=swizzle=16",)),
            (("80",), ("--simplest", "--set=swizzle=4", "--stages=3")),
            (("75", "80"), ("--simplest", "--set=swizzle=16", "--set=copies=unrolled", "--set=indices=early")),
        ),
        lambda _: "memlift-swizzle-tile",
    ),
    "launches": Family(
        draw_launches,
        "pipeline",
        (
            (("90",), ("--simplest", "--stages=3")),
            (("75", "80"), ("--simplest",)),
            (("80",), ("--set=staging=async",)),
        ),
        tile_rule,
    ),
    "loops": Family(
        draw_loops,
        "pipeline",
        ((("90",), ()), (("75", "80"), ("--simplest", "--stages=3"))),
        tile_rule,
    ),
    "rows": Family(
        row_kernel,
        "bulk-load,bulk-store",
        ((("90",), ()), (("75", "90"), ())),
        lambda kernel: "memlift-bulk-load" if kernel.loads else "memlift-bulk-store",
    ),
    "row-pipelines": Family(
        row_kernel,
        "pipeline",
        tuple((("90",), ("--set=loader=bulk", f"--stages={stages}")) for stages in (3, 2, 4)),
        lambda _: "memlift-pipeline",
        lambda kernel: kernel.loads and not kernel.shape.one_shot,
    ),
    # With all five rules the first takes most loops, so each of the others also gets files of its own.
    "streams": Family(
        draw_stream_kernel,
        "run-ahead,sink-store,vectorize,coalesce,stage",
        (
            (("90",), ("--simplest", *SHORT_BATCHES)),
            (("90",), ()),
            (("80",), ("--simplest", "--rules=run-ahead,sink-store", "--set=run-ahead.batch=4")),
            (("90",), ("--simplest", "--rules=vectorize,stage,sink-store", "--set=vectorize.batch=4")),
            (("75",), ("--simplest", *SHORT_BATCHES)),
        ),
        stream_rule,
        infers=False,
    ),
}


def kind_of(kernel: AnyKernel) -> str:
    if isinstance(kernel, RowKernel | StreamKernel):
        return kernel.shape.operation
    return "one-shot fills" if kernel.shape.one_shot else "tile loops"


def hazard_of(kernel: AnyKernel) -> str:
    return kernel.twist.kind if kernel.twist.harmful else kernel.shape.hazard


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def share(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})"


def print_table(outcomes: list[Outcome]) -> None:
    safe = [each for each in outcomes if not hazard_of(each.kernel)]
    hazards = (*ALL_HAZARDS, *TWISTS)
    groups = {
        "no hazard": safe,
        **{f"- {kind}": [each for each in safe if kind_of(each.kernel) == kind] for kind in KINDS},
        "- with no twist": [each for each in safe if not each.kernel.twist.kind],
        **{f"- with {kind}": [each for each in safe if each.kernel.twist.kind == kind] for kind in TWISTS},
        **{hazard: [each for each in outcomes if hazard_of(each.kernel) == hazard] for hazard in hazards},
        "all": outcomes,
    }
    print("| kind | kernels | rewritten and `same` | of those, pipelined | `unchecked` | left alone | failed |")
    print("|---|---|---|---|---|---|---|")
    for kind, members in groups.items():
        if members:
            count = Counter(each.result for each in members)
            same, failed = share(count["same"], len(members)), sum(count[each] for each in FAILURES)
            pipelined = sum(each.pipelined and each.result == "same" for each in members)
            print_row(kind, len(members), same, pipelined, count["unchecked"], count["left"], failed)


def print_changed_builds(outcomes: list[Outcome]) -> None:
    changed = [each for each in outcomes if each.later]
    if changed:
        print("\n| in the changed build | rewrites | `same` | stopped by the assertion | original invalid | others |")
        print("|---|---|---|---|---|---|")
    for kind in TWISTS:
        if count := Counter(each.later for each in changed if each.kernel.twist.kind == kind):
            total, same, asserted, invalid = count.total(), count["same"], count["asserted"], count["invalid"]
            print_row(kind, total, share(same, total), asserted, invalid, total - same - asserted - invalid)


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
    parser.add_argument("--hazard", choices=["any", "none", *ALL_HAZARDS], help="only kernels with this hazard")
    parser.add_argument("--twist", choices=["any", "none", *TWISTS], help="only kernels with this twist")
    parser.add_argument(
        "--unsafe", action="store_true", help="pass it to memlift, so that some aliased outputs go wrong"
    )
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="gpu checks on both")
    parser.add_argument("--batch", type=int, default=50, help="kernels in one file (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=2, help="files at once (default: %(default)s)")
    parser.add_argument("--require", type=int, default=70, metavar="PERCENT", help="of hazard-free kernels `same`")
    parser.add_argument("--show", type=int, metavar="NUMBER", help="only print this kernel, as a file of its own")
    parser.add_argument(
        "--memlift", default=str(ROOT / "build/bin/memlift"), help="an absolute path, or a name on PATH"
    )
    parser.add_argument("--rewriter", help="another memlift, to make the rewrites that --memlift judges")
    parser.add_argument("--output", type=Path, default=ROOT / "build/stress", help="where each batch's files are kept")
    options = parser.parse_args()
    family = FAMILIES[options.family]
    if options.show is not None:
        kernel = family.draw(options.seed, options.show)
        print(with_preamble(source(kernel) + launches(kernel)), end="")
        return
    if min(options.count, options.batch, options.jobs) < 1:
        parser.error("--count, --batch and --jobs have to be at least 1")
    programs = Programs(options.rewriter or options.memlift, options.memlift, options.device, family.infers)
    for program in (programs.judge, programs.rewriter, "nvcc"):
        if not shutil.which(program):
            parser.error(f"{program} is not a program; run ./dev build, and put nvcc on PATH")

    def is_wanted(kernel: AnyKernel) -> bool:
        def matches(wanted: str | None, own: str) -> bool:
            return wanted in (None, own, "any" if own else "none")

        hazard, twist = kernel.shape.hazard, kernel.twist.kind
        return family.admits(kernel) and matches(options.hazard, hazard) and matches(options.twist, twist)

    drawn = (family.draw(options.seed, number) for number in itertools.count())
    if not any(is_wanted(family.draw(options.seed, number)) for number in range(2000)):
        parser.error(f"no kernel of the family '{options.family}' has that hazard and twist")
    kernels = list(itertools.islice(filter(is_wanted, drawn), options.count))
    batches = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for start, (targets, own) in zip(range(0, options.count, options.batch), itertools.cycle(family.turns)):
            own_rules = next((each.removeprefix("--rules=") for each in own if "--rules=" in each), family.rules)
            flags = [f"--rules={options.rules or own_rules}", *(each for each in own if "--rules=" not in each)]
            batch = Batch(programs, options.output, targets, flags + ["--unsafe"] * options.unsafe, family.rule_for)
            batches.append(pool.submit(batch.run, kernels[start : start + options.batch]))
    outcomes = [each for batch in batches for each in batch.result()]

    print_table(outcomes)
    print_changed_builds(outcomes)
    safe = [each for each in outcomes if not hazard_of(each.kernel)]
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
