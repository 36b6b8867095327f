"""usage: cached.py [--compare] EXPECTED ARGUMENT...

Runs memlift with the cache in ./cache, and prints its output. EXPECTED lists the entries that the run has to use,
as `=KIND`, and to write, as `+KIND`. With --compare, a run with no cache has to give the same output.
"""

import os
import subprocess
import sys
from pathlib import Path

compare = sys.argv[1] == "--compare"
expected, *arguments = sys.argv[1 + compare :]


def run(*more):
    command = ["memlift", arguments[0], *more, *arguments[1:]]
    done = subprocess.run(command, env=dict(os.environ, MEMLIFT_CACHE_DIR="cache"), capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}exit {done.returncode}"


def entries():
    return {path: path.stat() for path in Path("cache").glob("llvmcache-*")}


# To use an entry is to touch it, and to write one is to replace it.
for path, status in entries().items():
    os.utime(path, (status.st_atime, 0))
before = entries()
output = run()
print(output)
after = entries()
seen = sorted(
    ("=" if path in before and before[path].st_ino == status.st_ino else "+") + path.name.split("-")[1]
    for path, status in after.items()
    if status.st_mtime
)
if seen != sorted(expected.split()):
    sys.exit(f"expected '{expected}', and got '{' '.join(seen)}'")
if compare and (plain := run("--no-cache")) != output:
    sys.exit(f"with no cache, the output is:\n{plain}")
if entries() != after:
    sys.exit("--no-cache has touched the cache")
