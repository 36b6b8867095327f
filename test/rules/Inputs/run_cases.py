"""Runs acceptance cases, each of which says in its first lines what memlift must do with it."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path


def memlift(*arguments):
    done = subprocess.run(["memlift", *arguments, "--format=json"], capture_output=True, text=True, check=False)
    return done.returncode, json.loads(done.stdout)


def builds_for_turing(source, scratch):
    command = ["nvcc", "-arch=sm_75", "-cubin", source, "-o", scratch / "turing.cubin"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def run_case(case, scratch, fallback):
    """Returns the expectation, the outcome, and what is wrong with that outcome."""
    text = case.read_text()
    rule, expected = re.search(r"// expect: (\S+) (\w+)", text).groups()
    options = ["--eager", "--simplest", f"--rules={rule}", "--arch=" + re.search(r"// arch: (\S+)", text).group(1)]
    copy = scratch / case.stem / case.name
    copy.parent.mkdir(parents=True)
    copy.write_text(text)

    code, report = memlift("fix", str(copy), "--missed", *options)
    if code != 0:
        return expected, "failed", json.dumps(report["errors"] + report["kernels"])
    rewritten = copy.read_text()
    if rewritten == text:
        reasons = [each["reason"] for each in report["findings"] if each["status"] != "fixable"]
        if expected == "rewrite" or not reasons:
            return expected, "left", f"not rewritten: {reasons}"
        return expected, "left", None
    if expected == "refuse":
        return expected, "rewritten", "it had to be left alone"
    if {each["verdict"] for each in report["kernels"]} != {"same"}:
        return expected, "rewritten", json.dumps(report["kernels"])
    if memlift("lint", str(copy), *options)[0] != 0:
        return expected, "rewritten", "a second run finds more to fix"
    if fallback and not builds_for_turing(copy, scratch) and builds_for_turing(case, scratch):
        return expected, "rewritten", "it no longer builds for sm_75"
    return expected, "rewritten", None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--expect", help="only the cases whose expect line holds this text")
    parser.add_argument("--fallback", action="store_true", help="what built for sm_75 has to go on doing so")
    options = parser.parse_args()
    shutil.rmtree(options.scratch, ignore_errors=True)
    cases = [
        case
        for case in sorted(options.cases.glob("*.cu"))
        if re.search(f"// expect: .*{re.escape(options.expect or '')}", case.read_text())
    ]
    failures = 0
    for case in cases:
        expected, outcome, problem = run_case(case, options.scratch, options.fallback)
        print(f"{case.stem:36} {expected:8} {outcome:10} {problem or 'ok'}", flush=True)
        failures += problem is not None
    sys.exit(1 if failures or not cases else 0)


if __name__ == "__main__":
    main()
