"""Fails unless each named kernel of a report is `same`, and has lost 90% of its excess wavefronts."""

import json
import sys

with open(sys.argv[1]) as report:
    kernels = {each["kernel"]: each for each in json.load(report)["kernels"]}
for name in sys.argv[2:]:
    counts = kernels[name]["wavefronts"]
    before, after = (counts[when]["actual"] - counts[when]["ideal"] for when in ("before", "after"))
    assert kernels[name]["verdict"] == "same" and before > 0 and after <= before / 10, kernels[name]
