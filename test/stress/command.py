"""Runs memlift and reads its JSON report."""

import json
import subprocess
from pathlib import Path
from typing import Any

# Far more than any batch takes, on a busy machine too.
HANG_SECONDS = 900
# A build for a target with cp.async, and for one that takes the header's plain fallbacks.
OLD_AND_NEW = ("--", "-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=sm_80")


class Crash(Exception):
    """memlift died, hung or printed no report."""


def memlift(program: str, folder: Path, action: str, *arguments: str, device: str = "cpu") -> dict[str, Any]:
    command = [program, action, f"--device={device}", "--format=json", "-j1", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise Crash(f"no end after {HANG_SECONDS} seconds") from error
    if done.returncode not in range(4) or not done.stdout:
        raise Crash(f"exit code {done.returncode}: {done.stderr[:2000]}")
    (folder / "report.json").write_text(done.stdout)
    report: dict[str, Any] = json.loads(done.stdout)
    return report
