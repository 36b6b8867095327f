"""Puts each form of multimem.st that the hardware has through ptxas, and each other one through our static_asserts."""

import itertools
import re
import subprocess
import sys
from pathlib import Path

BYTES = dict.fromkeys(["b32", "u32", "s32", "f32", "f16x2", "bf16x2"], 4)
BYTES |= dict.fromkeys(["b64", "u64", "s64", "f64"], 8) | dict.fromkeys(["f16", "bf16"], 2)
SCOPES = ["cta", "cluster", "gpu", "sys"]
SEMANTICS = [("weak", "none"), *itertools.product(["relaxed", "release"], SCOPES)]


def exists(name, lanes):
    vector = name in ("f32", "f16", "bf16", "f16x2", "bf16x2")
    return BYTES[name] * lanes in (4, 8, 16) and (lanes == 1 or vector)


def compile_calls(calls, *options):
    lines = [
        f"memlift::multimem_st<memlift::format::{name}, {lanes}, memlift::order::{order}, memlift::scope::{scope}>"
        f"(to, *static_cast<const Bytes<{BYTES[name] * lanes}> *>(from));"
        for name, lanes, order, scope in calls
    ]
    Path("calls.cu").write_text(
        '#include "memlift.cuh"\ntemplate <int N> struct alignas(2) Bytes { char all[N]; };\n'
        "__global__ void calls(void *to, const void *from) {\n" + "\n".join(lines) + "\n}\n"
    )
    command = ["nvcc", "-std=c++14", "-cubin", "-keep", f"-I{sys.argv[1]}", "calls.cu", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


forms = list(itertools.product(BYTES, [1, 2, 3, 4, 8]))
legal = [(*form, *each) for form in forms if exists(*form) for each in SEMANTICS]
for arch in ["sm_75", "sm_90"]:
    done = compile_calls(legal, f"-arch={arch}", "-Werror=all-warnings")
    assert done.returncode == 0, done.stderr
assert re.findall(r"multimem\.st\S*", Path("calls.ptx").read_text()) == [
    f"multimem.st.{order}.{scope}.global.v{lanes}.{name}".replace(".none", "").replace(".v1", "")
    for name, lanes, order, scope in legal
]
print(len(legal), "legal")

illegal = [(*form, "weak", "none") for form in forms if not exists(*form)]
illegal += [("f32", 1, "weak", scope) for scope in SCOPES]
illegal += [("f32", 1, order, "none") for order in ("relaxed", "release")]
errors = compile_calls(illegal, "-arch=sm_90").stderr
lines = re.findall(r"static assertion failed.*\n(?:.*\n){1,6}?.*at line (\d+) of calls.cu", errors)
refused = set(map(int, lines))
assert refused == set(range(4, 4 + len(illegal))), errors
print(len(illegal), "illegal")
print(*sorted(set(re.findall(r'static assertion failed with "(.*)"', errors))), sep="\n")
