"""Breaks a rewritten file in each of the listed ways, and requires `memlift verify` to find every mutant wrong.

A line of the list is `name | source or header | pattern | replacement`. The file has one kernel. All mutants go in one
file, each in its own namespace with its own memlift.cuh, so that nvcc runs once.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

# The header declares these outside its namespace.
TOOLKIT_TYPE = r"(?m)^struct __\w+;\n"


def in_namespace(number, source, header=""):
    header = re.sub(r"MEMLIFT_(CUH|PART_)", rf"CASE{number}_\1", header)
    header = re.sub(r"<::(?=__)", "<", header)  # Its declarations of the toolkit's types are in the namespace too.
    header = re.sub(TOOLKIT_TYPE, "", header)
    source = re.sub(r"#include .*", "", source)
    source = source.replace("memlift-launch: ", f"memlift-launch: case{number}::")
    return f"namespace case{number} {{\n{header}\n{source}\n}}\n"


def main():
    plain, fixed, faults, *options = sys.argv[1:]
    original = Path(plain).read_text()
    texts = {"source": Path(fixed).read_text(), "header": Path("memlift.cuh").read_text()}
    cases = {"unchanged": texts}
    for line in filter(None, Path(faults).read_text().splitlines()):
        name, part, pattern, replacement = (field.strip() for field in line.split(" | "))
        broken, count = re.subn(pattern, replacement, texts[part])
        if not count:
            sys.exit(f"'{name}' matches nothing")
        cases[name] = texts | {part: broken}

    includes = "".join(re.findall(r"#include <.*\n", original) + re.findall(TOOLKIT_TYPE, texts["header"]))
    Path("originals.cu").write_text(includes + "".join(in_namespace(at, original) for at in range(len(cases))))
    Path("mutants.cu").write_text(
        includes + "".join(in_namespace(at, **each) for at, each in enumerate(cases.values()))
    )
    command = ["memlift", "verify", "originals.cu", "--against=mutants.cu", "--format=json", *options]
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    if report["errors"]:
        sys.exit(json.dumps(report["errors"]))
    checks = {each["kernel"].split("::")[0]: each for each in report["kernels"]}
    verdicts = {name: checks[f"case{at}"] for at, name in enumerate(cases)}
    for name, check in verdicts.items():
        print(f"{name}: {check['verdict']}: {check['reason']}")
    if verdicts.pop("unchanged")["verdict"] != "same":
        sys.exit("the unbroken rewrite is not `same`")
    print(f"{len(verdicts)} mutants, {sum(each['verdict'] == 'wrong' for each in verdicts.values())} caught")


if __name__ == "__main__":
    main()
