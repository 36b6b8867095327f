"""Runs the first diff of each page: the command before it has to turn its old side into its new side, as `same`."""

import argparse
import difflib
import re
import shlex
import subprocess
import sys
from pathlib import Path

EXAMPLE = re.compile(r"`(memlift fix[^`]*)`[^`]*\n```diff\n(.*?)^```", re.S | re.M)


def side(diff, sign):
    return "".join(line[1:] + "\n" for line in diff.splitlines() if line[:1] in ("", " ", sign))


def fault_of(page, folder, refresh):
    text = page.read_text()
    example = EXAMPLE.search(text)
    if not example:
        return "no diff follows a `memlift fix` command"
    command, diff = example.groups()
    source = folder / "kernel.cu"
    folder.mkdir(parents=True)
    source.write_text(side(diff, "-"))
    done = subprocess.run([*shlex.split(command), "--require-same"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        return done.stdout + done.stderr
    shown, written = side(diff, "+").splitlines(), source.read_text().splitlines()
    if refresh and shown != written:
        old = side(diff, "-").splitlines()
        lines = list(difflib.unified_diff(old, written, n=len(old), lineterm=""))[3:]
        if not lines:
            return "the command no longer rewrites the example"
        new = "".join(line.rstrip() + "\n" for line in lines)
        page.write_text(text[: example.start(2)] + new + text[example.end(2) :])
        return ""
    return "\n".join(difflib.unified_diff(shown, written, "shown", "written", lineterm=""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--refresh", action="store_true", help="replace a stale diff by what memlift writes now")
    options = parser.parse_args()
    faults = {page.stem: fault_of(page, options.scratch / page.stem, options.refresh) for page in options.pages}
    for name, fault in faults.items():
        print(f"{name}: {fault or 'as shown'}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
