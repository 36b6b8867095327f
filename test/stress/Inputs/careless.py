#!/usr/bin/env python3
"""Stands in for `memlift fix`, and spoils its first three rewrites, each in its own way, for a build without NDEBUG."""

import json
import re
import subprocess
import sys
from pathlib import Path

FAULTS = ('static_assert(false, "memlift\'s rewrite rests on this");', "#define fmaf(x, y, z) (z)", "int x = spoilt;")

done = subprocess.run(["memlift", *sys.argv[1:]], stdout=subprocess.PIPE, text=True, check=False)
file = Path("kernels.cu")
text = file.read_text()
spaces = dict.fromkeys(each["kernel"].partition("::")[0] for each in json.loads(done.stdout)["kernels"])
for space, fault in zip(spaces, FAULTS, strict=False):
    kernel = rf"(namespace {space} {{\n.*?)(?=// Kernel |\Z)"
    text = re.sub(kernel, rf"#ifndef NDEBUG\n{fault}\n#endif\n\1#undef fmaf\n", text, flags=re.DOTALL)
file.write_text(text)
print(done.stdout)
sys.exit(done.returncode)
