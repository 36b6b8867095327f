"""Holds the widths of shared reads that memlift finds in wide.cu against those that nvdisasm lists."""

import json
import re
import statistics
import subprocess
import sys

# LDSM ends with its number of matrices.
BYTES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "2": 8, "128": 16, "4": 16}


def listed(arch: str) -> list[float]:
    subprocess.run(["nvcc", "-cubin", f"-arch=sm_{arch}", "wide.cu"], check=True)
    listing = subprocess.check_output(["nvdisasm", "--print-code", "wide.cubin"], text=True)
    reads = (re.findall(r"(?<!@!PT) (LDSM?\b\S*)", code) for code in listing.split("\n.text.")[1:])
    return sorted(statistics.mean(BYTES.get(each.split(".")[-1], 4) for each in own) for own in reads)


targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in sys.argv[1:]]
command = ["memlift", "verify", "wide.cu", "--against=narrow.cu", "--no-infer", "--format=json", "--", *targets]
kernels = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["kernels"]
for arch in sys.argv[1:]:
    losses = " ".join(each["message"] for row in kernels for each in row["losses"] if each["arch"] == f"sm_{arch}")
    found = sorted(map(float, re.findall(r"shared reads from (\S+) to 1.0 bytes", losses)))
    assert found == listed(arch) == [2, 2, 4, 4, 8, 8, 16, 16], (arch, found, listed(arch))
