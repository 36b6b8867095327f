"""Fixes each input, then uses the result in a way that `fix` did not see, and prints what came of it.

An input's `// shown-by:` line names the use:
  fix            none
  launch LINE    another launch
  edit SCRIPT    `sed -E SCRIPT` on both versions
  no-flags       a build without the `// flags:`
  target         the build for `// arch:`, where `fix` was given only the flags
  host COMMAND   a host compiler
  link           a link with the same file, built with -DOTHER
  threads N      N threads at once on a multiprocessor
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

ASSERTION = "memlift's rewrite rests on this"
# Unless a test names its rules. Those for a thread's loop would take most inputs' plain loops too.
RULES = "--rules=pipeline,async-copy,pad-tile,swizzle-tile,bulk-load,bulk-store,prefetch,store-hint,multimem,st-async"


def run(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)


def header(text, name):
    found = re.search(f"^// {name}: (.*)", text, re.MULTILINE)
    return found.group(1) if found else ""


def compare(original, rewritten, arch, flags):
    # `verify` reports any other failure to compile.
    if ASSERTION in rewritten.read_text():
        built = run("nvcc", f"-arch={arch}", "-ptx", *flags, rewritten, "-o", rewritten.with_suffix(".ptx"))
        if built.returncode:
            return "stopped by an assertion" if ASSERTION in built.stderr else built.stderr
    done = run("memlift", "verify", original, "--against", rewritten, f"--arch={arch}", "--format=json", "--", *flags)
    return " ".join(sorted({each["verdict"] for each in json.loads(done.stdout)["kernels"]})) or done.stdout


def use(how, detail, original, rewritten, arch, flags):
    if how == "launch":
        text = re.sub("^// memlift-launch:.*\n", "", original.read_text(), flags=re.MULTILINE)
        original.write_text(f"{text}// memlift-launch: {detail}\n")
    elif how == "edit":
        before = original.read_text()
        run("sed", "-E", "-i", detail, original, rewritten)
        assert original.read_text() != before, "the script changes nothing"
    elif how == "host":
        return run(*shlex.split(detail), "-fsyntax-only", rewritten).stderr or "compiles"
    elif how == "link":
        objects = [rewritten.with_name(name) for name in ("one.o", "other.o")]
        for more, output in zip(([], ["-DOTHER"]), objects, strict=True):
            run("nvcc", f"-arch={arch}", "-dc", *more, rewritten, "-o", output)
        return run("nvcc", f"-arch={arch}", "-dlink", *objects, "-o", rewritten.with_name("both.o")).stderr or "links"
    elif how == "threads":
        log = run("nvcc", f"-arch={arch}", "-cubin", "-Xptxas=-v", rewritten, "-o", rewritten.with_suffix(".cubin"))
        registers = max(map(int, re.findall(r"Used (\d+) registers", log.stderr)))
        return "launches" if registers * int(detail) <= 65536 else f"takes {registers} registers"
    return compare(original, rewritten, arch, [] if how in ("no-flags", "target") else flags)


def outcome(case, scratch, options):
    if not any(option.startswith("--rules") for option in options):
        options = [*options, RULES]
    text = case.read_text()
    arch, flags = header(text, "arch"), header(text, "flags").split()
    how, _, detail = header(text, "shown-by").partition(" ")
    original, rewritten = (scratch / version / case.name for version in "ab")
    for copy in (original, rewritten):
        copy.parent.mkdir(parents=True)
        copy.write_text(text)
    target = [] if how == "target" else [f"--arch={arch}"]
    done = run("memlift", "fix", rewritten, *target, *options, "--missed", "--format=json", "--", *flags)
    if done.returncode:
        return f"failed: {done.stdout}{done.stderr}"
    report = json.loads(done.stdout)
    if rewritten.read_text() == text:
        return "left: " + "; ".join(each["reason"] for each in report["findings"])
    rules = " ".join(sorted({rule for each in report["kernels"] if not each["withheld"] for rule in each["rules"]}))
    return f"{rules}, then {use(how, detail, original, rewritten, arch, flags)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other option goes to `memlift fix`.")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", type=Path)
    given, options = parser.parse_known_args()
    shutil.rmtree(given.scratch, ignore_errors=True)
    for case in sorted(given.cases.glob("*.cu"), key=lambda each: each.stem) if given.cases.is_dir() else [given.cases]:
        print(f"{case.stem}: {outcome(case, given.scratch / case.stem, options)}", flush=True)


if __name__ == "__main__":
    main()
