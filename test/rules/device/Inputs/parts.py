"""Has `memlift fix` add each part to an empty header, and prints those headers so that none can help another."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

DEFINED = re.compile(r"#define (MEMLIFT_\w+)")

for part in sorted(Path(sys.argv[1]).glob("*/*.cuh")):
    if part.stem == "base":
        continue
    shutil.copy(Path(__file__).with_name("bare.cuh"), "memlift.cuh")
    names = [f"memlift::{part.stem}", *DEFINED.findall(part.read_text())]
    Path("user.cu").write_text('#include "memlift.cuh"\n' + " ".join(names))
    patch = subprocess.run(["memlift", "fix", "--diff", "user.cu"], capture_output=True, check=True).stdout
    subprocess.run(["patch", "--quiet", "-p1"], input=patch, check=True)
    header = Path("memlift.cuh").read_text()

    macros = set(DEFINED.findall(header))
    assert f"MEMLIFT_PART_{part.stem.upper()}" in macros, f"{part} gives no name"
    # In an `#if`, one that is missing would pass for 0.
    assert macros >= set(re.findall(r"MEMLIFT_\w+", header)), f"{part} lacks a macro"
    print(re.sub(r"\bmemlift\b", f"only_{part.stem}", header), *(f"#undef {name}" for name in macros), sep="\n")
