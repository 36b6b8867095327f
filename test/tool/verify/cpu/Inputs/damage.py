"""Usage: damage.py PTX SCRIPT COUNT. Runs seeded, damaged copies of PTX: any may be refused, but none may crash."""

import random
import re
import subprocess
import sys

path, script, count = sys.argv[1:]
with open(path) as file:
    pieces = re.findall(r"\s+|[\w$%]+|.", re.sub(r"//.*", "", file.read()))
with open(script) as file:
    launches = "".join(line.rstrip() + " steps=200000\n" for line in file if "LAUNCH:" in line)
kinds = [r"\d+", r"%[a-z]+\d+", r"\$L.*", r"[a-z]\d+", r"[a-z]+", r"\S+"]
places = [[at for at, piece in enumerate(pieces) if re.fullmatch(kind, piece)] for kind in kinds]
extremes = ["0", "3", "-1", "4096", "2147483647", "18446744073709551615"]
rng = random.Random(1)
ran = 0
for _ in range(int(count)):
    damaged = list(pieces)
    for _ in range(12):
        alike = rng.choice(places)
        damaged[rng.choice(alike)] = rng.choice(extremes) if alike is places[0] else pieces[rng.choice(alike)]
    with open(path + ".damaged", "w") as file:
        file.write("".join(damaged))
    done = subprocess.run(["run-ptx", path + ".damaged", "-"], input=launches, capture_output=True, text=True)
    if done.returncode and not done.stderr.startswith("run-ptx: "):
        sys.exit(f"{path}.damaged: exit code {done.returncode}\n{done.stderr}")
    ran += done.returncode == 0
if ran < int(count) // 4:
    sys.exit(f"only {ran} damaged files were still PTX, which tests little")
