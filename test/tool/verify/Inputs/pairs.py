"""Checks every pair of a folder against its label: pairs.py FOLDER SCRATCH [--infer].

It also runs each version on its own. The pairs of one architecture go into one file, each in a namespace, so that nvcc
runs a few times and not a few times a pair.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

folder, scratch, infer = Path(sys.argv[1]), Path(sys.argv[2]), "--infer" in sys.argv
scratch.mkdir(parents=True, exist_ok=True)
INCLUDE = re.compile(r"^#include.*$", re.M)
LAUNCH = re.compile(r"// memlift-launch: (.*)\n")


def space_of(path):
    return path.name.split(".")[0].replace("-", "_")


def original_of(path):
    return path.with_name(path.name.replace(".b.", ".a."))


def merge(paths, target, space_for=space_of):
    includes, bodies = [], []
    for path in paths:
        space, text = space_for(path), LAUNCH.sub("\n", path.read_text())
        includes += INCLUDE.findall(text)
        lines = [] if infer else LAUNCH.findall(original_of(path).read_text())
        text += "".join(f"// memlift-launch: {space}::{line}\n" for line in lines)
        bodies.append(f"namespace {space} {{\n{INCLUDE.sub('', text)}}}")
    target.write_text("\n".join(includes + bodies) + "\n")
    return target


def verify(*arguments):
    command = ["memlift", "verify", *arguments, "--format=json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    assert not report["errors"], report["errors"]
    return report


def rows_in(space, rows):
    return [each for each in rows if each["kernel"].startswith(space + "::")]


def side_of(path):
    return space_of(path) + "_" + path.name.split(".")[1]


by_arch = defaultdict(list)
for original in sorted(folder.glob("*.a.cu")):
    by_arch[re.search(r"// arch: (\w+)", original.read_text())[1]].append(original)

right = total = 0
alone = Counter()
for arch, originals in by_arch.items():
    rewrites = [path.with_name(path.name.replace(".a.", ".b.")) for path in originals]
    first, second = merge(originals, scratch / f"{arch}.a.cu"), merge(rewrites, scratch / f"{arch}.b.cu")
    compared = verify(first, "--against", second, f"--arch={arch}")["kernels"]
    both = merge(originals + rewrites, scratch / f"{arch}.cu", side_of)
    unpaired = verify(both, f"--arch={arch}", "--rules=multimem")["alone"]
    for rewrite in rewrites:
        name, label = rewrite.name.split(".")[0], re.search(r"// expect: (\w+)", rewrite.read_text())[1]
        kernels = rows_in(space_of(rewrite), compared)
        assert all(each["inferred"] for each in kernels if each["verdict"] == "same"), name
        verdicts = {each["verdict"] for each in kernels}
        print(f"{name}: {' '.join(sorted(verdicts))}: {kernels[0]['reason']}")
        right += verdicts == {label}
        total += 1
        for path, kind in ((original_of(rewrite), "right"), (rewrite, "right" if label == "same" else "wrong")):
            found = {each["verdict"] for each in rows_in(side_of(path), unpaired)}
            alone[kind, " ".join(sorted(found))] += 1
print(f"{right} of {total} as labelled")
print("alone:", ", ".join(f"{count} {kind} are {found}" for (kind, found), count in sorted(alone.items())))
sys.exit(right != total)
