"""The benchmark's kernels, as examples/benchmark.h lists them, and what its scripts share."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent.parent
MANUAL = ROOT / "docs/benchmarks.md"
STREAMS = ROOT / "examples/streams"
HANDWRITTEN, FIXED = "handwritten", "fixed"
Json = dict[str, Any]

AMOUNT = r"\d+(?:(?:\*| \+ )\d+)*"
WORK = re.compile(rf"// work: (fp32|fp16) ({AMOUNT}), bytes ({AMOUNT})(?:, cublas ([sh]gemm \d+ \d+ \d+))?")


@dataclass
class Case:
    kernel: str
    file: str
    launch: str
    unit: str
    operations: int
    traffic: int
    cublas: str | None


def fail(message: str) -> NoReturn:
    print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr)
    sys.exit(2)


def amount(text: str) -> int:
    return sum(math.prod(map(int, term.split("*"))) for term in text.split("+"))


def read_cases(examples: Path, kernels: list[str]) -> list[Case]:
    """The named kernels, or all if none is named."""
    listing = examples / "benchmark.h"
    cases = []
    for launch, kernel, below in re.findall(r"^// memlift-launch: ((\w+)<.*)\n(.*)", listing.read_text(), re.M):
        work = WORK.fullmatch(below)
        if not work:
            fail(
                f"{listing}: the launch of {kernel} needs a line such as '// work: fp32 2*8*8, bytes 4*8 + 4' under it"
            )
        files = [each.name for each in examples.glob("*.cu") if re.search(rf"\b{kernel}<", each.read_text())]
        if len(files) != 1 or not (examples / HANDWRITTEN / files[0]).exists():
            fail(f"{kernel} must be launched in one file of {examples}, which has a twin in {HANDWRITTEN}/")
        cases.append(Case(kernel, files[0], launch, work[1], amount(work[2]), amount(work[3]), work[4]))
    if unknown := set(kernels) - {case.kernel for case in cases}:
        fail(f"{listing} has no kernel {', '.join(sorted(unknown))}")
    return [case for case in cases if not kernels or case.kernel in kernels]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def find_memlift() -> Path:
    program = shutil.which("memlift", path=f"{os.environ['PATH']}:{ROOT}/build/bin")
    return Path(program).resolve() if program else fail("memlift is neither on PATH nor in build/bin; run ./dev build")


def copy_examples(examples: Path, copy: Path) -> Path:
    """Twins with a launch of their own include memlift.cuh. In their folder, no rewrite takes it for its own."""
    shutil.copytree(examples, copy, ignore=shutil.ignore_patterns("build"))
    with tempfile.TemporaryDirectory() as scratch:
        output(find_memlift(), "init", scratch)
        shutil.copy(Path(scratch, "memlift.cuh"), copy / HANDWRITTEN)
    return copy


def memlift(folder: Path, arch: str, *arguments: str | Path) -> Json:
    """The report of a command, whatever its verdicts. An error ends the script."""
    command = [find_memlift(), *arguments, "--no-cache", "--format=json", "--", f"-arch={arch}"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1, 3):
        causes = [error["message"] for error in json.loads(done.stdout or "{}").get("errors", [])]
        fail("\n".join([f"memlift {' '.join(map(str, arguments))} failed", *causes]))
    report: Json = json.loads(done.stdout)
    return report


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def replace_section(page: Path, name: str, text: str) -> None:
    """Puts the text between the page's <!-- NAME --> and <!-- /NAME -->."""
    before, start, rest = page.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition(f"<!-- /{name} -->\n")
    if not end:
        fail(f"{page} has no lines <!-- {name} --> and <!-- /{name} --> to write between")
    page.write_text(before + start + text + end + after)
