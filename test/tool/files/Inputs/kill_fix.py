"""Kills a command that rewrites a folder, again and again, and looks at what it leaves."""

import argparse
import collections
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

Tree = dict[str, bytes]


def read(folder: Path) -> Tree:
    return {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def restore(folder: Path, tree: Tree) -> None:
    shutil.rmtree(folder)
    for name, content in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def run(command: list[str], environment: dict[str, str], seconds: float | None = None) -> int:
    """Returns once everything that shares the command's output has ended."""
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, start_new_session=True) as job:
        try:
            job.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGKILL)
            job.communicate()
        return job.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--library", required=True, help="kill_at.c, built")
    parser.add_argument("--aimed", type=int, required=True, help="kills at a random call while files are written")
    parser.add_argument("--timed", type=int, required=True, help="kills at a random time")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    folder = options.folder.resolve()
    chance = random.Random(1)

    old = read(folder)
    for _ in range(2):  # The first run may have more to do than the others.
        restore(folder, old)
        start = time.monotonic()
        assert run(options.command, {}) == 0
        seconds = time.monotonic() - start
    new = read(folder)
    assert new != old

    seen: collections.Counter[str] = collections.Counter()
    calls = 5 * sum(content != old.get(name) for name, content in new.items())  # open to rename
    while (kills := seen.total()) < options.aimed + options.timed:
        restore(folder, old)
        if kills < options.aimed:
            moment = str(chance.randint(1, calls))
            aim = {"LD_PRELOAD": options.library, "KILL_BELOW": str(folder), "KILL_AT": moment}
            code = run(options.command, aim)
            assert code == -signal.SIGKILL, f"call {moment} never came"
        elif (code := run(options.command, {}, chance.uniform(0, seconds))) == 0:
            seconds *= 0.9
            continue
        assert code == -signal.SIGKILL, f"exit code {code}"

        left = read(folder)
        files = {name: content for name, content in left.items() if name in new}
        for name in new:
            assert files.get(name) in (old.get(name), new[name]), f"kill {kills}: {name} is neither old nor new"
        assert files in (old, new), f"kill {kills}: some files are old and some new"
        state = f"{'old' if files == old else 'new'}, temporary files: {len(left) - len(files)}"
        if state not in seen:
            assert run(options.command, {}) == 0 and read(folder) == new, f"no recovery from {state}"
        seen[state] += 1

    restore(folder, new)
    for state, count in sorted(seen.items()):
        print(f"{state}: {count} times")
    print(seen.total(), "kills")


if __name__ == "__main__":
    main()
