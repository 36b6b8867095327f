"""Runs each line of a test that reads `LAUNCH: … => PATTERN`, and demands that every schedule's outcome matches.

Usage: expect.py PTX TEST. The pattern is a regular expression for the start of the outcome, and `ok` for all of it.
After `=> some`, one schedule is enough.
"""

import re
import subprocess
import sys
from pathlib import Path

ptx, test = sys.argv[1:]
cases = re.findall(r"(LAUNCH: .*) => (some )?(.*)", Path(test).read_text())
failures = [] if cases else ["no launches"]
for launch, some, pattern in cases:
    done = subprocess.run(["run-ptx", ptx, "-"], input=launch, stdout=subprocess.PIPE, text=True, check=True)
    outcomes = [line.partition(": ")[2] for line in done.stdout.splitlines()[:-1]]
    matches = [re.match("ok$" if pattern == "ok" else pattern, outcome) for outcome in outcomes]
    if not (any if some else all)(matches):
        failures.append("\n  ".join([f"{launch}: expected {pattern}", *outcomes]))
sys.exit("\n".join(failures) or None)
