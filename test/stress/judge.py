"""Has a file of kernels rewritten with the check off, and compares the versions in that build and in a changed one."""

import bisect
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from command import HANG_SECONDS, Crash, gencode, memlift
from copies import CopyKernel
from kernels import Kernel, with_preamble
from launches import LaunchKernel
from loops import LoopKernel
from rows import RowKernel
from streams import StreamKernel

AnyKernel = Kernel | RowKernel | CopyKernel | LaunchKernel | LoopKernel | StreamKernel

FAILURES = ("wrong", "error", "crash", "bad original")
ASSERTION = "memlift's rewrite rests on this"
TITLE = r"// Kernel \d+,"
# It has macros that no other target has, and the instructions of every rule.
CHANGED_TARGET = "90a"


@dataclass(frozen=True)
class Programs:
    rewriter: str
    judge: str
    device: str
    infers: bool = True


@dataclass
class Outcome:
    kernel: AnyKernel
    result: str
    reason: str = ""
    pipelined: bool = False
    # What became of the rewrite in the changed build, if it got that far.
    later: str = ""


@dataclass(frozen=True)
class Pair:
    """One kernel's part of the two files."""

    kernel: AnyKernel
    original: str
    rewritten: str


def source(kernel: AnyKernel) -> str:
    """What the rewriter sees. Its first line tells where it starts in the rewritten file."""
    twist, settings = kernel.twist, kernel.settings
    title = f"// Kernel {kernel.shape.number}, with {twist.describe() if twist.kind else 'no twist'}."
    code = settings.spell("\n".join([*twist.definitions(), *kernel.code()]))
    return "\n".join([title, f"namespace n{kernel.shape.number} {{", *settings.definitions(), code, "}", ""])


def launches(kernel: AnyKernel, changed: bool = False) -> str:
    return "".join(f"// memlift-launch: {line}\n" for line in kernel.launch_lines(changed))


def entries_of(kernel: AnyKernel, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each for each in entries if re.search(rf"\b{kernel.name}\b", each["kernel"])]


def read_fix(kernel: AnyKernel, rule: str, report: dict[str, Any]) -> Outcome:
    for error in report["errors"]:
        named = re.findall(r"\bkernel\d+", error["message"])
        if kernel.name in named or not named:
            return Outcome(kernel, "error", error["message"])
    rewrites = entries_of(kernel, report["kernels"])
    for each in rewrites:
        if each["withheld"]:
            return Outcome(kernel, "left", next((loss["message"] for loss in each["losses"]), each["reason"]))
    findings = sorted(entries_of(kernel, report["findings"]), key=lambda each: each["rule"] != rule)
    refusal = findings[0]["reason"] if findings else "no finding"
    pipelined = any("memlift-pipeline" in each["rules"] for each in rewrites)
    return Outcome(kernel, "rewritten" if rewrites else "left", refusal, pipelined)


def read_verdict(kernel: AnyKernel, changed: bool, report: dict[str, Any]) -> tuple[str, str]:
    checks = entries_of(kernel, report["kernels"])
    for check in checks:
        if check["verdict"] == "wrong":
            return "wrong", check["reason"]
    for check in checks:
        if missing := [line for line in kernel.launch_lines(changed) if line not in check["launchLines"]]:
            return "bad original", f"{missing[0]} did not count: {check['reason']} {check['notes']}"
        if check["verdict"] != "same":
            return "unchecked", check["reason"]
    return ("same", "") if checks else ("error", "the check passed over it")


class Comparison:
    """The two versions of some kernels, in one build. `head` is what the rewritten file has before its first kernel."""

    def __init__(self, programs: Programs, folder: Path, head: str, flags: list[str], changed: bool) -> None:
        self.programs, self.folder, self.head, self.flags, self.changed = programs, folder, head, flags, changed

    def write(self, pairs: list[Pair], name: str) -> Path:
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        if (self.folder / "memlift.cuh").exists():
            shutil.copy(self.folder / "memlift.cuh", folder)
        originals = (each.original + launches(each.kernel, self.changed) for each in pairs)
        (folder / "original.cu").write_text(with_preamble("".join(originals)))
        (folder / "rewritten.cu").write_text(with_preamble("".join(each.rewritten for each in pairs), self.head))
        (folder / "flags.txt").write_text(" ".join(self.flags) + "\n")
        return folder

    def stopped(self, pairs: list[Pair]) -> list[Pair]:
        """Those in which an assertion of memlift's fails. nvcc lists them all, where memlift's report is cut short."""
        if not any(ASSERTION in each.rewritten for each in pairs):
            return []
        command = ["nvcc", "-ptx", "-w", "-Xcudafe=--error_limit=10000", *self.flags, "rewritten.cu"]
        folder = self.write(pairs, "assertions")
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)
        text = (folder / "rewritten.cu").read_text().splitlines()
        starts = [number for number, line in enumerate(text, 1) if re.match(TITLE, line)]
        lines = re.findall(rf"rewritten\.cu\((\d+)\): error: .*{ASSERTION}", done.stdout + done.stderr)
        return [pairs[at] for at in {bisect.bisect(starts, int(line)) - 1 for line in lines}]

    def verdicts(self, pairs: list[Pair], name: str) -> dict[AnyKernel, tuple[str, str]]:
        if not pairs:
            return {}
        folder, programs = self.write(pairs, name), self.programs
        try:
            arguments = [
                "original.cu",
                "--against=rewritten.cu",
                *["--no-infer"] * (not programs.infers),
                "--",
                "-w",
                *self.flags,
            ]
            report = memlift(programs.judge, folder, "verify", *arguments, device=programs.device)
            if not report["errors"]:
                return {each.kernel: read_verdict(each.kernel, self.changed, report) for each in pairs}
            message = report["errors"][0]["message"]
            # An assertion in memlift.cuh names no kernel, so only halving finds whose it is.
            if len(pairs) == 1 and self.changed and ASSERTION in message:
                return {pairs[0].kernel: ("asserted", "")}
            failure = ("error" if "rewritten.cu" in message else "bad original", message)
        except Crash as crash:
            failure = ("crash", str(crash))
        # One kernel can take a whole file down. Halving finds it, and still counts the others.
        half, parts = len(pairs) // 2, {}
        if half:
            parts = self.verdicts(pairs[:half], f"{name}-a") | self.verdicts(pairs[half:], f"{name}-b")
        found = any(result in (*FAILURES, "asserted") for result, _ in parts.values())
        return parts if found else {each.kernel: failure for each in pairs}


