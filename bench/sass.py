"""Compares the machine code of each hand-written kernel with that of memlift's nearest variant. It needs no GPU."""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from suite import (
    HANDWRITTEN,
    MANUAL,
    ROOT,
    Case,
    Json,
    copy_examples,
    fail,
    markdown,
    memlift,
    output,
    read_cases,
    replace_section,
)

ARCH = "sm_90"


def tile_loop(source: Path, kernel: str, cubin: Path) -> list[str]:
    """The instructions of the longest loop that waits for copies, or of the whole kernel if it has none."""
    output("nvcc", f"-arch={ARCH}", "-cubin", source, "-o", cubin)
    functions = output("cuobjdump", "-sass", cubin).split("Function : ")
    (listing,) = (each for each in functions if each.startswith(f"_Z{len(kernel)}{kernel}"))
    code = {int(address, 16): text for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?) ?;", listing)}
    # Paths for diverged warps follow the last exit, and jump back without being loops.
    end = max(address for address, text in code.items() if "EXIT" in text)
    loops = [
        [text for address, text in code.items() if int(branch[1], 16) <= address <= last]
        for last, instruction in code.items()
        if last < end and (branch := re.search(r"\bBRA\b.*0x([0-9a-f]+)$", instruction))
    ]
    return max((loop for loop in loops if count(loop, "DEPBAR.LE")), key=len, default=list(code.values()))


def count(code: list[str], opcode: str) -> int:
    return sum(bool(re.search(rf"\b{opcode}\b", text)) for text in code)


def describe(loop: list[str], tiles: int, resources: Json) -> list[str]:
    # nvcc may have unrolled the loop, and each repetition has one wait.
    stages = max(count(loop, "DEPBAR.LE"), 1)
    opcodes = [found[0] for text in loop if (found := re.search(r"LDGSTS\S*", text))]
    widths = Counter(16 if ".128" in each else 8 if ".64" in each else 4 for each in opcodes)
    copies = ", ".join(f"{widths[width] / stages:g} × {width} B" for width in sorted(widths, reverse=True))
    return [
        copies or "none",
        f"{count(loop, 'BAR') / stages / tiles:g}",
        *(str(resources[field]) for field in ("registers", "localBytes", "sharedBytes", "residentBlocks")),
    ]


def checked(report: Json, case: Case, version: str) -> Json:
    """The resources of a version, which has to be the same as the plain kernel."""
    rows = [row for row in report["kernels"] if row["verdict"] == "same"]
    if not rows:
        fail(f"the {version} {case.kernel} is not the same: {[row['reason'] for row in report['kernels']]}")
    resources: Json = rows[0]["after"]
    return resources


def compare(case: Case, copy: Path) -> list[list[str]]:
    twin, cubin, only = copy / HANDWRITTEN / case.file, copy / "kernel.cubin", f"--kernel={case.kernel}"
    nearest = re.search(rf"^// nearest variant: {case.kernel}\b(.*)", twin.read_text(), re.M)
    if not nearest:
        fail(f"{HANDWRITTEN}/{case.file} needs a line such as '// nearest variant: {case.kernel} stages=2 tiles=4'")
    settings, _, refused = (part.split() for part in nearest[1].partition("; by hand"))
    design = dict(setting.split("=") for setting in settings + refused)
    by_hand = checked(memlift(copy, ARCH, "verify", case.file, only, "--against", twin), case, "hand-written")
    # Before `fix`, which may edit the prototypes that the twin includes.
    theirs = describe(tile_loop(twin, case.kernel, cubin), int(design.get("tiles", 1)), by_hand)

    pinned = ["sites=predicted", *settings]
    report = memlift(copy, ARCH, "fix", case.file, only, "--eager", *(f"--set={each}" for each in pinned))
    rewritten = checked(report, case, "rewritten")
    sites = [finding for finding in report["findings"] if finding["status"] == "fixable"]
    rules = dict.fromkeys(site["rule"].removeprefix("memlift-") for site in sites)
    # A rule passes over a setting that it cannot follow, so the table shows what it took.
    taken = {knob: value for site in sites for knob, value in site["knobs"].items() if f"{knob}={value}" in settings}
    variant = " ".join([", ".join(rules), *(f"`{knob}={value}`" for knob, value in taken.items())])
    ours = describe(tile_loop(copy / case.file, case.kernel, cubin), int(taken.get("tiles", 1)), rewritten)
    return [[case.kernel, variant, *ours], ["", "hand-written", *theirs]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    options = parser.parse_args()
    rows = ["kernel|version|async copies|barriers an iteration|registers|local bytes|shared bytes|blocks".split("|")]
    for case in read_cases(ROOT / "examples", options.kernels):
        with tempfile.TemporaryDirectory() as scratch:
            rows += compare(case, copy_examples(ROOT / "examples", Path(scratch, "examples")))
    print(markdown(rows), end="")
    if options.write:
        replace_section(MANUAL, "sass", markdown(rows))


if __name__ == "__main__":
    main()
