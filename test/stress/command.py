"""Runs memlift and reads its JSON report."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

# Far more than any batch takes, on a busy machine too.
HANG_SECONDS = 900


class Crash(Exception):
    """memlift died, hung or printed no report."""


def gencode(*targets: str) -> list[str]:
    return [f"-gencode=arch=compute_{target},code=sm_{target}" for target in targets]


def memlift(program: str, folder: Path, action: str, *arguments: str, device: str = "cpu") -> dict[str, Any]:
    command = [program, action, f"--device={device}", "--format=json", "-j1", *arguments]
    # No cache, in a way that a release without --no-cache accepts.
    environment = os.environ | {"MEMLIFT_CACHE_DIR": os.devnull}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=HANG_SECONDS, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise Crash(f"no end after {HANG_SECONDS} seconds") from error
    if done.returncode not in range(4) or not done.stdout:
        raise Crash(f"exit code {done.returncode}: {done.stderr[:2000]}")
    (folder / f"{action}.json").write_text(done.stdout)
    report: dict[str, Any] = json.loads(done.stdout)
    return report
