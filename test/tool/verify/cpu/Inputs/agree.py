"""Fails if, in the output of run-ptx, one schedule passed a launch that another faulted."""

import sys

passed = None
for line in sys.stdin:
    head, _, outcome = line.partition(": ")
    if not head.endswith(" also"):
        passed = outcome.startswith("ok")
    elif passed != outcome.startswith("ok"):
        sys.exit("the schedules disagree: " + line)
