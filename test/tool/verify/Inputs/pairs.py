"""Checks every pair of a folder against its label: pairs.py FOLDER SCRATCH [--infer].

The pairs of one architecture go into one file, each in a namespace, so that nvcc runs twice and not twice a pair.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

folder, scratch, infer = Path(sys.argv[1]), Path(sys.argv[2]), "--infer" in sys.argv
scratch.mkdir(parents=True, exist_ok=True)
INCLUDE = re.compile(r"^#include.*$", re.M)


def merge(paths, target):
    includes, bodies = [], []
    for path in paths:
        space, text = path.name.split(".")[0].replace("-", "_"), path.read_text()
        includes += INCLUDE.findall(text)
        text = text.replace("// memlift-launch: ", "// " if infer else f"// memlift-launch: {space}::")
        bodies.append(f"namespace {space} {{\n{INCLUDE.sub('', text)}}}")
    target.write_text("\n".join(includes + bodies) + "\n")
    return target


by_arch = defaultdict(list)
for original in sorted(folder.glob("*.a.cu")):
    by_arch[re.search(r"// arch: (\w+)", original.read_text())[1]].append(original)

right = total = 0
for arch, originals in by_arch.items():
    rewrites = [path.with_name(path.name.replace(".a.", ".b.")) for path in originals]
    first, second = merge(originals, scratch / f"{arch}.a.cu"), merge(rewrites, scratch / f"{arch}.b.cu")
    command = ["memlift", "verify", first, "--against", second, f"--arch={arch}", "--format=json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    assert not report["errors"], report["errors"]
    for rewrite in rewrites:
        name, label = rewrite.name.split(".")[0], re.search(r"// expect: (\w+)", rewrite.read_text())[1]
        kernels = [each for each in report["kernels"] if each["kernel"].startswith(name.replace("-", "_") + "::")]
        assert all(each["inferred"] for each in kernels if each["verdict"] == "same"), name
        verdicts = {each["verdict"] for each in kernels}
        print(f"{name}: {' '.join(sorted(verdicts))}: {kernels[0]['reason']}")
        right += verdicts == {label}
        total += 1
print(f"{right} of {total} as labelled")
sys.exit(right != total)
