"""The verdict on memlift's rewrite of each file in a folder, with the launch lines removed.

Usage: bench/inference.py [FOLDER [MEMLIFT]]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "test/Inputs/cases/copy"
    memlift = Path(sys.argv[2]) if len(sys.argv) > 2 else ROOT / "build/bin/memlift"
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for case in sorted(folder.glob("*.cu")):
            bare = Path(scratch, case.name)
            bare.write_bytes(case.read_bytes().replace(b"memlift-launch:", b""))
            command: list[str | Path] = [
                memlift,
                "verify",
                "--no-cache",
                "--eager",
                "--set=sites=predicted",
                "--device=cpu",
                "--format=json",
                bare,
            ]
            report = json.loads(subprocess.run(command, check=False, stdout=subprocess.PIPE).stdout)
            results = [(each["verdict"], each["reason"]) for each in report["kernels"]]
            results += [("error", each["message"]) for each in report["errors"]]
            if results:
                verdict, reason = min(results, key=lambda each: ["error", "wrong", "unchecked", "same"].index(each[0]))
                tally[verdict] += 1
                print(f"{case.name}: {verdict}: {reason}", flush=True)
    print(f"{tally.total()} files rewritten:", ", ".join(f"{count} {verdict}" for verdict, count in tally.items()))


if __name__ == "__main__":
    main()
