"""Prints the `tuning` part of a JSON report: a line for each kernel, and under it one for each variant."""

import json
import sys

for kernel in json.load(sys.stdin)["tuning"]:
    written = "written" if kernel["written"] else "not written"
    print(f"{kernel['kernel']}: {kernel['speed']}, {kernel['best']}, {written}")
    for variant in kernel["variants"]:
        print(f"  {variant['name']} {variant['verdict']} {variant['speed']} {variant['speedup'] or 0:.2f}")