@dataclass(frozen=True)
class Batch:
    programs: Programs
    output: Path
    targets: tuple[str, ...]
    options: list[str]
    rule_for: Callable[[Any], str]

    def run(self, kernels: list[AnyKernel]) -> list[Outcome]:
        folder = self.output / f"{kernels[0].shape.number}-{kernels[-1].shape.number}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        flags = ["-DNDEBUG", *gencode(*self.targets)]
        # With its one target in --arch and not in the command, `fix` compiles the rewrite once and not twice.
        build = [f"--arch=sm_{self.targets[0]}", "--", "-DNDEBUG"] if len(self.targets) == 1 else ["--", *flags]
        originals = [source(kernel) for kernel in kernels]
        (folder / "kernels.cu").write_text(with_preamble("".join(originals)))
        try:
            arguments = ["kernels.cu", "--no-verify", "--eager", "--missed", *self.options, *build, "-w"]
            report = memlift(self.programs.rewriter, folder, "fix", *arguments)
            outcomes = [read_fix(kernel, self.rule_for(kernel), report) for kernel in kernels]
        except Crash as crash:
            outcomes = [Outcome(kernel, "crash", str(crash)) for kernel in kernels]
        if len(kernels) > 1 and all(each.result in FAILURES for each in outcomes):
            parts = self.run(kernels[: len(kernels) // 2]) + self.run(kernels[len(kernels) // 2 :])
            return parts if any(each.result in FAILURES for each in parts) else outcomes

        head, *rewrites = re.split(f"(?m)^(?={TITLE})", (folder / "kernels.cu").read_text())
        pairs = [Pair(*each) for each in zip(kernels, originals, rewrites, strict=True)]
        by_kernel = {each.kernel: each for each in outcomes}
        pairs = [each for each in pairs if by_kernel[each.kernel].result == "rewritten"]
        first = Comparison(self.programs, folder, head, flags, changed=False)
        for kernel, (result, reason) in first.verdicts(pairs, "first").items():
            by_kernel[kernel].result, by_kernel[kernel].reason = result, reason or by_kernel[kernel].reason

        pairs = [each for each in pairs if each.kernel.twist.changes_build and by_kernel[each.kernel].result == "same"]
        for kernel, (result, reason) in self.judge_changed(folder, head, pairs).items():
            outcome = by_kernel[kernel]
            outcome.later = "invalid" if result == "bad original" else result
            if outcome.later not in ("same", "asserted", "invalid"):
                outcome.result, outcome.reason = result, f"in the changed build, {reason}"

        for each in outcomes:
            if each.result in FAILURES:
                reason = " ".join(each.reason.splitlines()[:2])
                twist = f" [{each.kernel.twist.describe()}]" if each.kernel.twist.kind else ""
                print(f"{folder}: {each.kernel.name}: {each.result}: {reason}{twist}", flush=True)
        return outcomes

    def judge_changed(self, folder: Path, head: str, pairs: list[Pair]) -> dict[AnyKernel, tuple[str, str]]:
        flags, edited = gencode(CHANGED_TARGET), []
        for each in pairs:
            settings = each.kernel.settings
            flags += settings.later_flags() + each.kernel.twist.later_flags()
            edited.append(Pair(each.kernel, settings.edit(each.original), settings.edit(each.rewritten)))
        build = Comparison(self.programs, folder, head, flags, changed=True)
        stopped = build.stopped(edited)
        verdicts = build.verdicts([each for each in edited if each not in stopped], "changed")
        return verdicts | {each.kernel: ("asserted", "") for each in stopped}
