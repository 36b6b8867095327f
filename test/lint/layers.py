"""Prints each include that runs against the order of the layers, and each mention of a rule outside its folder."""

import re
import sys
from pathlib import Path

# A file belongs to the longest of these that its path starts with, and may include its own and earlier ones.
# Folders on one line, like the rules, may not include each other.
LAYERS = """
support/
tool/cache/
rules/cost/
rules/Finding.h
rules/device/
rules/model/
rules/analysis/
rules/edit/
rules/builds/
rules/plan/
rules/launch/
rules/tiles/ rules/streams/
{rules}
rules/
tool/verify/
tool/project/
tool/fix/
tool/ci/ tool/setup/ tool/tune/ tool/tidy/
tool/cli/ tool/clangd/
"""


def main():
    root = Path(sys.argv[1])
    sources = {
        path.relative_to(root).as_posix(): path.read_text()
        for folder in ("support", "rules", "tool")
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in (".h", ".cpp", ".txt")
    }
    rules = {
        name: f"{Path(path).parent}/"
        for path, text in sources.items()
        for name in re.findall(r'\.Name = "(memlift-.*?)"', text)
    }
    lines = LAYERS.format(rules=" ".join(rules.values())).splitlines()
    ranks = {layer: rank for rank, line in enumerate(lines) for layer in line.split()}

    def layer_of(path):
        return max((layer for layer in ranks if path.startswith(layer)), key=len, default=None)

    faults = []
    for path, text in sources.items():
        own = layer_of(path)
        if not own:
            faults.append(f"{path}: is in no layer")
            continue
        for included in re.findall(r'#include "(.*?)"', text):
            other = layer_of(included)
            if other and other != own and ranks[other] >= ranks[own]:
                faults.append(f"{path}: includes {included}")
        faults += [f"{path}: names {name}" for name, folder in rules.items() if folder != own and name in text]
    print(*faults, f"{len(rules)} rules", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
